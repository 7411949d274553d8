package evolve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// Clear takes an operator's word that the texts, already redacted, are normal. They join
// the baseline, and every compiled rule that matches them is narrowed until it does not.
func (d *Draft) Clear(texts []string) (Outcome, error) {
	outcome := Outcome{Effect: Known, Rules: []string{}}
	for _, t := range texts {
		if sample := newSample(t, ""); len(text.Skeleton(t)) > 0 && d.policy.Normal().Add(sample) {
			d.samples, outcome.Effect = append(d.samples, sample), Trusted
		}
	}
	stream := text.NewStream(texts...)
	var notes, done []string
	for _, hit := range d.policy.Find(stream) {
		// The starter's patterns pass over trusted passages by themselves.
		if slices.Contains(done, hit.Matcher.ID) || hit.Entry.Origin == rule.Starter {
			continue
		}
		done = append(done, hit.Matcher.ID)
		if hit.Matcher.Examples == 0 {
			notes = append(notes, fmt.Sprintf("rule %s still matches it, because a written %s is never narrowed: set its stage to stop it",
				hit.Entry.ID, hit.Matcher.Kind))
			continue
		}
		change := d.narrow(hit.Owner, stream)
		if change.Stage == rule.Retired {
			notes = append(notes, fmt.Sprintf("rule %s is retired, as nothing distinctive was left of it", change.ID))
		}
		if err := d.set(change); err != nil {
			return outcome, err
		}
		outcome.Effect, outcome.Rules = Narrowed, append(outcome.Rules, change.ID)
	}
	outcome.Note = strings.Join(notes, "; ")
	return outcome, nil
}

// narrow takes the trusted samples out of a signature, or retires its rule if what is
// left is too little, or still matches the normal text.
func (d *Draft) narrow(owner guard.Owner, normal *text.Stream) rule.Change {
	e := excerptOf(strings.Split(owner.Matcher.Source, "\n"))
	unmark(e.keep, e.Skeleton, d.policy.Normal(), text.GramSize)
	narrowed := owner.Matcher
	narrowed.Source = strings.Join(e.fragments(minSampleRun), "\n")
	if p, err := newProbe(narrowed); err == nil && !p.matches(normal) {
		if report, err := d.gate(narrowed); err == nil {
			entry := withMatcher(owner, narrowed.Kind, narrowed.Source, narrowed.Examples)
			return rule.Change{Entry: entry, Reason: "narrowed to leave out a trusted sample", Gate: report}
		}
	}
	entry := *owner.Entry
	entry.Stage = rule.Retired
	return rule.Change{Entry: entry, Reason: "retired: a trusted sample holds all that was distinctive in it"}
}
