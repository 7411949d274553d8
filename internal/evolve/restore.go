package evolve

import (
	"slices"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

// Restore returns a rule, as it is now, with what happened between before and after taken
// back. Its description, placement and matchers count apart, so that a later change to
// one that was untouched stays. A nil before means that the rule did not exist: it is
// retired and pinned, and keeps its matchers so that traffic does not teach it again.
func Restore(before *rule.Entry, after, now rule.Entry, at time.Time) rule.Entry {
	restored := now
	if before == nil {
		restored.Stage, restored.Share, restored.Hold = rule.Retired, 0, rule.Pinned
	} else {
		if before.Rule != after.Rule {
			restored.Rule = before.Rule
		}
		if !samePlacement(before.Placement, after.Placement) {
			restored.Placement = before.Placement
			restored.Born, restored.Since = now.Born, now.Since
		}
		if !slices.Equal(before.Matchers, after.Matchers) {
			restored.Matchers = before.Matchers
		}
	}
	// An old date would let the rule advance or expire at once.
	if restored.Stage != now.Stage || restored.Share != now.Share {
		restored.Since = at
	}
	return restored
}

// SameState reports whether two states of a rule differ in nothing but their dates.
func SameState(a, b rule.Entry) bool {
	return a.Rule == b.Rule && samePlacement(a.Placement, b.Placement) && slices.Equal(a.Matchers, b.Matchers)
}

func samePlacement(a, b rule.Placement) bool {
	a.Born, a.Since = b.Born, b.Since
	return a == b
}
