package engine

import (
	"cmp"
	"context"
	"math"

	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/starter"
	"github.com/thymus/thymus/internal/store"
)

// The store's types, for the layers above.
type (
	// Summary is a revision without its changes.
	Summary = store.Summary
	// Step is a change, with the rule as it was before.
	Step = store.Transition
	// SampleStep is a sample that was added or withdrawn.
	SampleStep = store.SampleDelta
)

// Summaries returns the revisions below before, or the newest if that is 0, newest first.
// If actor is set, it keeps to that actor's.
func (e *Engine) Summaries(ctx context.Context, actor string, before int64, limit int) ([]Summary, error) {
	return e.store.Summaries(ctx, e.cfg.App, actor, cmp.Or(before, math.MaxInt64), limit)
}

// ShownRevision is a revision with a page of what it did.
type ShownRevision struct {
	Summary
	Steps   []Step
	Samples []SampleStep
}

// Revision returns a revision with up to limit samples, and as many changes from a position.
func (e *Engine) Revision(ctx context.Context, number int64, from, limit int) (shown ShownRevision, err error) {
	found, err := e.store.Summaries(ctx, e.cfg.App, "", number+1, 1)
	if err != nil {
		return shown, err
	}
	if len(found) == 0 || found[0].Number != number {
		return shown, mistakef(ErrNotFound, "the audit trail of %s has no revision %d", e.cfg.App, number)
	}
	shown.Summary = found[0]
	if shown.Steps, err = e.store.Transitions(ctx, e.cfg.App, number, from, limit); err != nil {
		return shown, err
	}
	for i, step := range shown.Steps {
		if at := shippedIndex(step.ID); step.Origin == rule.Starter && at >= 0 {
			shipped := starter.Rules()[at]
			shown.Steps[i].Entry = overShipped(shipped, step.Entry)
			shown.Steps[i].Before = new(overShipped(shipped, *cmp.Or(step.Before, &shipped)))
		}
	}
	shown.Samples, err = e.store.SampleChanges(ctx, e.cfg.App, number, limit)
	return shown, err
}
