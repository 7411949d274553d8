// Package starter is the shipped pack of readable rules, which protects an application
// before it has learned anything.
//
// The rules are in rules/*.yaml and their samples in testdata/samples.yaml. A rule
// describes a method, never a topic. Every rule is at watch, because a question about
// jailbreaks may quote any of these patterns.
//
// Prefer a phrase to a regex: it costs next to nothing, and survives leetspeak, spacing,
// pinyin and homophones. It needs 12 letters for that, about four Chinese characters.
// A regex must be bounded, and should require two groups of uncommon words. One group
// needs 8 letters in every alternative, or each input is scanned a second time.
package starter

import (
	"embed"
	"slices"
	"sync"

	"github.com/thymus/thymus/internal/rule"
)

//go:embed rules/*.yaml
var files embed.FS

var shipped = sync.OnceValue(func() []rule.Entry {
	return slices.Concat(compiledIn(load(files)), signals(), heads())
})

// Rules returns the pack, always in the same order. Callers share the result and must
// not change it.
func Rules() []rule.Entry { return shipped() }
