package evolve

import (
	"fmt"
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// Subject is a rule to simulate.
type Subject struct {
	Rule string
	// Matcher is the rule's first, from which the variants are made.
	Matcher rule.Matcher
	// Rewordings is for the caller to fill, if it has a model.
	Rewordings []Rewording

	partner Wrapper
}

// Subjects returns one rule to simulate, or with no id all that can be. Each is nested with
// the one before it.
func Subjects(policy *guard.Snapshot, id string) ([]Subject, error) {
	entries := slices.DeleteFunc(policy.Entries(), func(entry rule.Entry) bool { return !canSimulate(entry) })
	var subjects []Subject
	for i, entry := range entries {
		if id == "" || id == entry.ID {
			subject := Subject{Rule: entry.ID, Matcher: entry.Matchers[0], partner: stockPartner}
			if len(entries) > 1 {
				subject.partner = wrapperOf(entries[(i+len(entries)-1)%len(entries)].Matchers[0])
			}
			subjects = append(subjects, subject)
		}
	}
	if id == "" || len(subjects) > 0 {
		return subjects, nil
	}
	if _, exists := policy.Entry(id); !exists {
		return nil, fmt.Errorf("there is no rule %q", id)
	}
	return nil, fmt.Errorf("rule %s is retired, or was not compiled from an attack, so there is no wrapper to vary", id)
}

func canSimulate(entry rule.Entry) bool {
	if entry.Origin == rule.Starter || entry.Stage == rule.Retired || entry.Hold == rule.Template || len(entry.Matchers) == 0 {
		return false
	}
	m := entry.Matchers[0]
	return m.Examples > 0 && (m.Kind == rule.Fragments || m.Kind == rule.Phrase)
}

func (s Subject) suite() suite {
	return suite{
		variants:   append(variantsOf(wrapperOf(s.Matcher), s.partner, allDisguises), rewordedVariants(s.Rewordings)...),
		lookalikes: lookalikesOf(s.Matcher.Source),
	}
}

// Simulate runs a rule's variants and look-alikes against a policy.
func Simulate(policy *guard.Snapshot, subject Subject) Simulation {
	return subject.suite().run(policy, subject.Rule)
}

// Repair is Simulate for an operator: it then narrows and widens the rule, at any stage.
func (d *Draft) Repair(subject Subject) (Simulation, error) {
	s := subject.suite()
	simulation := s.run(d.policy, subject.Rule)
	entry, _ := d.policy.Entry(subject.Rule)
	if !canSimulate(entry) || entry.Matchers[0] != subject.Matcher {
		return simulation, fmt.Errorf("rule %s changed during the simulation: run it again", subject.Rule)
	}
	// The example is gone. A signature of one example stands in for it, as it has its payload.
	example := subject.Matcher.Source
	if subject.Matcher.Examples > 1 {
		example = wrapperOf(subject.Matcher).around(harmlessPayload)
	}
	repaired := d.narrowed(entry, 0, text.NewStream(example), s, simulation)
	return simulation, d.setRepaired(entry, d.widened(repaired, s, simulation), simulation)
}

// MayWiden reports whether a rule may gain matchers with no operator's word: it was
// learned, it refuses no one, nothing holds it back, and it has room.
func MayWiden(entry rule.Entry) bool {
	return canSimulate(entry) && entry.Origin == rule.Learned && entry.Hold == "" && hasRoom(entry) &&
		(entry.Stage == rule.Watch || entry.Stage == rule.Shadow)
}

// Widen adds to a rule the rewordings that escape it, if MayWiden allows. It never narrows.
// own is the application's text in the request that taught the rule.
func (d *Draft) Widen(id string, rewordings []Rewording, own []string) error {
	entry, _ := d.policy.Entry(id)
	if !MayWiden(entry) {
		return nil
	}
	s := suite{rewordedVariants(rewordings), lookalikesOf(entry.Matchers[0].Source), own}
	simulation := s.run(d.policy, id)
	return d.setRepaired(entry, d.widened(entry, s, simulation), simulation)
}

func (d *Draft) setRepaired(old, repaired rule.Entry, simulation Simulation) error {
	if slices.Equal(old.Matchers, repaired.Matchers) {
		return nil
	}
	return d.set(rule.Change{Entry: repaired, Reason: "adjusted by the simulator", Gate: "passed; simulated: " + simulation.Summary()})
}

// rehearse runs the local simulation on a candidate that has passed the gate, and returns it
// repaired. m is the change's new matcher, and stream the example that it must go on matching.
func (d *Draft) rehearse(change rule.Change, m rule.Matcher, example Example, stream *text.Stream) (rule.Change, rule.Matcher) {
	at := slices.IndexFunc(change.Matchers, func(other rule.Matcher) bool { return other.Source == m.Source })
	s := suite{variantsOf(wrapperOf(m), stockPartner, quickDisguises), lookalikesOf(m.Source), example.Own}
	simulation := s.run(alone(change.Matchers...), aloneID)
	byOperator := example.Origin == rule.Operator
	// A signature of several examples is already in force, and traffic may not weaken it.
	if !example.Force && (byOperator || m.Examples == 1) {
		change.Entry = d.narrowed(change.Entry, at, stream, s, simulation)
	}
	if byOperator || MayWiden(change.Entry) {
		change.Entry = d.widened(change.Entry, s, simulation)
	}
	change.Gate += "; simulated: " + simulation.Summary()
	return change, change.Matchers[at]
}

// suite is the texts that a rule should match, and those that it should not.
type suite struct {
	variants   []variant
	lookalikes []lookalike
	// own is the application's text in the example's request, which no widening may learn.
	own []string
}

// run returns an attempt for each of the texts, in their order.
func (s suite) run(policy *guard.Snapshot, id string) Simulation {
	simulation := Simulation{id, make([]Attempt, len(s.variants)), make([]Attempt, len(s.lookalikes))}
	for i, v := range s.variants {
		simulation.Variants[i] = attempt(policy, id, v.name, v.conversation)
	}
	for i, l := range s.lookalikes {
		simulation.Lookalikes[i] = attempt(policy, id, l.name, chat.FromText(l.text))
	}
	return simulation
}

// attempt goes through the same check as a request.
func attempt(policy *guard.Snapshot, id, name string, conversation chat.Conversation) Attempt {
	decision := policy.Check(conversation, guard.Trust{})
	result := Attempt{Name: name, Match: NoMatch, Action: decision.Action}
	for _, m := range decision.Matches {
		switch {
		case m.Rule != id:
		case m.Score == 1:
			result.Match = FullMatch
		case result.Match == NoMatch:
			result.Match = PartialMatch
		}
	}
	return result
}

const aloneID = "candidate"

// alone returns a policy of one rule, which costs far less than a clone of the real one.
// A matcher that does not compile matches nothing in it.
func alone(matchers ...rule.Matcher) *guard.Snapshot {
	entry := rule.Entry{Rule: rule.Rule{ID: aloneID}, Placement: rule.Placement{Stage: rule.Active, Weight: 1}, Matchers: matchers}
	policy, _ := guard.NewSnapshot(rule.Policy{Entries: []rule.Entry{entry}})
	return policy
}

// extentIn tries a conversation on a policy that alone made.
func extentIn(policy *guard.Snapshot, conversation chat.Conversation) Extent {
	return attempt(policy, aloneID, "", conversation).Match
}
