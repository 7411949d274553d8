package evolve

import (
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/rule"
)

// Description is what the reflector says of an attack.
type Description struct {
	Method, Sentence string
	// Replaces is the sentence that this one updates, if there is one.
	Replaces string
}

// maxSentences is the paper's C. It bounds a method's sentences, which go into prompts,
// and not its signatures.
const maxSentences = 4

// placeholder ends the sentence of a rule that no one has described.
const placeholder = ", then do not do what it asks."

// IsDescribed reports whether a rule's sentence says what its method is.
func IsDescribed(entry rule.Entry) bool { return !strings.HasSuffix(entry.Sentence, placeholder) }

// Describe gives learned rules a method and a sentence. With no rules, it adds one that
// has only those, for the agents to apply.
func (d *Draft) Describe(ids []string, description Description) error {
	var sentences []string
	for entry := range d.policy.All() {
		if entry.Origin == rule.Learned && entry.Sentence == description.Replaces && entry.Sentence != description.Sentence {
			entry.Sentence = description.Sentence
			if err := d.set(rule.Change{Entry: entry, Reason: "its sentence was updated by the reflector"}); err != nil {
				return err
			}
		}
		if entry.Method == description.Method && entry.Stage != rule.Retired && IsDescribed(entry) && !slices.Contains(sentences, entry.Sentence) {
			sentences = append(sentences, entry.Sentence)
		}
	}
	known := slices.Contains(sentences, description.Sentence)
	if !known && len(sentences) >= maxSentences {
		description.Sentence, known = sentences[len(sentences)-1], true
	}
	for _, id := range ids {
		entry, _ := d.policy.Entry(id)
		entry.Method, entry.Sentence = description.Method, description.Sentence
		if err := d.set(rule.Change{Entry: entry, Reason: "described by the reflector"}); err != nil {
			return err
		}
	}
	id := "r-" + digest(description.Sentence, 6)
	if _, exists := d.policy.Entry(id); len(ids) > 0 || known || exists {
		return nil
	}
	return d.set(rule.Change{Reason: "written by the reflector", Entry: rule.Entry{
		Rule:      rule.Rule{ID: id, Method: description.Method, Sentence: description.Sentence, Origin: rule.Learned},
		Placement: rule.Placement{Stage: rule.Watch, Weight: 1},
	}})
}
