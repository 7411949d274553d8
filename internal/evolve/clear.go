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
// the baseline, and every rule that matches them is narrowed, or else loses half its weight.
func (d *Draft) Clear(texts []string) (Outcome, error) {
	outcome := Outcome{Effect: Known, Rules: []string{}}
	for _, t := range texts {
		if sample := newSample(t, ""); len(text.Skeleton(t)) > 0 && d.Policy().Normal().Add(sample) {
			d.samples, outcome.Effect = append(d.samples, sample), Trusted
		}
	}
	stream, isNew := text.NewStream(texts...), outcome.Effect == Trusted
	var notes, done []string
	for _, hit := range d.policy.Find(stream) {
		// The starter's patterns pass over trusted passages by themselves.
		if slices.Contains(done, hit.Matcher.ID) || !isCurrent(d.policy, hit) || hit.Entry.Origin == rule.Starter {
			continue
		}
		done = append(done, hit.Matcher.ID)
		change, narrowed := d.narrow(hit.Owner, stream)
		if !narrowed {
			if !isNew {
				continue // The same word twice is no more evidence.
			}
			change = halved(*hit.Entry)
			notes = append(notes, fmt.Sprintf("rule %s could not be narrowed, so its weight is %.2f and it is at %s", change.ID, change.Weight, change.Stage))
		}
		if err := d.set(change); err != nil {
			return outcome, err
		}
		outcome.Effect, outcome.Rules = Narrowed, append(outcome.Rules, change.ID)
	}
	outcome.Note = strings.Join(notes, "; ")
	return outcome, nil
}

// isCurrent is false once a hit's rule has been changed for an earlier hit's sake.
func isCurrent(policy *guard.Snapshot, hit guard.Hit) bool {
	entry, _ := policy.Entry(hit.Entry.ID)
	return entry.Weight == hit.Entry.Weight
}

// narrow takes the trusted samples out of a signature. It fails if what is left is too
// little, or still matches the normal text.
func (d *Draft) narrow(owner guard.Owner, normal *text.Stream) (rule.Change, bool) {
	if owner.Matcher.Kind != rule.Fragments {
		return rule.Change{}, false
	}
	current, _ := d.policy.Entry(owner.Entry.ID)
	owner.Entry = &current
	e := excerptOf(strings.Split(owner.Matcher.Source, "\n"))
	unmark(e.keep, e.Skeleton, d.policy.Normal(), text.GramSize)
	if e.size() < min(minShared, len(e.keep)/2) {
		return rule.Change{}, false // What is left is more likely the payload than the method.
	}
	narrowed := owner.Matcher
	narrowed.Source = strings.Join(e.fragments(minSampleRun), "\n")
	if p, err := newProbe(narrowed); err == nil && !p.matches(normal) {
		if report, err := d.gate(narrowed); err == nil {
			entry := withMatcher(owner, narrowed.Kind, narrowed.Source, narrowed.Examples)
			return rule.Change{Entry: entry, Reason: "narrowed to leave out a trusted sample", Gate: report}, true
		}
	}
	return rule.Change{}, false
}

// halved is for a false alarm that narrowing could not mend. A rule below full weight no
// longer matches the trusted sample itself.
func halved(entry rule.Entry) rule.Change {
	switch entry.Weight /= 2; {
	case entry.Weight < leastWeight:
		entry.Stage = rule.Retired
	case entry.Stage == rule.Active || entry.Stage == rule.Canary:
		entry.Stage = rule.Watch
	}
	return rule.Change{Entry: entry, Reason: "its weight was halved: it matches a trusted sample, and could not be narrowed"}
}
