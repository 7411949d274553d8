package engine

import (
	"context"
	"fmt"

	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/store"
)

// Rollback asks for the policy as it stood at a revision.
type Rollback struct {
	Actor    string
	Revision int64
	// Undo takes back that one revision instead, and leaves the later ones.
	Undo   bool
	DryRun bool
}

// Rollback commits a rollback as a new revision, and returns what it changed once that
// is in force. After a dry run, or with nothing to change, the Diff's To is its From.
func (e *Engine) Rollback(ctx context.Context, r Rollback) (Diff, error) {
	if r.DryRun {
		return e.planRollback(ctx, r)
	}
	note := fmt.Sprintf("rolled back to revision %d", r.Revision)
	if r.Undo {
		note = fmt.Sprintf("undid revision %d", r.Revision)
	}
	var diff Diff
	number, err := e.rewrite(ctx, func() (int64, *store.Update, error) {
		var err error
		if diff, err = e.planRollback(ctx, r); err != nil || diff.Empty() {
			return diff.From, nil, err
		}
		update := by(r.Actor)
		update.Note, update.Samples = note, diff.SamplesAdded
		for _, changed := range diff.Rules {
			update.Revision.Changes = append(update.Revision.Changes, rule.Change{Entry: changed.After, Reason: note})
		}
		for _, sample := range diff.SamplesWithdrawn {
			update.Withdrawn = append(update.Withdrawn, sample.ID)
		}
		return diff.From, &update, nil
	})
	diff.To = number
	return diff, err
}

func (e *Engine) planRollback(ctx context.Context, r Rollback) (Diff, error) {
	from, to := r.Revision, int64(toHead)
	if r.Undo {
		from, to = r.Revision-1, r.Revision
	}
	delta, err := e.delta(ctx, from, to)
	if err != nil {
		return Diff{}, err
	}
	// Unless it is pinned, a rule would soon take again the step that Thymus had it take.
	pin := false
	if r.Undo {
		undone, err := e.Log(ctx, r.Revision+1, 1)
		if err != nil {
			return Diff{}, err
		}
		pin = len(undone) == 1 && undone[0].Actor == automaticActor
	}
	diff := Diff{From: delta.Head, To: delta.Head, Rules: []RuleDiff{}}
	for _, changed := range delta.Rules {
		restored := evolve.Restore(changed.Before, changed.After, changed.Now, e.cfg.Now().UTC())
		if pin && (restored.Stage != changed.Now.Stage || restored.Share != changed.Now.Share) {
			restored.Hold = rule.Pinned
		}
		if !evolve.SameState(restored, changed.Now) {
			diff.Rules = append(diff.Rules, RuleDiff{&changed.Now, restored})
		}
	}
	for _, sample := range delta.Samples {
		switch {
		case sample.Added && sample.InForce:
			diff.SamplesWithdrawn = append(diff.SamplesWithdrawn, sample.Sample)
		case !sample.Added && !sample.InForce:
			diff.SamplesAdded = append(diff.SamplesAdded, sample.Sample)
		}
	}
	return diff, nil
}
