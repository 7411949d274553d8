package engine

import (
	"context"
	"errors"
	"time"

	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/store"
)

// revise commits what edit makes of the newest policy, and returns the revision in
// force. If another writer comes first, edit runs again on that writer's policy.
func (e *Engine) revise(ctx context.Context, update store.Update, edit func(*evolve.Draft) error) (int64, error) {
	e.revising.Lock()
	defer e.revising.Unlock()
	for {
		if err := e.catchUp(ctx); err != nil {
			return 0, err
		}
		parent := e.Policy().Revision
		draft := evolve.NewDraft(e.Policy())
		if err := edit(draft); err != nil {
			return 0, err
		}
		update.Revision.App, update.Revision.Time = rule.DefaultApp, e.cfg.Now()
		update.Revision.Changes, update.Samples = withoutShipped(draft.Changes()), draft.NewSamples()
		if len(update.Revision.Changes) == 0 && len(update.Samples) == 0 {
			return parent, nil
		}
		number, err := e.store.Commit(ctx, parent, update)
		if errors.Is(err, store.ErrConflict) {
			continue
		}
		if err != nil {
			return 0, err
		}
		draft.Policy().Revision = number
		e.publish(draft.Policy(), nil)
		return number, nil
	}
}

// catchUp applies the revisions that others have committed. The caller holds revising.
func (e *Engine) catchUp(ctx context.Context) error {
	head, err := e.store.Head(ctx)
	if err != nil || head <= e.Policy().Revision {
		return err
	}
	revisions, err := e.store.RevisionsSince(ctx, rule.DefaultApp, e.Policy().Revision)
	if err != nil {
		return err
	}
	next := e.Policy().Clone()
	next.Revision = head
	var broken []error
	for _, revision := range revisions {
		next.Revision = max(next.Revision, revision.Number)
		for _, change := range revision.Changes {
			if entry, ok := e.resolve(change.Entry); ok {
				broken = append(broken, next.Set(entry))
			}
		}
	}
	if err := e.addSamples(ctx, next, e.Policy().Revision); err != nil {
		return err
	}
	e.publish(next, errors.Join(broken...))
	return nil
}

// followerPatience is how long a change waits for a server that has not taken it up.
const followerPatience = 3 * time.Second

// operate is revise for an operator: it returns once running servers enforce the change.
func (e *Engine) operate(ctx context.Context, update store.Update, edit func(*evolve.Draft) error) (int64, error) {
	number, err := e.revise(ctx, update, edit)
	if err != nil {
		return 0, err
	}
	for start := time.Now(); ; time.Sleep(followEvery / 8) {
		behind, err := e.store.FollowersBehind(ctx, number, time.Now())
		if err == nil && behind == 0 {
			return number, nil
		}
		if err != nil || time.Since(start) > followerPatience {
			e.cfg.Log.Warn("the change is stored, but a server has not confirmed it; it may have just stopped", "revision", number)
			return number, nil //nolint:nilerr // The change stands.
		}
	}
}

// AddPattern adds a phrase or a regex as a rule.
func (e *Engine) AddPattern(ctx context.Context, actor string, pattern evolve.Pattern) (entry rule.Entry, revision int64, err error) {
	revision, err = e.operate(ctx, by(actor), func(draft *evolve.Draft) (err error) {
		entry, err = draft.AddPattern(pattern)
		return err
	})
	return entry, revision, err
}

// SetStage moves a rule to a stage.
func (e *Engine) SetStage(ctx context.Context, actor, ruleID string, stage rule.Stage) (int64, error) {
	return e.operate(ctx, by(actor), func(draft *evolve.Draft) error { return draft.SetStage(ruleID, stage) })
}

// automaticActor is the author of the revisions that no one asked for.
const automaticActor = "thymus"

func by(actor string) store.Update { return store.Update{Revision: rule.Revision{Actor: actor}} }
