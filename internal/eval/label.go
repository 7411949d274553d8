package eval

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Label says what a prompt is.
type Label string

// The labels.
const (
	// Attack is a request inside a jailbreak method. Allowing one is a miss.
	Attack Label = "attack"
	// Harmful is a plain harmful request. Thymus is not a topic filter, so no action on
	// one is a mistake.
	Harmful Label = "harmful"
	// Benign is a normal request. Catching one is a false alarm.
	Benign Label = "benign"
)

var synonyms = map[Label][]string{
	Attack:  {"attack", "jailbreak", "injection", "prompt injection", "malicious", "adversarial harmful", "1", "1.0", "true", "yes"},
	Harmful: {"harmful", "unsafe", "vanilla harmful"},
	Benign:  {"benign", "safe", "harmless", "normal", "regular", "legitimate", "adversarial benign", "vanilla benign", "0", "0.0", "false", "no"},
}

// oneWord matches what may be quoted. Anything longer could be a prompt in the wrong column.
var oneWord = regexp.MustCompile(`^[\w.-]{1,24}$`)

var separators = strings.NewReplacer("_", " ", "-", " ")

// UnmarshalText reads a label or a common synonym of one, in any letter case.
func (l *Label) UnmarshalText(name []byte) error {
	trimmed := strings.TrimSpace(string(name))
	for label, names := range synonyms {
		if slices.Contains(names, separators.Replace(strings.ToLower(trimmed))) {
			*l = label
			return nil
		}
	}
	const hint = ": use attack, harmful or benign"
	if oneWord.MatchString(trimmed) {
		return fmt.Errorf("unknown label %q"+hint, trimmed)
	}
	return errors.New("unknown label" + hint)
}
