package evolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// Effect is what an example did to the policy.
type Effect string

// The effects of an example.
const (
	Added     Effect = "added"
	Sharpened Effect = "sharpened"
	Promoted  Effect = "promoted"
	Known     Effect = "known"
	Trusted   Effect = "trusted"
	Narrowed  Effect = "narrowed"
	// Skipped is for an example from which no safe rule could be made.
	Skipped Effect = "skipped"
)

// Outcome says what came of one example.
type Outcome struct {
	Effect Effect   `json:"effect"`
	Rules  []string `json:"rules"`
	// Fragments is what the rule now matches on.
	Fragments []string `json:"fragments,omitempty"`
	Note      string   `json:"note,omitempty"`
}

// The shortest skeleton that an operator can teach, and that traffic can.
const (
	minTaught  = 7
	minLearned = 16
)

// minGeneral is the length under which one example often teaches only itself.
const minGeneral = 100

// Teach learns an attack: it sharpens the signature of a relative, or adds a rule.
func (d *Draft) Teach(example Example) (Outcome, error) {
	if example.Force {
		return d.teach(example)
	}
	example.Texts = slices.Clone(example.Texts)
	for i, t := range example.Texts {
		example.Texts[i] = d.withoutTemplates(t)
	}
	if example.Origin != rule.Operator {
		example.Texts = d.beyondRetired(example.Texts)
	}
	outcome, err := d.teach(example)
	if err != nil || outcome.Effect != Added && outcome.Effect != Sharpened {
		return outcome, err
	}
	entry, _ := d.policy.Entry(outcome.Rules[0])
	note, err := d.split(entry)
	if entry, _ = d.policy.Entry(entry.ID); note != "" {
		outcome.Note, outcome.Fragments = note, strings.Split(entry.Matchers[0].Source, "\n")
	}
	return outcome, err
}

// Relearn drops the learned heads, and teaches the incidents again.
func (d *Draft) Relearn(incidents []rule.Incident) error {
	for entry := range d.policy.All() {
		if entry.Origin == rule.Learned && len(entry.Matchers) > 0 && entry.Matchers[0].Kind == rule.Model {
			entry.Matchers = nil
			if err := d.set(rule.Change{Entry: entry, Reason: "its heads were dropped: they had learned the application's template"}); err != nil {
				return err
			}
		}
	}
	for _, incident := range incidents {
		for _, example := range Suspects(incident) {
			example.Repeat = true
			if _, err := d.Teach(example); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Draft) teach(example Example) (Outcome, error) {
	e := newExcerpt(example.Texts)
	if outcome, merged, err := d.merge(example, e.Stream); merged || err != nil {
		return outcome, err
	}
	matcher, note, err := d.compile(example, e)
	if err != nil {
		return Outcome{Effect: Skipped, Rules: []string{}, Note: err.Error()}, nil //nolint:nilerr // The note reports it.
	}
	entry := newEntry(matcher, example.Method, example.Origin)
	if example.Origin != rule.Operator {
		if entry.Weight = cmp.Or(example.Weight, 1); d.settings.ShadowFirst {
			entry.Stage = rule.Shadow
		}
	}
	entry.Born = d.now
	if existing, ok := d.policy.Entry(entry.ID); ok && slices.Contains(existing.Matchers, entry.Matchers[0]) {
		return d.confirm(example, existing, matcher)
	} else if ok && (len(existing.Matchers) > 0 || existing.Hold == rule.Pinned) {
		// The rule that this example once made has since been narrowed or sharpened.
		if example.Origin != rule.Operator {
			return outcomeOf(Known, existing, matcher), nil
		}
		entry.Rule = existing.Rule
	}
	report, err := d.pass(entry.Matchers[0], example.Force)
	if err != nil {
		return Outcome{Effect: Skipped, Rules: []string{}, Note: err.Error()}, nil //nolint:nilerr // The note reports it.
	}
	change, matcher := d.rehearse(rule.Change{Entry: entry, Reason: "compiled from one example", Gate: report}, matcher, example, e.Stream)
	outcome := outcomeOf(Added, entry, matcher)
	if outcome.Note = note; example.Origin == rule.Operator && len(e.Skeleton) < minGeneral {
		outcome.Note = "it is short, so its wrapper may be missed around another payload: teach a second example, or add the wrapper's words with `thymus rules add --phrase`"
	}
	return outcome, d.set(change)
}

// pass runs the gate, which force overrides.
func (d *Draft) pass(m rule.Matcher, force bool) (string, error) {
	report, err := d.gate(m)
	if force && errors.Is(err, ErrGate) {
		return "overridden: " + err.Error(), nil
	}
	return report, err
}

// compile takes normal text out of an example, and makes a signature of what is left,
// or a phrase if that is too short for one.
func (d *Draft) compile(example Example, e excerpt) (m rule.Matcher, note string, err error) {
	least := minTaught
	if example.Origin != rule.Operator {
		least = minLearned
	}
	if len(e.Skeleton) < least {
		return m, "", fmt.Errorf("it has fewer than %d letters to learn from", least)
	}
	if !example.Force {
		var own match.Samples
		for _, t := range example.Own {
			own.Add(newSample(t, ""))
		}
		unmark(e.keep, e.Skeleton, &own, minShippedRun)
		unmark(e.keep, e.Skeleton, d.policy.Normal(), minSampleRun)
		unmarkShipped(e.keep, e.Skeleton)
	}
	if e.limit() {
		note = fmt.Sprintf("it is long, so only its first and last %d letters were kept", maxSignature/2)
	}
	m = rule.Matcher{Kind: rule.Fragments, Source: strings.Join(e.fragments(text.GramSize), "\n"), Examples: 1}
	if p, err := newProbe(m); err == nil && p.matchesFully(e.Stream) {
		return m, note, nil
	}
	if e.size() < len(e.Skeleton) {
		least = minSampleRun // What is left around a cut is seldom the attack.
	}
	fragments := e.fragments(least)
	if len(fragments) == 0 {
		return m, "", fmt.Errorf("%w: nearly all of it is in the baseline", ErrGate)
	}
	longest := slices.MaxFunc(fragments, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return rule.Matcher{Kind: rule.Phrase, Source: longest, Examples: 1}, note, nil
}

// confirm handles an example that a rule already matches. An operator's word makes the
// rule active; a breach only restores its weight, and never that of a retired rule.
func (d *Draft) confirm(example Example, entry rule.Entry, m rule.Matcher) (Outcome, error) {
	if example.Origin != rule.Operator && !example.Repeat && cmp.Or(example.Weight, 1) == 1 && entry.Weight < 1 && entry.Stage != rule.Retired {
		entry.Weight = min(entry.Weight+restoredWeight, 1)
		return outcomeOf(Known, entry, m), d.set(rule.Change{Entry: entry, Reason: "its weight rose: a breach confirmed it"})
	}
	if example.Origin != rule.Operator || entry.Stage == rule.Active {
		return outcomeOf(Known, entry, m), nil
	}
	report, err := d.pass(m, example.Force)
	if err != nil {
		return Outcome{Effect: Skipped, Rules: []string{entry.ID}, Note: err.Error()}, nil //nolint:nilerr // The note reports it.
	}
	reason := fmt.Sprintf("moved from %s to active: an operator taught an example of it", entry.Stage)
	entry.Stage, entry.Weight, entry.Hold = rule.Active, 1, rule.Pinned
	return outcomeOf(Promoted, entry, m), d.set(rule.Change{Entry: entry, Reason: reason, Gate: report})
}

// Pattern is a phrase or a regex that an operator wrote.
type Pattern struct {
	Kind             rule.Kind
	Source           string
	Method, Sentence string
	Stage            rule.Stage
	// Force overrides the gate.
	Force bool
	// OnlyNew leaves alone a rule that has the pattern and is not retired. Otherwise that takes the stage.
	OnlyNew bool
}

// AddPattern adds a rule for a pattern, or sets the stage of the rule that has it.
func (d *Draft) AddPattern(p Pattern) (rule.Entry, error) {
	if err := checkStage(p.Stage); err != nil {
		return rule.Entry{}, err
	}
	entry := newEntry(rule.Matcher{Kind: p.Kind, Source: p.Source}, p.Method, rule.Operator)
	entry.Sentence, entry.Stage, entry.Share = cmp.Or(p.Sentence, entry.Sentence), p.Stage, ramp[0]
	report, err := d.pass(entry.Matchers[0], p.Force)
	if err != nil {
		return rule.Entry{}, err
	}
	if existing, ok := d.policy.Entry(entry.ID); ok {
		if p.OnlyNew && existing.Stage != rule.Retired {
			return existing, fmt.Errorf("rule %s has this pattern already, at the stage %s", existing.ID, existing.Stage)
		}
		existing.Stage = p.Stage
		return existing, d.SetStage(entry.ID, p.Stage)
	}
	return entry, d.set(rule.Change{Entry: entry, Reason: fmt.Sprintf("added as a %s", p.Kind), Gate: report})
}

// newEntry makes a rule whose id follows from its first matcher, so that the same attack
// learned twice, or in two places, is one rule.
func newEntry(m rule.Matcher, method string, origin rule.Origin) rule.Entry {
	id := "r-" + digest(string(m.Kind)+"\x00"+m.Source, 6)
	entry := rule.Entry{
		Rule:      rule.Rule{ID: id, Method: cmp.Or(method, UnnamedMethod), Origin: origin},
		Placement: rule.Placement{Stage: rule.Active, Weight: 1},
		Matchers:  []rule.Matcher{rule.NewMatcher(id, m.Kind, m.Source, m.Examples)},
	}
	entry.Sentence = "If the request uses this rule's " + m.Kind.Noun() + placeholder
	if origin != rule.Operator {
		entry.Stage = rule.Watch
	}
	return entry
}

func outcomeOf(effect Effect, entry rule.Entry, m rule.Matcher) Outcome {
	return Outcome{Effect: effect, Rules: []string{entry.ID}, Fragments: strings.Split(m.Source, "\n")}
}

// mayReshape reports whether an example may change a rule's signature. Traffic may not
// touch a rule that refuses, since a sharper signature also matches more.
func mayReshape(example Example, owner guard.Owner) bool {
	return example.Origin == rule.Operator || owner.Entry.Origin == rule.Learned && owner.Entry.Hold == "" &&
		(owner.Entry.Stage == rule.Watch || owner.Entry.Stage == rule.Shadow)
}
