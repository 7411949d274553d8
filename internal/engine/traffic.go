package engine

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/thymus/thymus/internal/board"
	"github.com/thymus/thymus/internal/cache"
	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

const (
	// MaxObservations is the size of the observed baseline: a random sample of the traffic,
	// in which a day-old request counts half.
	MaxObservations  = 2000
	observedHalfLife = day
	observedLife     = 14 * day
	// droppedLife is how long an attack is looked for in the slots: another server may be yet to store it.
	droppedLife = time.Minute
	maxDropped  = 50_000
	// observedText is how much of each end of a passage is observed.
	observedText = 4 << 10
	// Observing costs several checks, so a burst of traffic is sampled at so many bytes a second.
	// A request counts as at most maxObservedCharge.
	observedRate      = 64 << 10
	observedBurst     = 4 << 20
	maxObservedCharge = 2 * observedText
	// maxReplayed bounds the recent requests that the gate replays.
	maxReplayed = 500

	// establishedRequests is the fewest requests of an established caller.
	establishedRequests = 3
	// resightEvery is how many requests of a known caller renew its place in Redis.
	resightEvery = 100
)

// traffic is what the engine remembers of requests.
type traffic struct {
	recent  recent
	callers *cache.Cache[senderKey, board.Acquaintance]

	mu sync.Mutex
	// seen counts the requests that the sample stands for, as of seenAt.
	seen      float64
	seenAt    time.Time
	allowance *rate.Limiter
	// vacant counts the empty slots.
	vacant int
	// picked holds the requests that are to be observed next, and dropped the ids of those
	// that turned out to be attacks.
	picked      []*exchange
	pickedBytes int
	dropped     map[string]time.Time

	// stale means that the other servers' slots are to be read before they are next used.
	stale atomic.Bool

	// sampling guards the rest, and is never taken on the request path.
	sampling sync.Mutex
	slots    []rule.Observation // nil until loaded; an empty slot has no anchors
	view     *evolve.Traffic    // nil if the slots have changed
	// readAt is when the other servers' slots were last read, and loadedAt when all were.
	readAt, loadedAt time.Time
	// fresh counts the observations that the rules have not been tried on.
	fresh int
}

func newTraffic() *traffic {
	return &traffic{
		dropped: map[string]time.Time{}, callers: cache.New[senderKey, board.Acquaintance](maxCallers),
		allowance: rate.NewLimiter(observedRate, observedBurst),
	}
}

// observe keeps a request for feedback, and may pick it for the baseline.
func (e *Engine) observe(req chat.Request, decision chat.Decision) {
	if !e.learnsFrom(req) {
		return
	}
	t, now := e.traffic, e.cfg.Now()
	x := &exchange{Request: req, decision: decision, time: now, observed: e.looksNormal(decision)}
	if req.Caller != "" {
		e.sight(e.senders.key(req.Caller, ""), now)
	}
	t.recent.add(x)
	if !x.observed {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen, t.seenAt = t.seen*math.Exp2(-float64(max(now.Sub(t.seenAt), 0))/float64(observedHalfLife))+1, now
	hasRoom := len(t.picked) < MaxObservations && t.pickedBytes < maxRecentBytes/4
	isDrawn := len(t.picked) < t.vacant || rand.Float64()*t.seen < MaxObservations
	if hasRoom && isDrawn && t.allowance.AllowN(now, min(x.size(), maxObservedCharge)) {
		t.picked, t.pickedBytes = append(t.picked, x), t.pickedBytes+x.size()
	}
}

// sight counts a caller's request.
func (e *Engine) sight(caller senderKey, now time.Time) {
	// Once the count is reached, only time is lacking, and the fleet need not hear of each request.
	if known := e.traffic.meet(caller, board.Acquaintance{First: now}, 1); known.Requests <= establishedRequests || known.Requests%resightEvery == 0 {
		e.outbox.add(func() {
			if o := e.outbox; o.sightings == nil {
				o.sightings = map[senderKey]board.Acquaintance{}
			}
			if sightings := e.outbox.sightings; len(sightings) < maxUnsent {
				sightings[caller] = board.Acquaintance{First: known.First, Requests: sightings[caller].Requests + 1}
			}
		})
	}
}

// meet merges what is known of a caller with other knowledge, and adds new requests.
func (t *traffic) meet(caller senderKey, other board.Acquaintance, requests int) board.Acquaintance {
	return t.callers.Update(caller, func(a board.Acquaintance, found bool) board.Acquaintance {
		if !found || other.First.Before(a.First) {
			a.First = other.First
		}
		a.Requests = max(a.Requests, other.Requests) + requests
		return a
	})
}

// isEstablished reports whether an exchange's caller had been seen for a while.
func (e *Engine) isEstablished(x *exchange) bool {
	known, _ := e.traffic.callers.Get(e.senders.key(x.Caller, ""))
	return known.Requests >= establishedRequests && x.time.Sub(known.First) >= e.cfg.EstablishedAfter
}

// looksNormal takes in what only a learned rule suspects, unless the agents agreed with
// the rule. Otherwise a rule that matched all traffic would hide the proof of it.
func (e *Engine) looksNormal(decision chat.Decision) bool {
	if a := decision.Agents; decision.Action == chat.Refuse || a != nil && a.Failure == "" && !a.Cleared {
		return false
	}
	return decision.Action == chat.Allow || !slices.ContainsFunc(decision.Matches, func(m chat.Match) bool {
		entry, _ := e.Policy().Entry(m.Rule)
		return m.Action != chat.Allow && (!m.Escalated || !entry.Origin.IsAutomatic())
	})
}

// recall returns a request by its decision's id, while that is in memory.
func (e *Engine) recall(decisionID string) (*exchange, bool) {
	x, ok := e.traffic.recent.find(decisionID)
	return x, ok && e.cfg.Now().Sub(x.time) < recentLife
}

// unobserve takes an attack out of the baseline.
func (e *Engine) unobserve(decisionID string) {
	t := e.traffic
	if decisionID == "" {
		return
	}
	t.recent.unobserve(decisionID)
	// It may be in a slot although it is not in this server's memory.
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.dropped) < maxDropped {
		t.dropped[decisionID] = e.cfg.Now()
	}
}

// forgetTraffic drops what memory holds of a caller, who is named by the stored hash.
func (e *Engine) forgetTraffic(callerHash string) {
	t := e.traffic
	key, err := e.key(context.Background())
	callers := map[string]bool{}
	for _, x := range t.recent.all() {
		if _, known := callers[x.Caller]; !known {
			// Without the key no caller can be told from another, so all go.
			callers[x.Caller] = err != nil || hashCaller(key, x.Caller) == callerHash
		}
	}
	t.recent.forget(callers)
	e.unfiled.remove(func(incident rule.Incident) bool { return incident.Caller == callerHash })
	t.mu.Lock()
	t.picked = slices.DeleteFunc(t.picked, func(x *exchange) bool { return callers[x.Caller] })
	t.mu.Unlock()
	t.sampling.Lock()
	defer t.sampling.Unlock()
	for i, o := range t.slots {
		if o.Caller == callerHash {
			t.slots[i], t.view = rule.Observation{Slot: i}, nil
		}
	}
}
