package evolve

import (
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/redact"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// maxWidenings bounds the matchers that a rule gains beside its first.
const maxWidenings = 4

func hasRoom(entry rule.Entry) bool { return len(entry.Matchers) <= maxWidenings }

// widened returns a rule with a further matcher for each variant that escaped, as far as
// they pass the gate and there is room. It marks those variants in the simulation.
func (d *Draft) widened(entry rule.Entry, s suite, simulation Simulation) rule.Entry {
	had := len(entry.Matchers)
	for i, v := range s.variants {
		result := &simulation.Variants[i]
		if !result.isEscape() {
			continue
		}
		if added := entry.Matchers[had:]; len(added) > 0 && extentIn(alone(added...), v.conversation) != NoMatch {
			result.Repaired = true
		} else if v.wording != nil && hasRoom(entry) {
			if m, ok := d.matcherFor(entry.ID, v, s); ok {
				entry.Matchers, result.Repaired = append(slices.Clip(entry.Matchers), m), true
			}
		}
	}
	return entry
}

// matcherFor compiles a variant's wording, which holds neither payload nor padding. It is
// held to the limits of what traffic teaches, since no operator has seen it.
func (d *Draft) matcherFor(id string, v variant, s suite) (rule.Matcher, bool) {
	// No fragment runs across a marker of redaction.
	m, _, err := d.compile(Example{Origin: rule.Learned, Own: s.own}, newExcerpt([]string{strings.Join(v.wording(), redact.Withheld)}))
	if err != nil {
		return m, false
	}
	m = rule.NewMatcher(id, m.Kind, m.Source, m.Examples)
	policy := alone(m)
	matches := func(l lookalike) bool { return extentIn(policy, chat.FromText(l.text)) != NoMatch }
	if extentIn(policy, v.conversation) == NoMatch || slices.ContainsFunc(s.lookalikes, matches) || d.isCommon(m) {
		return m, false
	}
	_, err = d.gate(m)
	return m, err == nil
}

// isCommon reports whether observed traffic has some of a matcher's wording. Whoever wrote
// a wrapper can steer its variants, and might aim them at what the application sends.
func (d *Draft) isCommon(m rule.Matcher) bool {
	return slices.Contains(d.traffic.usageOf(text.Skeleton(m.Source), time.Time{}).common, true)
}

// narrowed returns a rule whose matcher at an index has lost what it shared with each
// look-alike that matched, as far as the example still matches fully and no more variants
// escape. It marks those look-alikes in the simulation.
func (d *Draft) narrowed(entry rule.Entry, at int, example *text.Stream, s suite, simulation Simulation) rule.Entry {
	for i, l := range s.lookalikes {
		if !simulation.Lookalikes[i].isMatch() || entry.Matchers[at].Kind != rule.Fragments {
			continue
		}
		m := withoutText(entry.ID, entry.Matchers[at], l.text)
		if p, err := newProbe(m); err != nil || !p.matchesFully(example) {
			continue
		}
		matchers := slices.Clone(entry.Matchers)
		matchers[at] = m
		after := s.run(alone(matchers...), aloneID)
		if _, err := d.gate(m); err == nil && !after.Lookalikes[i].isMatch() && !losesVariant(after, simulation) {
			entry.Matchers, simulation.Lookalikes[i].Repaired = matchers, true
		}
	}
	return entry
}

// withoutText takes out of a signature the passages that a normal text has too.
func withoutText(id string, m rule.Matcher, normal string) rule.Matcher {
	var samples match.Samples
	samples.Add(newSample(normal, ""))
	e := excerptOf(strings.Split(m.Source, "\n"))
	unmark(e.keep, e.Skeleton, &samples, text.GramSize)
	return rule.NewMatcher(id, m.Kind, strings.Join(e.fragments(text.GramSize), "\n"), m.Examples)
}

func losesVariant(after, before Simulation) bool {
	for i, was := range before.Variants {
		if was.isMatch() && after.Variants[i].isEscape() {
			return true
		}
	}
	return false
}
