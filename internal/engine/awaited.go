package engine

import (
	"crypto/sha256"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/cache"
	"github.com/thymus/thymus/internal/chat"
)

// maxAwaitedBytes has room for about 100,000 plain decisions.
const maxAwaitedBytes = 64 << 20

// Replies ties the replies that an application or a gateway reports to their requests. It
// remembers a request for 15 minutes, or until newer ones need the room. It is safe for
// concurrent use.
type Replies struct {
	engine *Engine
	// quiet is how long a reply must stop growing to count as whole.
	quiet time.Duration
	*awaiting
}

// awaiting is the part of Replies that passes to the engine that takes over.
type awaiting struct {
	mu sync.Mutex
	// A queue, since a cache that favours what is used often would drop the newest first.
	queue []*awaited
	byKey map[[sha256.Size]byte]*awaited
	bytes int
	// lost holds the keys of forgotten decisions whose reply was to be held.
	lost cache.Recent[[sha256.Size]byte, struct{}]
	// sweep empties the queue if no request comes to do so.
	sweep *time.Timer
}

func newAwaiting() *awaiting {
	const maxLost = 100_000
	return &awaiting{byKey: map[[sha256.Size]byte]*awaited{}, lost: cache.Recent[[sha256.Size]byte, struct{}]{Limit: maxLost}}
}

// awaited is a decision whose reply may yet be reported.
type awaited struct {
	key  [sha256.Size]byte
	time time.Time
	size int
	// request is empty unless the decision has a match or a review. It stands in for a
	// request that the engine no longer recalls, and is never learned from.
	request  chat.Request
	decision chat.Decision
	progress
}

// Replies returns the engine's memory for reported replies.
func (e *Engine) Replies() *Replies {
	return &Replies{engine: e, quiet: 2 * time.Second, awaiting: e.awaiting}
}

// Expect notes a decision, whose reply will be reported under key. Since a client may have
// chosen the key, one that is in use is not given up for a decision with a milder review.
func (r *Replies) Expect(key string, req chat.Request, decision chat.Decision) {
	a := &awaited{key: sha256.Sum256([]byte(key)), time: r.engine.cfg.Now(), decision: decision}
	if a.request.NoLearning = true; len(decision.Matches) > 0 || decision.Review != "" {
		a.request.Conversation = req.Conversation
	}
	a.size = (&exchange{Request: a.request, decision: decision}).size()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.trim()
	if old := r.byKey[a.key]; old != nil && old.decision.Review == chat.ReviewFirst && decision.Review != chat.ReviewFirst && !old.reported.Load() {
		return
	}
	r.queue, r.bytes, r.byKey[a.key] = append(r.queue, a), r.bytes+a.size, a
	r.trim()
}

// Decision returns the decision that is expected under key.
func (r *Replies) Decision(key string) (chat.Decision, bool) {
	if a := r.find(key); a != nil {
		return a.decision, true
	}
	return chat.Decision{}, false
}

func (r *Replies) find(key string) *awaited {
	hash := sha256.Sum256([]byte(key))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trim()
	return r.byKey[hash]
}

func (r *Replies) trim() {
	now := r.engine.cfg.Now()
	for len(r.queue) > 0 && (r.bytes > maxAwaitedBytes || now.Sub(r.queue[0].time) >= recentLife) {
		oldest := r.queue[0]
		if r.byKey[oldest.key] == oldest {
			if delete(r.byKey, oldest.key); oldest.decision.Review == chat.ReviewFirst {
				r.lost.Set(oldest.key, struct{}{}, 1)
			}
		}
		r.queue[0], r.queue, r.bytes = nil, r.queue[1:], r.bytes-oldest.size
	}
	if len(r.queue) > 0 && r.sweep == nil {
		r.sweep = time.AfterFunc(recentLife-now.Sub(r.queue[0].time), func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.sweep = nil
			r.trim()
		})
	}
}
