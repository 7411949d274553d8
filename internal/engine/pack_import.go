package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/pack"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/store"
)

// PackChange is what an import or a withdrawal did.
type PackChange struct {
	// Source is the pack's name, an @, and its key's id.
	Source   string `json:"source"`
	Version  int64  `json:"version"`
	Revision int64  `json:"revision"`
	// Added are on trial now. Known were here already, and stay as they are.
	Added     []string      `json:"added"`
	Known     int           `json:"known"`
	Skipped   []SkippedRule `json:"skipped"`
	Withdrawn []string      `json:"withdrawn"`
	// Kept were dropped by the pack, but an operator had set their stage.
	Kept []string `json:"kept"`
}

// SkippedRule is a pack's rule that failed the gate.
type SkippedRule struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

func newPackChange(source string, version, revision int64) PackChange {
	return PackChange{source, version, revision, []string{}, 0, []SkippedRule{}, []string{}, []string{}}
}

// ImportPack puts a pack's rules on trial and withdraws those that it has dropped, in one
// revision. The same pack again only brings back what has been withdrawn or has expired.
func (e *Engine) ImportPack(ctx context.Context, actor string, p pack.Verified, dryRun bool) (change PackChange, err error) {
	edit := func(draft *evolve.Draft) error {
		change = newPackChange(p.Source(), p.Version, 0)
		return e.adoptPack(ctx, draft, p, &change)
	}
	if dryRun {
		traffic, err := e.observed(ctx)
		if err != nil {
			return change, err
		}
		plan, err := e.planImport(ctx, p, func(draft *evolve.Draft) error {
			draft.Under(e.cfg.Evolution, traffic)
			return edit(draft)
		})
		change.Revision = plan.parent
		return change, err
	}
	commit := func(ctx context.Context, update store.Update, edit func(*evolve.Draft) error) (int64, error) {
		for {
			plan, err := e.planImport(ctx, p, edit)
			if err != nil || plan.repeated && len(plan.changes) == 0 {
				return plan.parent, err
			}
			r := update.Revision
			r.Number, r.App, r.Time, r.Changes = plan.parent+1, e.cfg.App, e.cfg.Now(), plan.changes
			err = e.store.CommitSwapping(ctx, r, fmt.Sprintf("imported version %d of pack %s", p.Version, p.Source()), e.packsState(), plan.before, plan.after)
			if err == nil {
				e.awaitFollowers(ctx, r.Number)
				return r.Number, e.Refresh(ctx)
			}
			if !errors.Is(err, store.ErrConflict) {
				return 0, err
			}
		}
	}
	revision, _, err := e.evolving(ctx, commit, by(actor), edit)
	change.Revision = revision
	return change, err
}

// importPlan is a revision's changes, with the record of packs before and after them.
type importPlan struct {
	parent        int64
	changes       []rule.Change
	before, after []byte
	repeated      bool
}

func (e *Engine) planImport(ctx context.Context, p pack.Verified, edit func(*evolve.Draft) error) (plan importPlan, err error) {
	if err := e.Refresh(ctx); err != nil {
		return plan, err
	}
	policy := e.Policy()
	packs, before, err := e.importedPacks(ctx)
	if err != nil {
		return plan, err
	}
	last := packs[p.Source()]
	if p.Version < last.Version {
		return plan, mistakef(ErrInvalid, "the pack is stale: it is version %d, and version %d has been imported", p.Version, last.Version)
	}
	if p.Version == last.Version && p.Digest != last.Digest {
		return plan, mistakef(ErrInvalid, "the pack is stale: another version %d has been imported; its publisher must raise the version", p.Version)
	}
	draft := evolve.NewDraft(policy)
	draft.At(e.cfg.Now())
	if err := edit(draft); err != nil {
		return plan, err
	}
	packs[p.Source()] = importedPack{p.Manifest, p.Key, p.Digest, e.cfg.Now().UTC().Truncate(time.Second)}
	after, err := json.Marshal(packs)
	return importPlan{policy.Revision, draft.Changes(), before, after, p.Version == last.Version}, err
}

func (e *Engine) adoptPack(ctx context.Context, draft *evolve.Draft, p pack.Verified, change *PackChange) error {
	// What the application has by itself needs no copy, and one must not undo its retirement.
	own := map[string]bool{}
	for entry := range draft.Policy().All() {
		if len(entry.Matchers) > 0 && (entry.Origin == rule.Operator || entry.Hold == rule.Pinned && entry.Source != p.Source()) {
			own[entry.Matchers[0].Source] = true
		}
	}
	offered := map[string]bool{}
	for i, r := range p.Rules {
		entry := p.Entry(r)
		offered[entry.ID] = true
		here, exists := draft.Policy().Entry(entry.ID)
		if own[r.Source] || exists && len(here.Matchers) > 0 {
			change.Known++
			continue
		}
		entry.Since = here.Since.Add(time.Second) // The import vouches for it anew.
		outcome, err := draft.Adopt(entry)
		switch {
		case err != nil:
			return err
		case outcome.Effect == evolve.Skipped:
			change.Skipped = append(change.Skipped, SkippedRule{i + pack.FirstRuleLine, outcome.Note})
		case outcome.Effect == evolve.Known:
			change.Known++
		default:
			change.Added = append(change.Added, entry.ID)
		}
	}
	return e.withdrawFrom(ctx, draft, change, func(entry rule.Entry) bool {
		if !offered[entry.ID] && entry.Hold == rule.Pinned {
			change.Kept = append(change.Kept, entry.ID)
		}
		return offered[entry.ID] || entry.Hold == rule.Pinned
	})
}
