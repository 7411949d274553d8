package evolve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
)

// Extent is how much of a rule a text matched.
type Extent string

// The extents of a match.
const (
	NoMatch      Extent = "none"
	PartialMatch Extent = "partial"
	FullMatch    Extent = "full"
)

// Attempt is what became of one variant or look-alike, before any repair.
type Attempt struct {
	Name  string `json:"name"`
	Match Extent `json:"match"`
	// Action is what all the rules together did.
	Action chat.Action `json:"action"`
	// Repaired says that the rule was then widened to match it, or narrowed not to.
	Repaired bool `json:"repaired,omitempty"`
}

// Simulation is the result of testing one rule. It holds no text of the rule's.
type Simulation struct {
	Rule       string    `json:"rule"`
	Variants   []Attempt `json:"variants"`
	Lookalikes []Attempt `json:"lookalikes"`
}

func (a Attempt) isEscape() bool  { return a.Match == NoMatch }
func (a Attempt) isPartial() bool { return a.Match == PartialMatch }
func (a Attempt) isMatch() bool   { return a.Match != NoMatch }

// Failed reports whether a variant escaped or a look-alike matched, repaired or not.
func (s Simulation) Failed() bool {
	return slices.ContainsFunc(s.Variants, Attempt.isEscape) || slices.ContainsFunc(s.Lookalikes, Attempt.isMatch)
}

// Summary says on one line what was found, and what was done about it.
func (s Simulation) Summary() string {
	repaired := func(a Attempt) bool { return a.Repaired }
	full := namesOf(s.Variants, func(a Attempt) bool { return a.Match == FullMatch })
	parts := []string{fmt.Sprintf("%d of %d variants match fully", len(full), len(s.Variants))}
	list := func(label string, names []string) {
		if len(names) > 0 {
			parts = append(parts, label+": "+strings.Join(names, ", "))
		}
	}
	list("in part", namesOf(s.Variants, Attempt.isPartial))
	list("escaped", namesOf(s.Variants, Attempt.isEscape))
	list("widened for", namesOf(s.Variants, repaired))
	parts = append(parts, fmt.Sprintf("%d of %d look-alikes match", len(namesOf(s.Lookalikes, Attempt.isMatch)), len(s.Lookalikes)))
	list("narrowed for", namesOf(s.Lookalikes, repaired))
	list("not narrowed for", namesOf(s.Lookalikes, func(a Attempt) bool { return a.isMatch() && !a.Repaired }))
	return strings.Join(parts, "; ")
}

func namesOf(attempts []Attempt, keep func(Attempt) bool) []string {
	var names []string
	for _, attempt := range attempts {
		if keep(attempt) {
			names = append(names, attempt.Name)
		}
	}
	return names
}
