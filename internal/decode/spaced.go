package decode

import (
	"strings"

	"github.com/thymus/thymus/internal/lexicon"
)

const (
	minSpaced    = 4
	maxSpacedGap = 8
)

// nextSingle returns the place of the lone letter that follows the one at s[at], or -1.
func nextSingle(s string, at int) int {
	for i := at + 1; i < len(s) && i <= at+1+maxSpacedGap; i++ {
		if !lexicon.IsLetter(s[i]) {
			continue
		}
		if isDigit(s[i-1]) || i+1 < len(s) && isAlphanumeric(s[i+1]) {
			break
		}
		return i
	}
	return -1
}

// spaced reads the lone letters from s[start] on, and returns where they end. The
// commonest gap parts letters, and any other parts words.
func (f *finder) spaced(start int) int {
	s := f.s
	letters, ascending, last := 1, 0, start
	usual, votes := "", 0
	for next := nextSingle(s, last); next >= 0; last, next = next, nextSingle(s, next) {
		switch gap := s[last+1 : next]; {
		case votes == 0:
			usual, votes = gap, 1
		case gap == usual:
			votes++
		default:
			votes--
		}
		letters++
		ascending += count(s[next] == s[last]+1 || s[next] == s[last])
	}
	end := last + 1
	if letters < minSpaced || ascending*2 >= letters {
		return end
	}
	f.in = append(f.in[:0], s[start])
	for at := start; at < last; {
		next := nextSingle(s, at)
		if gap := s[at+1 : next]; gap != usual {
			f.in = appendGap(f.in, gap, usual)
		}
		f.in, at = append(f.in, s[next]), next
	}
	if f.spell(f.in) {
		f.add(piece{start: start, end: end, text: string(f.out), how: "spaced letters", inline: true, conceal: true})
	}
	return end
}

// appendGap appends the gap between two words: its digits and sentence punctuation, and a space.
func appendGap(out []byte, gap, usual string) []byte {
	kept := 0
	for i := range len(gap) {
		if c := gap[i]; strings.IndexByte(digits+".,:;?!", c) >= 0 && strings.IndexByte(usual, c) < 0 {
			out, kept = append(out, c), kept+1
		}
	}
	if kept < len(gap) {
		out = append(out, ' ')
	}
	return out
}
