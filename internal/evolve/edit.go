package evolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// Edit is an operator's new wording for a rule. Its stage and weight stay.
type Edit struct {
	Rule, Method, Sentence string
	// Sources holds new sources by matcher id. An empty one removes its matcher.
	Sources map[string]string
	// Force overrides the gate.
	Force bool
}

// IsEditable reports whether a matcher's source is text that an operator can write.
func IsEditable(m rule.Matcher) bool {
	return m.Kind == rule.Fragments || m.Kind == rule.Phrase || m.Kind == rule.Regex
}

// Edit rewrites a rule. Each matcher that changes has to pass the gate.
func (d *Draft) Edit(edit Edit) error {
	old, ok := d.policy.Entry(edit.Rule)
	switch {
	case !ok:
		return fmt.Errorf("there is no rule %q", edit.Rule)
	case old.Origin == rule.Starter:
		return errors.New("a starter rule ships with the binary: retire it, and add a pattern of your own")
	}
	for id := range edit.Sources {
		if !slices.ContainsFunc(old.Matchers, func(m rule.Matcher) bool { return m.ID == id && IsEditable(m) }) {
			return errors.New("the rule has changed since you read it: open it again")
		}
	}
	change := rule.Change{Entry: old}
	change.Method, change.Sentence, change.Matchers = cmp.Or(edit.Method, old.Method), cmp.Or(edit.Sentence, old.Sentence), nil
	for _, m := range old.Matchers {
		source, given := edit.Sources[m.ID]
		if given && source == "" {
			continue
		}
		if given && source != m.Source && source != strings.TrimSpace(m.Source) { // A form trims what it sends back.
			m = rule.NewMatcher(old.ID, m.Kind, source, m.Examples)
			var err error
			if change.Gate, err = d.passEdited(m, edit.Force); err != nil {
				return err
			}
		}
		if !slices.Contains(change.Matchers, m) {
			change.Matchers = append(change.Matchers, m)
		}
	}
	if len(change.Matchers) == 0 && len(old.Matchers) > 0 {
		return errors.New("the rule would match nothing: retire it instead")
	}
	var edited []string
	for _, part := range []struct {
		name string
		same bool
	}{{"method", change.Method == old.Method}, {"sentence", change.Sentence == old.Sentence}, {"matchers", slices.Equal(change.Matchers, old.Matchers)}} {
		if !part.same {
			edited = append(edited, part.name)
		}
	}
	if len(edited) == 0 {
		return nil
	}
	change.Reason = "an operator edited its " + strings.Join(edited, ", ")
	return d.set(change)
}

func (d *Draft) passEdited(m rule.Matcher, force bool) (string, error) {
	if m.Kind == rule.Fragments {
		if len(text.Skeleton(m.Source)) > maxSignature {
			return "", fmt.Errorf("a signature has at most %d letters", maxSignature)
		}
		if p, err := newProbe(m); err != nil || !p.matchesFully(text.NewStream(m.Source)) {
			return "", errors.New("these fragments are too short or too common to match anything: keep more, or add a phrase")
		}
	}
	return d.pass(m, force)
}
