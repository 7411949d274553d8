package evolve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

const (
	// maxExamples stops a long row of variants from wearing a signature down.
	maxExamples = 4
	// minShared is the least that two examples must share to leave a safe signature. Half
	// of that will do if it is a whole opening sentence.
	minShared = 64
	// longHead is a shared opening so long that it is a wrapper whatever follows it.
	longHead = 200
	// maxRelatives bounds the signatures that one example is tried against.
	maxRelatives = 4
)

// merge folds an example into the rule of a relative, if it has one.
func (d *Draft) merge(example Example, stream *text.Stream) (Outcome, bool, error) {
	relatives := slices.DeleteFunc(d.policy.Relatives(stream), func(r guard.Relative) bool { return r.Entry.Hold == rule.Template })
	relatives = relatives[:min(len(relatives), maxRelatives)]
	for _, relative := range relatives {
		if mayReshape(example, relative.Owner) && sharesWrapper(relative, stream) {
			if change, matcher, ok := d.sharpen(example, relative, stream); ok {
				change, matcher = d.rehearse(change, matcher, example, stream)
				return outcomeOf(Sharpened, change.Entry, matcher), true, d.set(change)
			}
		}
		if relative.Full && !sharesOnlyPayload(relative) && !isMinorPart(relative, stream) {
			outcome, err := d.confirm(example, *relative.Entry, relative.Matcher)
			return outcome, true, err
		}
	}
	return Outcome{}, false, nil
}

// isMinorPart reports whether a short signature, which may be a payload, leaves enough of
// an example over for a wrapper of its own.
func isMinorPart(r guard.Relative, stream *text.Stream) bool {
	return r.Covered < 2*minShared && len(stream.Skeleton)-r.Covered >= 2*minShared
}

// sharesOnlyPayload suspects one payload in two wrappers: a single shared stretch, which
// the known example does not open with.
func sharesOnlyPayload(r guard.Relative) bool {
	return r.Matcher.Examples == 1 && len(r.Runs) == 1 && !r.Head
}

// sharesWrapper reports whether what an example shares with a signature is a wrapper,
// and less than the signature has now.
func sharesWrapper(r guard.Relative, stream *text.Stream) bool {
	switch {
	case r.Covered < minShared/2 || r.Covered < minShared && !r.Opening || r.Matcher.Examples >= maxExamples || sharesOnlyPayload(r):
		return false
	case r.Matcher.Examples > 1:
		return r.Full && r.Covered < r.Size && r.Covered >= r.Size*4/5
	case r.Full:
		return true
	}
	bothOpenWithIt := r.Head && r.Runs[0].Start == 0
	return bothOpenWithIt && (r.Covered >= longHead || r.Covered >= max(r.Size, len(stream.Skeleton))*2/5)
}

// sharpen keeps of a signature what the new example has too, which drops both payloads.
// It gives up unless the result passes the gate and still matches both.
func (d *Draft) sharpen(example Example, r guard.Relative, stream *text.Stream) (rule.Change, rule.Matcher, bool) {
	var fragments []string
	for i, run := range r.Runs {
		// Each run is cut out alone: two that touch here may lie apart in the other example.
		if i == 0 || run.End > r.Runs[i-1].End {
			fragments = append(fragments, fragment(stream, run.Start, run.End))
		}
	}
	matcher := rule.Matcher{Kind: rule.Fragments, Source: strings.Join(fragments, "\n"), Examples: r.Matcher.Examples + 1}
	p, err := newProbe(matcher)
	if err != nil || !p.matchesFully(stream) || r.Matcher.Examples == 1 && !p.matchesFully(text.NewStream(r.Matcher.Source)) {
		return rule.Change{}, matcher, false
	}
	report, err := d.gate(matcher)
	if err != nil {
		return rule.Change{}, matcher, false
	}
	change := rule.Change{Entry: withMatcher(r.Owner, matcher.Kind, matcher.Source, matcher.Examples), Reason: "sharpened by another example", Gate: report}
	if example.Origin == rule.Operator && change.Stage != rule.Active {
		change.Reason += fmt.Sprintf(", and moved from %s to active", change.Stage)
		change.Stage, change.Weight, change.Hold = rule.Active, 1, rule.Pinned
	}
	if change.Method == UnnamedMethod && example.Method != "" {
		change.Method = example.Method
	}
	return change, matcher, true
}
