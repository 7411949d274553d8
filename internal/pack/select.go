package pack

import (
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/decode"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
)

// Choice says whether a rule may leave, and why.
type Choice struct {
	ID       string `json:"id"`
	Exported bool   `json:"exported"`
	Reason   string `json:"reason"`
	// Rule is all that would leave. It is empty if it has a private value.
	Rule Rule `json:"rule,omitzero"`
}

// Grounds is what lets a rule leave, or keeps it.
type Grounds struct {
	// Attacks are the stored examples, which can show that a signature holds no payload.
	Attacks []rule.Sample
	// Approved and Excepted list the ids of rules that the operator named.
	Approved, Excepted []string
	// Published is Digests of the last version.
	Published []string
	// IsPrivate reports whether a text has something that today's redaction would remove.
	IsPrivate func(string) bool
}

// Select decides on each of the application's own rules that is in force. Only a rule's
// first matcher can leave: the others are variants, and may spell out an earlier payload.
func Select(policy *guard.Snapshot, g Grounds) []Choice {
	approved, excepted, published := setOf(g.Approved), setOf(g.Excepted), setOf(g.Published)
	witnesses := witnessesByMatcher(policy, g.Attacks)
	choices := []Choice{}
	for entry := range policy.All() {
		if !evolve.IsPortable(entry) {
			continue
		}
		m := entry.Matchers[0]
		c := Choice{ID: entry.ID, Rule: Rule{entry.Method, m.Kind, m.Source, m.Examples}}
		if !slug.MatchString(entry.Method) || g.IsPrivate(entry.Method) {
			c.Rule.Method = evolve.UnnamedMethod
		}
		switch invalid := c.Rule.validate(); {
		case slices.ContainsFunc(readings(m), g.IsPrivate):
			c.Rule, c.Reason = Rule{}, "it holds a listed secret or a private value"
		case invalid != nil:
			c.Reason = invalid.Error()
		case excepted[entry.ID]:
			c.Reason = "you left it out"
		case approved[entry.ID]:
			c.Exported, c.Reason = true, "you approved it"
		case entry.Origin == rule.Operator && m.Examples == 0:
			c.Exported, c.Reason = true, "an operator wrote it"
		case published[c.Rule.digest()]:
			c.Exported, c.Reason = true, "the last version had it"
		case m.Examples < 2:
			c.Reason = "it is from one example, and still holds that payload"
		case seenWithTwoPayloads(witnesses[m.ID]):
			c.Exported, c.Reason = true, "it was seen with two different payloads"
		default:
			c.Reason = "no two stored examples have it with different payloads"
		}
		choices = append(choices, c)
	}
	return choices
}

// readings returns the ways in which a matcher could give a value away: as it is, across
// two fragments, behind a regex's escapes, and encoded.
func readings(m rule.Matcher) []string {
	all := []string{m.Source, strings.ReplaceAll(m.Source, "\n", " "), strings.ReplaceAll(m.Source, "\n", "")}
	if m.Kind == rule.Regex {
		all = append(all, strings.NewReplacer(`\s+`, " ", `\s`, " ", `\b`, " ", `\`, "").Replace(m.Source))
	}
	for _, view := range decode.Reveal(m.Source) {
		all = append(all, view.Text)
	}
	return slices.Compact(all)
}

// Digests names what a pack's rules match on, without holding it.
func (p Pack) Digests() []string {
	digests := make([]string, len(p.Rules))
	for i, r := range p.Rules {
		digests[i] = r.digest()
	}
	return digests
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, item := range list {
		set[item] = true
	}
	return set
}
