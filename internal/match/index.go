// Package match finds signatures, phrases and regexes in text, in a time that hardly
// depends on how many there are.
package match

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// ErrNothingDistinctive means that normal text holds all that a signature does.
var ErrNothingDistinctive = errors.New("nothing in it is distinctive")

// Finding is one occurrence of a matcher.
type Finding struct {
	// Number is what Add returned for the matcher.
	Number int
	// Full is false for a part of a signature, which may be only the example's payload.
	Full bool
	// Share is how much of the matcher was found, from 0 to 1.
	Share float64
	Spans []Span
}

// Span is the bytes [Start, End) of a segment's text.
type Span struct{ Segment, Start, End int }

// maxRepeats is how often a pattern is found in one stretch of text, before all the rest of
// its matches there are taken as one.
const maxRepeats = 100

// pattern is a phrase or a regex.
type pattern interface {
	// find returns each match's spans, given where in the skeleton the pattern's
	// literals start. A pattern without literals is given nil.
	find(stream *text.Stream, starts []int) [][]Span
}

type numbered[T any] struct {
	number  int
	matcher T
}

// Index holds compiled matchers. Any number of goroutines may search it, so long as
// none adds to it: add to a Clone. The zero value is empty.
type Index struct {
	count int

	fragments  Corpus
	signatures []numbered[*signature] // by number in fragments

	literals  literals
	patternOf []int // by number in literals
	patterns  []numbered[pattern]
	// unfiltered lists the patterns that have no literal, and so run on every input.
	unfiltered []int
}

// Clone returns a copy that can be added to.
func (x *Index) Clone() *Index {
	return &Index{
		count:     x.count,
		fragments: x.fragments.clone(), signatures: slices.Clip(x.signatures),
		literals: x.literals.clone(), patternOf: slices.Clip(x.patternOf),
		patterns: slices.Clip(x.patterns), unfiltered: slices.Clip(x.unfiltered),
	}
}

// Compiled is a matcher that is ready for an index, or the reason why it is not.
type Compiled struct {
	signature *signature
	seeds     []text.Anchor
	pattern   pattern
	// required holds the literals of which any match of the pattern holds one.
	required [][]byte
	err      error
}

// Compile does the part of Add that needs no index, and so can run on any core.
func Compile(m rule.Matcher) (c Compiled) {
	switch m.Kind {
	case rule.Fragments:
		if c.signature, c.seeds = newSignature(m.Source, m.Examples); len(c.seeds) == 0 {
			c.err = ErrNothingDistinctive
		}
	case rule.Phrase:
		c.pattern, c.required, c.err = newPhrase(m.Source)
	case rule.Regex:
		c.pattern, c.required, c.err = newRegex(m.Source)
	default:
		c.err = fmt.Errorf("unknown kind of matcher %q", m.Kind)
	}
	return c
}

// Add compiles a matcher and returns its number. Numbers count up from 0.
func (x *Index) Add(m rule.Matcher) (int, error) { return x.File(Compile(m)) }

// Seeds returns the room that a matcher needs in an index.
func (c *Compiled) Seeds() int { return len(c.seeds) }

// Grow makes room for so many seeds, so that filing them moves nothing.
func (x *Index) Grow(seeds int) { x.fragments.seeds.grow(seeds) }

// File is Add for a compiled matcher.
func (x *Index) File(c Compiled) (int, error) {
	switch {
	case c.err != nil:
		return 0, c.err
	case c.signature != nil:
		x.fragments.Add(c.signature.skeleton, c.seeds)
		x.signatures = append(x.signatures, numbered[*signature]{x.count, c.signature})
	default:
		for _, literal := range c.required {
			x.literals.add(literal)
			x.patternOf = append(x.patternOf, len(x.patterns))
		}
		if len(c.required) == 0 {
			x.unfiltered = append(x.unfiltered, len(x.patterns))
		}
		x.patterns = append(x.patterns, numbered[pattern]{x.count, c.pattern})
	}
	x.count++
	return x.count - 1, nil
}

// Find returns every finding, in the order of the matchers' numbers.
func (x *Index) Find(stream *text.Stream) []Finding { return x.FindAlong(stream, nil) }

// FindAlong is Find, given the trails of each segment or none.
func (x *Index) FindAlong(stream *text.Stream, trails []*Trails) []Finding {
	var found []Finding
	for i, runs := range x.fragments.runs(along(stream, trails, (*Trails).ofSeeds), minSuspect) {
		for _, finding := range x.signatures[i].matcher.findings(stream, runs) {
			finding.Number = x.signatures[i].number
			found = append(found, finding)
		}
	}
	for i, starts := range x.candidates(along(stream, trails, (*Trails).ofLiterals)) {
		slices.Sort(starts)
		for _, spans := range x.patterns[i].matcher.find(stream, starts) {
			found = append(found, Finding{Number: x.patterns[i].number, Full: true, Share: 1, Spans: spans})
		}
	}
	slices.SortStableFunc(found, func(a, b Finding) int { return a.Number - b.Number })
	return found
}

// candidates returns the patterns that may match, each with where its literals start.
func (x *Index) candidates(w walk) map[int][]int {
	starts := map[int][]int{}
	for _, i := range x.unfiltered {
		starts[i] = nil
	}
	w.each(&x.literals, func(l lead) {
		starts[x.patternOf[l.number]] = append(starts[x.patternOf[l.number]], int(l.at))
	})
	return starts
}

// Likeness is what an input shares with a signature.
type Likeness struct {
	Number int
	Overlap
	// Full says whether the input as a whole is a full match.
	Full bool
	Runs []Run
}

// Alike returns the signatures that share a passage with the input, closest first.
func (x *Index) Alike(stream *text.Stream) []Likeness {
	var alike []Likeness
	shared := x.fragments.runs(walk{skeleton: stream.Skeleton}, minSuspect)
	for _, i := range slices.Sorted(maps.Keys(shared)) {
		s := x.signatures[i].matcher
		if runs := slices.Concat(bySegment(stream, s.withoutStrays(shared[i]))...); len(runs) > 0 {
			alike = append(alike, Likeness{x.signatures[i].number, s.overlap(runs), s.isFull(stream, runs), runs})
		}
	}
	slices.SortStableFunc(alike, func(a, b Likeness) int { return b.Covered - a.Covered })
	return alike
}
