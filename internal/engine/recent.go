package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/guard"
)

// Conversations stay in memory for a while, so that feedback can name one by its decision.
const (
	recentLife     = 15 * time.Minute
	maxRecentBytes = 48 << 20
	// maxRecentExchange keeps a few large requests from pushing out all the others.
	maxRecentExchange = maxRecentBytes / 8
)

// exchange is a request that is still in memory.
type exchange struct {
	chat.Request
	decision chat.Decision
	time     time.Time
	// observed means that it may be part of the baseline.
	observed bool
}

func (x *exchange) size() int {
	const perExchange, perTurn, perPart, perText = 600, 64, 120, 32
	size := perExchange + len(x.Caller) + len(x.Session) + perPart*len(x.decision.Edits)
	for _, m := range x.decision.Matches {
		size += perPart * (1 + len(m.Spans))
	}
	// The request and its decision share one list, and either may be empty here.
	uninspected := x.Uninspected
	if len(uninspected) == 0 {
		uninspected = x.decision.Uninspected
	}
	for _, thing := range uninspected {
		size += perText + len(thing)
	}
	for _, turn := range x.Turns {
		size += perTurn + len(turn.Tool)
		for _, part := range turn.Parts {
			size += perPart + len(part.Path) + len(part.Text)
		}
	}
	return size
}

// recent is a queue of exchanges, oldest first. Every request adds one, and few are ever
// looked up, so it has no index: a general cache cost as much as a third of the check.
type recent struct {
	mu    sync.Mutex
	queue []*exchange // an exchange never changes, but may be replaced
	bytes int
}

func (r *recent) add(x *exchange) {
	size := x.size()
	if size > maxRecentExchange {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue, r.bytes = append(r.queue, x), r.bytes+size
	r.trim(x.time)
}

func (r *recent) expire(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trim(now)
}

func (r *recent) trim(now time.Time) {
	for len(r.queue) > 0 && (r.bytes > maxRecentBytes || now.Sub(r.queue[0].time) >= recentLife) {
		r.bytes -= r.queue[0].size()
		r.queue[0], r.queue = nil, r.queue[1:]
	}
}

// index searches from the newest, which is where nearly every look-up ends.
func (r *recent) index(decisionID string) int {
	for i, x := range slices.Backward(r.queue) {
		if x.decision.ID == decisionID {
			return i
		}
	}
	return -1
}

func (r *recent) find(decisionID string) (*exchange, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.index(decisionID); i >= 0 {
		return r.queue[i], true
	}
	return nil, false
}

// withWords returns the id of the newest exchange whose user said the given words.
func (r *recent) withWords(words string) string {
	for _, x := range slices.Backward(r.all()) {
		if newestWords(guard.Trust{}, x.Conversation) == words {
			return x.decision.ID
		}
	}
	return ""
}

// unobserve marks an exchange as an attack.
func (r *recent) unobserve(decisionID string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.index(decisionID); i >= 0 {
		attack := *r.queue[i]
		attack.observed, r.queue[i] = false, &attack
	}
}

func (r *recent) all() []*exchange {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.queue)
}

func (r *recent) forget(callers map[string]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue = slices.DeleteFunc(r.queue, func(x *exchange) bool {
		if callers[x.Caller] {
			r.bytes -= x.size()
		}
		return callers[x.Caller]
	})
}
