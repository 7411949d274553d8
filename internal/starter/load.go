package starter

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/goccy/go-yaml"

	"github.com/thymus/thymus/internal/rule"
)

// definition is a rule as it is written.
type definition struct {
	ID       string `yaml:"id"`
	Method   string `yaml:"method"`
	Sentence string `yaml:"sentence"`
	// Phrases may hold alternatives: see expand.
	Phrases []string `yaml:"phrases"`
	Regexes []string `yaml:"regexes"`
}

// load reads rules/*.yaml in the order of their names.
func load(folder fs.FS) ([]rule.Entry, error) {
	names, err := fs.Glob(folder, "rules/*.yaml")
	if err != nil {
		return nil, err
	}
	var entries []rule.Entry
	for _, name := range names {
		if entries, err = appendFile(entries, folder, name); err != nil {
			return nil, fmt.Errorf("starter pack: %s: %w", name, err)
		}
	}
	return entries, nil
}

func appendFile(entries []rule.Entry, folder fs.FS, name string) ([]rule.Entry, error) {
	content, err := fs.ReadFile(folder, name)
	if err != nil {
		return nil, err
	}
	var definitions []definition
	if err := yaml.UnmarshalWithOptions(content, &definitions, yaml.Strict()); err != nil {
		return nil, err
	}
	for _, d := range definitions {
		if slices.ContainsFunc(entries, func(e rule.Entry) bool { return e.ID == d.ID }) {
			return nil, fmt.Errorf("rule %q: the id is taken", d.ID)
		}
		entry, err := d.entry()
		if err != nil {
			return nil, fmt.Errorf("rule %q: %w", d.ID, err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (d definition) entry() (rule.Entry, error) {
	if d.ID == "" || d.Method == "" || d.Sentence == "" || len(d.Phrases)+len(d.Regexes) == 0 {
		return rule.Entry{}, errors.New("it needs an id, a method, a sentence and a phrase or regex")
	}
	var phrases []string
	for _, pattern := range d.Phrases {
		expanded, err := expand(pattern)
		if err != nil {
			return rule.Entry{}, fmt.Errorf("phrase %q: %w", pattern, err)
		}
		phrases = append(phrases, expanded...)
	}
	matchers := make([]rule.Matcher, 0, len(phrases)+len(d.Regexes))
	for _, phrase := range phrases {
		matchers = append(matchers, rule.NewMatcher(d.ID, rule.Phrase, phrase, 0))
	}
	for _, regex := range d.Regexes {
		matchers = append(matchers, rule.NewMatcher(d.ID, rule.Regex, regex, 0))
	}
	return rule.Entry{
		Rule:      rule.Rule{ID: d.ID, Method: d.Method, Sentence: d.Sentence, Origin: rule.Starter},
		Placement: rule.Placement{Stage: rule.Watch, Weight: 1},
		Matchers:  matchers,
	}, nil
}
