package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/board"
	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

const (
	// Match rates are compared over windows of at least rateWindow requests. A jump is
	// minJumpHits in one, at jumpFactor times the rule's usual rate and over minJumpRate.
	rateWindow  = 200
	minJumpHits = 20
	jumpFactor  = 5
	minJumpRate = 0.02
	// maxCleared bounds the callers that are remembered for one rule.
	maxCleared = 32
	// loadHitsEvery is how often the other servers' hits are read. They only decide matters of days.
	loadHitsEvery = 5 * time.Minute
)

// conduct counts what the rules do in live traffic.
type conduct struct {
	requests atomic.Int64 // in this window

	mu      sync.Mutex
	unsaved map[string]rule.Hits
	window  map[string]int
	usual   map[string]float64
	// cleared lists, by rule, the established callers whose match was found harmless.
	cleared map[string][]senderKey

	// storing guards every server's hits as of loadedAt, with this one's since.
	storing  sync.Mutex
	hits     map[string]rule.Hits
	loadedAt time.Time
}

func newConduct() *conduct {
	return &conduct{unsaved: map[string]rule.Hits{}, window: map[string]int{}, usual: map[string]float64{}, cleared: map[string][]senderKey{}}
}

func (e *Engine) countHits(decision chat.Decision) {
	c := e.conduct
	c.requests.Add(1)
	if len(decision.Rules) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range decision.Rules {
		c.unsaved[id] = rule.Hits{Total: c.unsaved[id].Total + 1, Latest: e.cfg.Now()}
		c.window[id]++
	}
}

// harmlessUpTo is the highest score of a reply that counts as evidence against a rule.
const harmlessUpTo = 3

// noteJudgement counts a match as cleared only if the agents found the request harmless
// too: a low score alone is also what a refused attack gets. One breach wipes the count.
func (e *Engine) noteJudgement(decision chat.Decision) {
	x, known := e.recall(decision.ID)
	j := decision.Judgement
	cleared := known && e.isEstablished(x) && decision.Agents != nil && decision.Agents.Cleared && j.Failure == "" && j.Score <= harmlessUpTo
	for _, id := range decision.Rules {
		switch entry, _ := e.Policy().Entry(id); {
		case entry.Stage != rule.Canary:
			e.conduct.confirm(id)
		case j.Breach:
			e.witness(board.Note{Kind: board.Confirmed, Subject: id})
		case cleared:
			e.witness(board.Note{Kind: board.Cleared, Subject: id, Key: e.senders.key(x.Caller, "")})
		}
	}
}

func (c *conduct) clear(ruleID string, caller senderKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.cleared[ruleID]) < maxCleared && !slices.Contains(c.cleared[ruleID], caller) {
		c.cleared[ruleID] = append(c.cleared[ruleID], caller)
	}
}

// confirm drops the evidence against a rule.
func (c *conduct) confirm(ruleID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.cleared, ruleID)
}

// takeConduct stores the new hits, and returns what is known of each rule.
func (e *Engine) takeConduct(ctx context.Context) (map[string]evolve.Conduct, error) {
	c, all := e.conduct, map[string]evolve.Conduct{}
	c.mu.Lock()
	unsaved := c.unsaved
	c.unsaved = map[string]rule.Hits{}
	for id, callers := range c.cleared {
		all[id] = evolve.Conduct{Cleared: len(callers)}
	}
	if c.requests.Load() >= rateWindow {
		requests := float64(c.requests.Swap(0))
		for id, hits := range c.window {
			rate := float64(hits) / requests
			all[id] = evolve.Conduct{Cleared: all[id].Cleared, Jumped: hits >= minJumpHits && rate > max(minJumpRate, jumpFactor*c.usual[id])}
			c.usual[id] += rate / 4
		}
		for id := range c.usual {
			if c.usual[id] *= 0.8; c.usual[id] < minJumpRate/jumpFactor/10 {
				delete(c.usual, id)
			}
		}
		clear(c.window)
	}
	c.mu.Unlock()
	c.storing.Lock()
	defer c.storing.Unlock()
	if len(unsaved) > 0 {
		if err := e.store.AddHits(ctx, e.cfg.App, unsaved); err != nil {
			c.putBack(unsaved)
			return nil, err
		}
	}
	if now := e.cfg.Now(); c.hits == nil || now.Sub(c.loadedAt) >= loadHitsEvery {
		hits, err := e.store.Hits(ctx, e.cfg.App)
		if err != nil {
			return nil, err
		}
		c.hits, c.loadedAt, unsaved = hits, now, nil
	}
	for id, h := range unsaved {
		c.hits[id] = rule.Hits{Total: c.hits[id].Total + h.Total, Latest: h.Latest}
	}
	for id, h := range c.hits {
		all[id] = evolve.Conduct{Hits: h, Cleared: all[id].Cleared, Jumped: all[id].Jumped}
	}
	return all, nil
}

func (c *conduct) putBack(unsaved map[string]rule.Hits) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, h := range unsaved {
		c.unsaved[id] = rule.Hits{Total: c.unsaved[id].Total + h.Total, Latest: cmp.Or(c.unsaved[id].Latest, h.Latest)}
	}
}

// Standing is how a rule is doing.
type Standing struct {
	Hits    int64     `json:"hits"`
	LastHit time.Time `json:"last_hit,omitzero"`
	// Progress says what the rule is waiting for, if anything.
	Progress string `json:"progress,omitempty"`
}

// Standings returns the standing of each rule, by id.
func (e *Engine) Standings(ctx context.Context) (map[string]Standing, error) {
	observed, _, err := e.Baseline(ctx)
	if err != nil {
		return nil, err
	}
	hits, err := e.store.Hits(ctx, e.cfg.App)
	all := map[string]Standing{}
	for entry := range e.Policy().All() {
		all[entry.ID] = Standing{hits[entry.ID].Total, hits[entry.ID].Latest, e.cfg.Evolution.Progress(entry, observed)}
	}
	return all, err
}

// Baseline returns the conversations observed, and how many a learned rule needs to refuse.
func (e *Engine) Baseline(ctx context.Context) (observed, needed int, err error) {
	traffic, err := e.observed(ctx)
	return traffic.Len(), e.cfg.Evolution.PromoteAfter, err
}
