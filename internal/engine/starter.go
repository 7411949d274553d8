package engine

import (
	"slices"

	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/starter"
)

// The starter's rules live in the binary, so that a new release brings new ones. The
// database holds only what an operator changed: a stage, or a head that was trained again.

// resolve returns a stored rule as it is to be enforced, if it is to be.
func (e *Engine) resolve(stored rule.Entry) (rule.Entry, bool) {
	if stored.Origin != rule.Starter {
		return stored, true
	}
	if e.cfg.NoStarter || shippedIndex(stored.ID) < 0 {
		return stored, false
	}
	entry := starter.Rules()[shippedIndex(stored.ID)]
	if entry.Placement = stored.Placement; len(stored.Matchers) > 0 {
		entry.Matchers = stored.Matchers
	}
	return entry, true
}

func shippedIndex(id string) int {
	return slices.IndexFunc(starter.Rules(), func(entry rule.Entry) bool { return entry.ID == id })
}

// withoutShipped returns changes as they are stored.
func withoutShipped(changes []rule.Change) []rule.Change {
	changes = slices.Clone(changes)
	for i, change := range changes {
		if change.Origin == rule.Starter && len(change.Matchers) > 0 && change.Matchers[0].Examples == 0 {
			changes[i].Matchers = nil
		}
	}
	return changes
}
