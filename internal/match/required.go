package match

import (
	"bytes"
	"regexp/syntax"
	"slices"

	"github.com/thymus/thymus/internal/text"
)

// choice is a set of skeletons, of which a match holds at least one.
type choice [][]byte

// maxChoice bounds the spellings that a part of a regex is expanded into.
const maxChoice = 64

func (c choice) shortest() int {
	return len(slices.MinFunc(c, func(a, b []byte) int { return len(a) - len(b) }))
}

func (c choice) foundIn(skeleton []byte) bool {
	return slices.ContainsFunc(c, func(literal []byte) bool { return bytes.Contains(skeleton, literal) })
}

// requiredChoices returns what every match of re holds, the most selective first.
func requiredChoices(re *syntax.Regexp) []choice {
	var required []choice
	if all := spellings(re); all != nil {
		required = []choice{all}
	} else {
		required = requiredWithin(re)
	}
	required = slices.DeleteFunc(required, func(c choice) bool { return len(c) == 0 || c.shortest() == 0 })
	slices.SortStableFunc(required, func(a, b choice) int { return b.shortest() - a.shortest() })
	return required
}

func requiredWithin(re *syntax.Regexp) []choice {
	var required []choice
	switch re.Op {
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if re.Op != syntax.OpRepeat || re.Min > 0 {
			return requiredChoices(re.Sub[0])
		}
	case syntax.OpAlternate:
		var union choice
		for _, sub := range re.Sub {
			branch := requiredChoices(sub)
			if len(branch) == 0 {
				return nil
			}
			union = append(union, branch[0]...)
		}
		return []choice{union}
	case syntax.OpConcat:
		joined := choice{nil}
		for _, sub := range re.Sub {
			next := spellings(sub)
			if longer := product(joined, next); longer != nil {
				joined = longer
				continue
			}
			required, joined = append(required, joined), next
			if next == nil {
				required, joined = append(required, requiredChoices(sub)...), choice{nil}
			}
		}
		required = append(required, joined)
	}
	return required
}

// spellings returns every skeleton that a match of re can have, or nil if there are many.
func spellings(re *syntax.Regexp) choice {
	all := choice{nil}
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return nil
	case syntax.OpLiteral:
		return choice{text.Skeleton(string(re.Rune))}
	case syntax.OpCharClass:
		all = nil
		for bounds := range slices.Chunk(re.Rune, 2) {
			if bounds[1]-bounds[0] > 8 {
				return nil
			}
			for r := bounds[0]; r <= bounds[1]; r++ {
				all = append(all, text.Skeleton(string(r)))
			}
		}
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			all = product(all, spellings(sub))
		}
	case syntax.OpAlternate, syntax.OpQuest:
		if re.Op == syntax.OpAlternate {
			all = nil
		}
		for _, sub := range re.Sub {
			branch := spellings(sub)
			if branch == nil {
				return nil
			}
			all = append(all, branch...)
		}
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		if once := spellings(re.Sub[0]); len(once) != 1 || len(once[0]) > 0 {
			return nil // Only what has no letters can repeat and spell the same.
		}
	}
	slices.SortFunc(all, bytes.Compare)
	if all = slices.CompactFunc(all, bytes.Equal); len(all) > maxChoice {
		return nil
	}
	return all
}

// product returns each of a followed by each of b, or nil if there are too many.
func product(a, b choice) choice {
	if len(a)*len(b) > maxChoice {
		return nil
	}
	var all choice
	for _, first := range a {
		for _, second := range b {
			all = append(all, slices.Concat(first, second))
		}
	}
	return all
}
