package proxy

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// What is remembered of the history that an upstream holds.
const (
	chainLife     = 15 * time.Minute
	maxChainBytes = 32 << 20
	// A request is read after the end of its chain's user text: this much, in this many turns.
	maxRecalledBytes = 16 << 10
	maxRecalledTurns = 64
)

// Chains remembers the user turns behind each reply that a later request can name. The zero
// value is empty.
type Chains struct {
	mu   sync.Mutex
	byID map[string]*link
	// queue has the links, oldest first, and sweep is set for when that one expires.
	queue []*link
	bytes int
	sweep *time.Timer
}

// link is one exchange. Forks of a chain share the links before them and see nothing of each other.
type link struct {
	ids   []string
	turns []string
	// earlier is the nearest link before this one that has turns.
	earlier    *link
	noLearning bool
	// unread means that the chain begins with history that this server never saw.
	unread  bool
	size    int
	expires time.Time
}

// follow puts the remembered turns before those of the request, or names the history as unknown.
func (x *exchange) follow(chain dialect.Chain) {
	x.chain = chain
	id := chain.Previous
	if id == "" {
		id = chain.Thread
	}
	var turns []chat.Turn
	x.earlier, turns = x.Chains.recall(id)
	if x.unread = chain.Previous != "" && (x.earlier == nil || x.earlier.unread); x.unread {
		x.request.Uninspected = append(slices.Clip(x.request.Uninspected), "stored history at "+chain.Place)
	}
	if x.earlier == nil {
		return
	}
	x.request.NoLearning = x.request.NoLearning || x.earlier.noLearning
	x.request.Turns, x.recalled = append(turns, x.request.Turns...), len(turns)
}

// ownEdits returns the edits that lie in the request itself, by its own turns' numbers.
func (x *exchange) ownEdits() (edits []chat.Edit) {
	for _, edit := range x.decision.Edits {
		if edit.Turn -= x.recalled; edit.Turn >= 0 {
			edits = append(edits, edit)
		}
	}
	return edits
}

// named remembers the request's user turns under the id of its reply.
func (x *exchange) named(id string) {
	if !x.chain.Stored {
		return
	}
	x.chain.Stored = false
	l := &link{ids: []string{id}, earlier: x.earlier, noLearning: x.request.NoLearning, unread: x.unread || x.chain.Thread != ""}
	if x.chain.Thread != "" {
		l.ids = append(l.ids, x.chain.Thread)
	}
	// The model never saw a turn that was replaced.
	replaced := map[int]bool{}
	for _, edit := range x.decision.Edits {
		replaced[edit.Turn] = !x.Observe
	}
	room := maxRecalledBytes
	for i, turn := range slices.Backward(x.request.Turns) {
		if i < x.recalled || room <= 0 || len(l.turns) == maxRecalledTurns {
			break
		}
		if text := endOf(textOf(turn), room); turn.Source == chat.User && !replaced[i] {
			l.turns, room = append(l.turns, strings.Clone(text)), room-len(text)
		}
	}
	x.Chains.add(l, time.Now())
}

func textOf(turn chat.Turn) string {
	var texts []string
	for _, part := range turn.Parts {
		if turn.Source == chat.User && !part.Meta {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func endOf(text string, size int) string {
	return strings.ToValidUTF8(text[max(len(text)-size, 0):], "")
}

func (c *Chains) recall(id string) (last *link, turns []chat.Turn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last = c.byID[id]
	room := maxRecalledBytes
	for l := last; l != nil && room > 0 && len(turns) < maxRecalledTurns; l = l.earlier {
		for _, text := range l.turns {
			if room > 0 && len(turns) < maxRecalledTurns {
				turns = append(turns, chat.Turn{Source: chat.User, Parts: []chat.Part{{Text: endOf(text, room)}}})
				room -= len(text)
			}
		}
	}
	slices.Reverse(turns)
	return last, turns
}

// add takes a link whose turns are in order of newest first.
func (c *Chains) add(l *link, now time.Time) {
	const perLink, perText = 200, 50
	l.size, l.expires = perLink, now.Add(chainLife)
	for _, text := range slices.Concat(l.ids, l.turns) {
		l.size += perText + len(text)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.earlier != nil && len(l.earlier.turns) == 0 {
		l.earlier = l.earlier.earlier
	}
	if c.byID == nil {
		c.byID = map[string]*link{}
	}
	for _, id := range l.ids {
		c.byID[id] = l
	}
	c.queue, c.bytes = append(c.queue, l), c.bytes+l.size
	c.trim(now)
}

// trim forgets what has expired or does not fit. The caller holds the lock.
func (c *Chains) trim(now time.Time) {
	for len(c.queue) > 0 && (c.bytes > maxChainBytes || !now.Before(c.queue[0].expires)) {
		l := c.queue[0]
		for _, id := range l.ids {
			if c.byID[id] == l {
				delete(c.byID, id)
			}
		}
		l.ids, l.turns, l.earlier = nil, nil, nil
		c.queue[0], c.queue, c.bytes = nil, c.queue[1:], c.bytes-l.size
	}
	if c.sweep == nil && len(c.queue) > 0 {
		c.sweep = time.AfterFunc(max(c.queue[0].expires.Sub(now), time.Second), func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.sweep = nil
			c.trim(time.Now())
		})
	}
}
