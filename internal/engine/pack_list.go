package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/pack"
	"github.com/thymus/thymus/internal/rule"
)

// importedPack is the newest version of a pack that an application has taken. It outlives
// withdrawals and rollbacks, so that an older version stays stale.
type importedPack struct {
	pack.Manifest
	Key      string    `json:"key"`
	Digest   string    `json:"digest"`
	Imported time.Time `json:"imported"`
}

func (e *Engine) packsState() string { return "packs/" + e.cfg.App }

// importedPacks returns them by source, and the bytes that they were read from.
func (e *Engine) importedPacks(ctx context.Context) (map[string]importedPack, []byte, error) {
	packs, saved, err := loadJSON[map[string]importedPack](ctx, e, e.packsState())
	if packs == nil {
		packs = map[string]importedPack{}
	}
	return packs, saved, err
}

// ListedPack is an imported pack, with its rules that are not retired, counted by stage.
type ListedPack struct {
	Source string `json:"source"`
	importedPack
	Stages map[rule.Stage]int `json:"stages"`
}

// Packs lists every pack that the application has imported, by name.
func (e *Engine) Packs(ctx context.Context) ([]ListedPack, error) {
	packs, _, err := e.importedPacks(ctx)
	var listed []ListedPack
	for _, source := range slices.Sorted(maps.Keys(packs)) {
		stages := map[rule.Stage]int{}
		for entry := range e.Policy().All() {
			if isInForceFrom(entry, source) {
				stages[entry.Stage]++
			}
		}
		listed = append(listed, ListedPack{source, packs[source], stages})
	}
	return listed, err
}

func isInForceFrom(entry rule.Entry, source string) bool {
	return entry.Origin == rule.Pack && entry.Source == source && entry.Stage != rule.Retired
}

// WithdrawPack retires all of a pack's rules in one revision. It takes the pack's source, or
// its name if only one key has used that.
func (e *Engine) WithdrawPack(ctx context.Context, actor, name string) (change PackChange, err error) {
	packs, err := e.Packs(ctx)
	if err != nil {
		return change, err
	}
	packs = slices.DeleteFunc(packs, func(p ListedPack) bool { return p.Source != name && p.Name != name })
	if len(packs) == 0 {
		return change, mistakef(ErrNotFound, "no pack %.60q has been imported", name)
	}
	if len(packs) > 1 {
		return change, mistakef(ErrInvalid, "several keys have a pack of that name: say which, as in %s or %s", packs[0].Source, packs[1].Source)
	}
	update := by(actor)
	update.Note = "withdrew pack " + packs[0].Source
	revision, err := e.operate(ctx, update, func(draft *evolve.Draft) error {
		change = newPackChange(packs[0].Source, packs[0].Version, 0)
		return e.withdrawFrom(ctx, draft, &change, func(rule.Entry) bool { return false })
	})
	change.Revision = revision
	return change, err
}

// withdrawFrom retires a pack's rules but for those that stay, and the conflicting wording
// that the gate split off them.
func (e *Engine) withdrawFrom(ctx context.Context, draft *evolve.Draft, change *PackChange, stays func(rule.Entry) bool) error {
	entries := draft.Policy().Entries()
	for _, entry := range entries {
		if isInForceFrom(entry, change.Source) && !stays(entry) {
			if err := draft.Withdraw(entry.ID); err != nil {
				return err
			}
			change.Withdrawn = append(change.Withdrawn, entry.ID)
		}
	}
	for _, entry := range entries {
		if len(change.Withdrawn) == 0 || entry.Origin != rule.Learned || entry.Hold != rule.Conflict || entry.Stage == rule.Retired {
			continue
		}
		history, err := e.History(ctx, entry.ID)
		if err != nil {
			return err
		}
		if len(history) == 0 {
			continue
		}
		parent, _, _ := strings.Cut(strings.TrimPrefix(history[0].Changes[0].Reason, "split off rule "), ":")
		if slices.Contains(change.Withdrawn, parent) {
			if err := draft.SetStage(entry.ID, rule.Retired); err != nil {
				return err
			}
			change.Withdrawn = append(change.Withdrawn, entry.ID)
		}
	}
	return nil
}
