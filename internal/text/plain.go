package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Gaps says how the plain form reads invisible characters, which may stand inside a
// word or in place of a space.
type Gaps bool

// The two readings of an invisible character.
const (
	DropInvisible    Gaps = false
	InvisibleAsSpace Gaps = true
)

// Plain returns the plain form of s.
func Plain(s string, gaps Gaps) string {
	var plain strings.Builder
	plain.Grow(len(s))
	walkPlain(s, gaps, func(_, _ int, part string) { plain.WriteString(part) })
	return plain.String()
}

// PlainOrigins rewrites ranges of Plain(s, gaps), which are in order, disjoint and not
// empty, into the ranges of s that made them.
func PlainOrigins(s string, gaps Gaps, ranges [][]int) {
	at, next := 0, 0 // next counts the range ends rewritten so far
	walkPlain(s, gaps, func(from, to int, part string) {
		at += len(part)
		for ; next < 2*len(ranges); next++ {
			edge, isEnd := &ranges[next/2][next%2], next%2 == 1
			switch {
			case isEnd && *edge <= at:
				*edge = to
			case !isEnd && *edge < at:
				*edge = from
			default:
				return
			}
		}
	})
}

func walkPlain(s string, gaps Gaps, emit func(from, to int, part string)) {
	afterSpace := false
	for i := 0; i < len(s); {
		f, size := foldAt(s, i)
		switch {
		case f.class == space || f.class == invisible && gaps == InvisibleAsSpace:
			if !afterSpace {
				emit(i, i+size, " ")
			}
			afterSpace = true
		case f.plain != "":
			emit(i, i+size, f.plain)
			afterSpace = false
		}
		i += size
	}
}

// HasInvisible reports whether the two readings of s can differ.
func HasInvisible(s string) bool {
	for i := 0; i < len(s); {
		f, size := foldAt(s, i)
		if f.class == invisible {
			return true
		}
		i += size
	}
	return false
}

// InsideWord reports whether s[at] lies between two letters of one word.
func InsideWord(s string, at int) bool {
	if at <= 0 || at >= len(s) {
		return false
	}
	if !utf8.RuneStart(s[at]) {
		return true
	}
	_, size := utf8.DecodeLastRuneInString(s[:at])
	before, _ := foldAt(s, at-size)
	after, _ := foldAt(s, at)
	return before.class.spells() && after.class.spells()
}

// maxWordCut is the most of a word that is given up to end a range between words.
const maxWordCut = 12

// WholeWords shrinks s[from:to] by the ends of any words that it cuts through.
func WholeWords(s string, from, to int) (start, end int) {
	isBreak := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }
	if InsideWord(s, from) {
		if i := strings.IndexFunc(s[from:to], isBreak); i >= 0 && i <= maxWordCut {
			from += i
		}
	}
	if InsideWord(s, to) {
		if i := strings.LastIndexFunc(s[from:to], isBreak); i > 0 && to-from-i <= maxWordCut {
			to = from + i
		}
	}
	return from, to
}

func (c class) spells() bool { return c == lower || c == upper || c == digit }

// Visible returns s without the characters that could steer a terminal or hide text
// from its reader. Its skeleton is that of s.
func Visible(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || unicode.IsSpace(r) {
			return r
		}
		return -1
	}, s)
}

// Printable returns the visible form of s, on one line.
func Printable(s string) string { return strings.Join(strings.Fields(Visible(s)), " ") }
