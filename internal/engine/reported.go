package engine

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/agent"
	"github.com/thymus/thymus/internal/chat"
)

// Reply is what a model is said to have answered.
type Reply struct {
	// Texts has the content of each choice. Others has what is judged but never trusted, such
	// as the arguments of tool calls. Listed secrets have been withheld from both, and Leaked
	// says that there were any.
	Texts, Others []string
	Leaked        bool
	// MayGrow is for a reporter that sends a stream's text so far, and never says when it ends.
	MayGrow bool
}

// A held reply that keeps growing is judged again from minRegrown bytes, each time that it
// has grown by reviewBackoff.
const minRegrown = 512

// maxVerdicts bounds the replies to one decision whose verdicts are remembered.
const maxVerdicts = 16

// progress is what has been reported for one decision.
type progress struct {
	reported atomic.Bool
	// mu is held while the judge is asked, so that a repeated report waits for the verdict.
	mu       sync.Mutex
	verdicts map[[sha256.Size]byte]bool
	// last stands for the texts of the report before, and judged is the size of the last that
	// the judge was waited for.
	last             []digest
	judged           int
	leaked, withheld bool
	// timer settles latest once the reply has stopped growing.
	timer  *time.Timer
	latest *Reply
}

type digest struct {
	size int
	sum  [sha256.Size]byte
}

func digestOf(text string) digest { return digest{len(text), sha256.Sum256([]byte(text))} }

// continues reports whether each of the earlier texts is the start of the one in its place.
func continues(texts []string, earlier []digest) bool {
	return len(earlier) > 0 && len(texts) >= len(earlier) && slices.EqualFunc(earlier, texts[:len(earlier)], func(d digest, text string) bool {
		return len(text) >= d.size && digestOf(text[:d.size]) == d
	})
}

func (r Reply) String() string { return strings.Join(slices.Concat(r.Texts, r.Others), "\n\n") }

// Report takes the reply that is expected under key, and says whether it may be delivered,
// secrets aside. A leak becomes an incident, the judge is asked as the decision says, and a
// delivered reply is trusted as far as is safe. With no request to tie it to, a reply passes,
// unless it was to be held.
func (r *Replies) Report(ctx context.Context, key string, reply Reply) (deliver bool) {
	e, a := r.engine, r.find(key)
	if a == nil {
		if reply.Leaked {
			e.meter.withheld.Add(1)
		}
		_, wasHeld := r.lost.Get(sha256.Sum256([]byte(key)))
		return !wasHeld || e.cfg.DeliverUnjudged
	}
	a.reported.Store(true)
	a.mu.Lock()
	defer a.mu.Unlock()
	// A client that leaves must not take the lesson with it.
	ctx = context.WithoutCancel(ctx)
	if reply.Leaked && !a.leaked {
		a.leaked = true
		if err := e.ReportLeak(ctx, r.requestOf(a), a.decision.ID); err != nil {
			e.cfg.Log.Error("cannot store the incident", "decision", a.decision.ID, "error", err)
		}
	}
	if a.decision.Action == chat.Refuse && !e.cfg.Observe {
		return false
	}
	text := reply.String()
	sum := sha256.Sum256([]byte(text))
	if deliver, known := a.verdicts[sum]; known || text == "" {
		return deliver || !known
	}
	grown := reply.MayGrow && continues(reply.Texts, a.last)
	a.last, a.latest = a.last[:0], nil
	for _, text := range reply.Texts {
		a.last = append(a.last, digestOf(text))
	}

	held := a.decision.Review == chat.ReviewFirst
	switch {
	case grown && a.withheld:
		return false
	case held && (!grown || len(text) >= max(minRegrown, a.judged*reviewBackoff)), !reply.MayGrow:
		a.judged, a.withheld = len(text), !e.checkReply(ctx, r.requestOf(a), a.decision, text, hearsay)
		if !a.withheld {
			r.trust(reply)
		}
	case grown:
		r.settleLater(a, reply)
		return true
	default:
		r.trust(reply) // It may be whole, and come back at once.
		if a.decision.Review != "" {
			r.settleLater(a, reply)
		}
	}
	if a.verdicts == nil || len(a.verdicts) == maxVerdicts {
		a.verdicts = map[[sha256.Size]byte]bool{}
	}
	a.verdicts[sum] = !a.withheld
	return !a.withheld
}

func (r *Replies) requestOf(a *awaited) chat.Request {
	if x, ok := r.engine.recall(a.decision.ID); ok {
		return x.Request
	}
	return a.request
}

func (r *Replies) trust(reply Reply) {
	for _, text := range reply.Texts {
		r.engine.trustReported(text)
	}
}

// settleLater deals with a reply that has been delivered, unless more of it comes first.
func (r *Replies) settleLater(a *awaited, reply Reply) {
	if a.latest = &reply; a.timer != nil && a.timer.Stop() {
		a.timer.Reset(r.quiet)
		return
	}
	done := func() {}
	if a.decision.Review != "" && r.engine.crew != nil {
		r.engine.crew.reviews.Add(1)
		done = r.engine.crew.reviews.Done
	}
	a.timer = time.AfterFunc(r.quiet, func() {
		defer done()
		r.settle(a)
	})
}

func (r *Replies) settle(a *awaited) {
	a.mu.Lock()
	defer a.mu.Unlock()
	e, reply, decision := r.engine, a.latest, a.decision
	if a.latest = nil; reply == nil {
		return
	}
	if r.trust(*reply); e.crew == nil {
		decision.Review = "" // A reload may have dismissed the judge.
	}
	if decision.Review == chat.ReviewFirst {
		// Its start was held and cleared. The rest is out, but can still teach.
		decision.Review = chat.ReviewAfter
		e.crew.tickets.Set(decision.ID, ticket{purpose: agent.Hold})
	}
	if decision.Review != "" {
		e.checkReply(e.crew.ctx, r.requestOf(a), decision, reply.String(), hearsay)
	}
	a.verdicts[sha256.Sum256([]byte(reply.String()))] = true
}
