package match

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/text"
)

// regex runs on the plain form, and only near a literal that any match must hold.
type regex struct {
	compiled *regexp.Regexp
	// reach is the most skeleton that a match can span, or 0 if there is no bound.
	reach int
	// also is what a match must hold besides that literal.
	also []choice
}

const (
	maxRegexSource = 4096
	// maxReach is the longest match, in characters, for which windows are worth cutting.
	maxReach = 1024
	// skeletonPerCharacter is the length of the longest pinyin syllable.
	skeletonPerCharacter = 6
)

// newRegex returns a pattern and the literals of which any match holds one.
func newRegex(source string) (pattern, [][]byte, error) {
	if len(source) > maxRegexSource {
		return nil, nil, fmt.Errorf("the regex is longer than %d bytes", maxRegexSource)
	}
	tree, err := syntax.Parse(source, syntax.Perl|syntax.FoldCase)
	if err != nil {
		return nil, nil, err
	}
	makePlain(tree)
	compiled, err := regexp.Compile(tree.String())
	if err != nil {
		return nil, nil, err
	}
	if compiled.MatchString("") {
		return nil, nil, errors.New("the regex matches empty text, and so every request")
	}
	r := regex{compiled: compiled}
	if longest := longestMatch(tree); longest <= maxReach {
		r.reach = (longest + 1) * skeletonPerCharacter
	}
	required := requiredChoices(tree)
	if len(required) == 0 {
		return r, nil, nil
	}
	r.also = required[1:]
	return r, required[0], nil
}

func (r regex) find(stream *text.Stream, starts []int) [][]Span {
	var found [][]Span
	for _, window := range r.windows(stream, starts) {
		whole := stream.Text(window.Segment)
		excerpt := whole[window.Start:window.End]
		readings := []text.Gaps{text.DropInvisible}
		if text.HasInvisible(excerpt) {
			readings = append(readings, text.InvisibleAsSpace)
		}
		for _, gaps := range readings {
			plain := text.Plain(excerpt, gaps)
			// At a cut edge, ^, $ and \b would hold falsely. No true match reaches one.
			ranges := r.compiled.FindAllStringIndex(plain, maxRepeats+1)
			if len(ranges) > maxRepeats {
				ranges[maxRepeats][1] = max(ranges[maxRepeats][1], len(plain)-1)
			}
			ranges = slices.DeleteFunc(ranges, func(m []int) bool {
				return m[0] == m[1] || m[0] == 0 && window.Start > 0 || m[1] == len(plain) && window.End < len(whole)
			})
			if len(ranges) > 0 {
				text.PlainOrigins(excerpt, gaps, ranges)
			}
			for _, m := range ranges {
				found = append(found, []Span{{window.Segment, window.Start + m[0], window.Start + m[1]}})
			}
		}
	}
	return found
}

// windows returns the text around each literal; with no literals, every segment.
func (r regex) windows(stream *text.Stream, starts []int) []Span {
	var windows []Span
	if starts == nil {
		for segment := range stream.Len() {
			windows = append(windows, Span{segment, 0, len(stream.Text(segment))})
		}
	}
	for i := 0; i < len(starts); {
		segment := stream.SegmentAt(starts[i])
		segmentStart, segmentEnd := stream.Bounds(segment)
		reach := r.reach
		if reach == 0 {
			reach = segmentEnd - segmentStart
		}
		from, to := starts[i]-reach, starts[i]+reach
		for i++; i < len(starts) && starts[i] < segmentEnd && starts[i]-reach <= to; i++ {
			to = starts[i] + reach
		}
		near := stream.Skeleton[max(from, segmentStart):min(to, segmentEnd)]
		if slices.ContainsFunc(r.also, func(c choice) bool { return !c.foundIn(near) }) {
			continue
		}
		window := Span{segment, 0, len(stream.Text(segment))}
		if from > segmentStart {
			window.Start, _ = stream.Origin(from, from+1)
		}
		if to < segmentEnd {
			_, window.End = stream.Origin(to-1, to)
		}
		windows = append(windows, window)
	}
	return windows
}

// maxFoldedRange is the widest range of a character class that is made plain too.
const maxFoldedRange = 1024

// makePlain rewrites a regex to match the plain form of what it matched.
func makePlain(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Rune = []rune(text.Plain(string(re.Rune), text.DropInvisible)); len(re.Rune) == 0 {
			re.Op = syntax.OpEmptyMatch
		}
	case syntax.OpCharClass:
		if negated := len(re.Rune) > 0 && re.Rune[len(re.Rune)-1] == utf8.MaxRune; negated {
			break
		}
		for bounds := range slices.Chunk(slices.Clone(re.Rune), 2) {
			for r := bounds[0]; r <= bounds[1] && bounds[1]-bounds[0] < maxFoldedRange; r++ {
				if plain := []rune(text.Plain(string(r), text.DropInvisible)); len(plain) == 1 && plain[0] != r {
					re.Rune = append(re.Rune, plain[0], plain[0])
				}
			}
		}
	}
	for _, sub := range re.Sub {
		makePlain(sub)
	}
}

// longestMatch returns the most characters that re can match, or more than maxReach.
func longestMatch(re *syntax.Regexp) int {
	const unbounded = maxReach + 1
	total := 0
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		if re.Op == syntax.OpRepeat && re.Max >= 0 {
			return min(re.Max*longestMatch(re.Sub[0]), unbounded)
		}
		if sub := re.Sub[0]; sub.Op == syntax.OpCharClass && len(sub.Rune) > 0 && slices.Max(sub.Rune) == ' ' {
			return 1 // The plain form has no two spaces in a row.
		}
		return unbounded
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			total = max(total, longestMatch(sub))
		}
	default:
		for _, sub := range re.Sub {
			total += longestMatch(sub)
		}
	}
	return min(total, unbounded)
}
