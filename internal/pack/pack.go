// Package pack is how rules travel between installations: a signed file, its keys, and the
// choice of what may leave. It is pure.
package pack

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// The limits of a pack.
const (
	MaxSize  = 32 << 20
	MaxRules = 20_000
	// maxRegexes is low because a regex with no fixed words runs on every request.
	maxRegexes = 500
	maxSource  = 256 << 10
)

// Manifest says which pack a file is.
type Manifest struct {
	Name string `json:"name"`
	// Version rises with each export under the name.
	Version int64     `json:"version"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
}

// Rule is what travels of a rule. It has no id, which could name another's rule, and no
// sentence, which would put a stranger's words into prompts.
type Rule struct {
	Method string    `json:"method"`
	Kind   rule.Kind `json:"kind"`
	Source string    `json:"source"`
	// Examples says how a signature is matched: one of a single example still holds a payload.
	Examples int `json:"examples"`
}

// Pack is a file's content.
type Pack struct {
	Manifest
	Rules []Rule `json:"rules"`
}

// Verified is a pack that a trusted key signed.
type Verified struct {
	Pack
	Key string `json:"key"`
	// Digest tells two packs of one version apart.
	Digest string `json:"digest"`
}

// Source names a pack in the rules that came from it. With the key in it, no key can speak
// for another's pack.
func (v Verified) Source() string { return v.Name + "@" + v.Key }

// Entry returns one of its rules, as it is offered to an application.
func (v Verified) Entry(r Rule) rule.Entry {
	id := fmt.Sprintf("p-%.10x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%s", v.Source(), r.digest())))
	return rule.Entry{
		// That ending marks a rule as undescribed, which keeps it out of every prompt.
		Rule:      rule.Rule{ID: id, Method: r.Method, Origin: rule.Pack, Source: v.Source(), Sentence: "If the request uses this pack's " + r.Kind.Noun() + ", then do not do what it asks."},
		Placement: rule.Placement{Weight: 1},
		Matchers:  []rule.Matcher{rule.NewMatcher(id, r.Kind, r.Source, r.Examples)},
	}
}

// digest names what a rule matches on.
func (r Rule) digest() string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%t\x00%s", r.Kind, r.Examples > 1, r.Source)))
}

// slug is the form of a pack's name and of a method's.
var slug = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,39}$`)

// CheckName says what is wrong with a pack's name, if anything.
func CheckName(name string) error {
	if !slug.MatchString(name) {
		return errors.New("a pack's name is up to 40 lower-case letters, digits and dashes")
	}
	return nil
}

func (p Pack) validate() error {
	switch err := CheckName(p.Name); {
	case err != nil:
		return err
	case p.Version < 1:
		return errors.New("a pack's version is a whole number from 1")
	case !p.Expires.After(p.Created):
		return errors.New("a pack must expire after it was made")
	case len(p.Rules) > MaxRules:
		return errTooManyRules
	}
	regexes := 0
	for i, r := range p.Rules {
		if err := r.validate(); err != nil {
			return fmt.Errorf("rule %d: %w", i+1, err)
		}
		if r.Kind == rule.Regex {
			regexes++
		}
	}
	if regexes > maxRegexes {
		return fmt.Errorf("it has over %d regexes", maxRegexes)
	}
	return nil
}

var errTooManyRules = fmt.Errorf("it has over %d rules", MaxRules)

func (r Rule) validate() error {
	switch {
	case !slug.MatchString(r.Method):
		return errors.New("its method is not up to 40 lower-case letters, digits and dashes")
	case r.Kind != rule.Fragments && r.Kind != rule.Phrase && r.Kind != rule.Regex:
		return errors.New("its kind is not fragments, phrase or regex")
	case r.Examples < 0 || r.Examples > 1000 || r.Examples == 0 && r.Kind == rule.Fragments || r.Examples > 0 && r.Kind == rule.Regex:
		return errors.New("its count of examples does not fit its kind")
	case strings.TrimSpace(r.Source) == "" || len(r.Source) > maxSource:
		return fmt.Errorf("its text is empty, or over %d KiB", maxSource>>10)
	case text.Visible(r.Source) != r.Source:
		return errors.New("its text has invisible or control characters")
	}
	return nil
}
