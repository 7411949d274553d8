package engine

import (
	"context"
	"time"

	"github.com/thymus/thymus/internal/agent"
	"github.com/thymus/thymus/internal/store"
)

// AgentFit is the state of a model that has passed its trial and can be reached.
const AgentFit = agent.Fit

// Vitals is what the database knows of an application, across all its servers.
type Vitals struct{ Reviews, Breaches, Withheld int64 }

// Vitals counts from the start of the hour in which since lies. It is cheap, and writes nothing.
func (e *Engine) Vitals(ctx context.Context, since time.Time) (v Vitals, err error) {
	if v.Reviews, err = e.store.CountReviews(ctx, e.cfg.App, e.cfg.Now()); err != nil {
		return v, err
	}
	if v.Breaches, err = e.store.Total(ctx, e.cfg.App, store.BreachCounter, since); err != nil {
		return v, err
	}
	v.Withheld, err = e.store.Total(ctx, e.cfg.App, store.Counter{Name: withheldCounter}, since)
	return v, err
}

// UnstoredDecisions counts the decisions that are yet to be stored, and those that never will be.
func (e *Engine) UnstoredDecisions() (waiting, dropped int64) {
	if e.live == nil {
		return 0, 0
	}
	return int64(len(e.live.decisions)), e.live.lost.Load()
}
