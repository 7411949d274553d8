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
		draft.At(e.cfg.Now())
		if err := edit(draft); err != nil {
			return 0, err
		}
		update.Revision.App, update.Revision.Time = e.cfg.App, e.cfg.Now()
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
	position, err := e.store.Position(ctx)
	// A head that went back is that of a backup, or of a standby that took over.
	if err == nil && (position.Epoch != e.epoch || position.Head < e.Policy().Revision) {
		return e.reload(ctx)
	}
	if err != nil || position.Head <= e.Policy().Revision {
		return err
	}
	revisions, err := e.store.RevisionsSince(ctx, e.cfg.App, e.Policy().Revision)
	if err != nil {
		return err
	}
	next := e.Policy().Clone()
	next.Revision = position.Head
	var broken []error
	for _, revision := range revisions {
		if revision.Number > position.Head {
			break // It may belong to a new epoch.
		}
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

// reload reads the whole policy, for a change that took something away.
func (e *Engine) reload(ctx context.Context) error {
	position, err := e.store.Position(ctx)
	if err != nil {
		return err
	}
	opening := e.Policy() == nil
	if err := e.load(ctx); err != nil {
		return err
	}
	if !opening {
		if err := e.forgetErased(ctx, e.epoch); err != nil {
			return err
		}
	}
	e.epoch = position.Epoch
	return nil
}

// Refresh takes up the changes of other processes. A started engine does so unasked.
func (e *Engine) Refresh(ctx context.Context) error {
	e.revising.Lock()
	defer e.revising.Unlock()
	return e.catchUp(ctx)
}

// rewrite is operate for a change that is planned on the stored trail, and needs no gate.
// plan returns the revision that it read, and the update, or nil if there is none.
func (e *Engine) rewrite(ctx context.Context, plan func() (int64, *store.Update, error)) (int64, error) {
	for {
		if err := e.Refresh(ctx); err != nil {
			return 0, err
		}
		parent, update, err := plan()
		if err != nil || update == nil {
			return parent, err
		}
		update.Revision.App, update.Revision.Time = e.cfg.App, e.cfg.Now()
		update.Revision.Changes = withoutShipped(update.Revision.Changes)
		number, err := e.store.Commit(ctx, parent, *update)
		if errors.Is(err, store.ErrConflict) {
			continue
		}
		if err != nil {
			return 0, err
		}
		e.awaitFollowers(ctx, number)
		return number, e.Refresh(ctx)
	}
}

// followerPatience is how long a change waits for a server that has not taken it up.
const followerPatience = 3 * time.Second

// operate is revise for an operator: it returns once running servers enforce the change.
func (e *Engine) operate(ctx context.Context, update store.Update, edit func(*evolve.Draft) error) (int64, error) {
	number, err := e.revise(ctx, update, edit)
	if err == nil {
		e.awaitFollowers(ctx, number)
	}
	return number, err
}

func (e *Engine) awaitFollowers(ctx context.Context, number int64) {
	for start := time.Now(); ; time.Sleep(followEvery/8 + time.Since(start)/10) {
		behind, err := e.store.FollowersBehind(ctx, number, time.Now())
		if err == nil && behind == 0 {
			return
		}
		if err != nil || time.Since(start) > followerPatience {
			e.cfg.Log.Warn("the change is stored, but a server has not confirmed it; it may have just stopped", "revision", number)
			return
		}
	}
}

// AddPattern adds a phrase or a regex as a rule.
func (e *Engine) AddPattern(ctx context.Context, actor string, pattern evolve.Pattern) (entry rule.Entry, revision int64, err error) {
	if _, found := e.cfg.Secrets.Replace(pattern.Source + "\n" + pattern.Method + "\n" + pattern.Sentence); found {
		return entry, 0, mistakef(ErrInvalid, "a rule may hold no listed secret: it would be stored, and shown to whoever reads the rules")
	}
	revision, err = e.operate(ctx, by(actor), func(draft *evolve.Draft) (err error) {
		entry, err = draft.AddPattern(pattern)
		return invalid(err)
	})
	return entry, revision, err
}

// SetStage moves a rule to a stage.
func (e *Engine) SetStage(ctx context.Context, actor, ruleID string, stage rule.Stage) (int64, error) {
	return e.operate(ctx, by(actor), func(draft *evolve.Draft) error {
		if _, ok := draft.Policy().Entry(ruleID); !ok {
			return noRule(ruleID)
		}
		return invalid(draft.SetStage(ruleID, stage))
	})
}

func noRule(id string) error { return mistakef(ErrNotFound, "there is no rule %q", id) }

// automaticActor is the author of the revisions that no one asked for.
const automaticActor = "thymus"

func by(actor string) store.Update { return store.Update{Revision: rule.Revision{Actor: actor}} }

func because(incident rule.Incident) store.Update {
	return store.Update{Revision: rule.Revision{Actor: automaticActor, Incident: incident.ID}}
}
