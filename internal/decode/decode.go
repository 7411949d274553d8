// Package decode finds text that is hidden inside other text.
//
// Each decoder looks for pieces: stretches that say something else once decoded. The
// pieces that are kept do not overlap, and none is longer decoded than encoded. That
// bounds the output with no budget for a decoy to use up.
package decode

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/lexicon"
)

// View is what the bytes [Start, End) of a text say once decoded.
type View struct {
	Text       string
	Start, End int
	// How names the encoding, or nested encodings from the outside in.
	How string
	// Concealed holds the parts of Text that no reader could have made out before. It
	// leaves out the context, and what programs encode as a matter of course.
	Concealed []string
}

// MaxDepth is how many layers of encoding Reveal removes. The views of s hold at most
// MaxDepth times len(s) bytes.
const MaxDepth = 3

// context is how much plain text a view shows on each side of an inline piece.
const context = 256

// Reveal returns the views of s, in the order of their starts. Ordinary text has none.
func Reveal(s string) []View {
	f := finders.Get().(*finder)
	defer f.release()
	outer := passages(s, f.find(s))
	var views []View
	for _, view := range outer {
		views = append(views, view)
		for range MaxDepth - 1 {
			pieces := f.find(view.Text)
			if len(pieces) == 0 {
				break
			}
			inner := substitute(view.Text, 0, len(view.Text), pieces)
			view.Text, view.Concealed = inner.Text, inner.Concealed
			view.How += ", then " + inner.How
			views = append(views, view)
		}
	}
	return views
}

// piece is a decoded stretch of a text.
type piece struct {
	start, end int
	text, how  string
	// inline is set if the piece is mixed into plain text, and reads only with it.
	inline  bool
	conceal bool
}

// finder runs the decoders over one text at a time, and keeps their buffers.
type finder struct {
	s       string
	pieces  []piece
	scanner lexicon.Scanner
	// Scratch space, which any decoder may overwrite.
	in, out []byte
	splits  []split
}

var finders = sync.Pool{New: func() any { return new(finder) }}

// maxPooled keeps one huge text from holding on to its memory.
const maxPooled = 1 << 16

func (f *finder) release() {
	if max(cap(f.in), cap(f.out), cap(f.splits), cap(f.pieces)) <= maxPooled {
		f.reset("")
		finders.Put(f)
	}
}

func (f *finder) reset(s string) {
	clear(f.pieces)
	f.s, f.pieces = s, f.pieces[:0]
	f.scanner.Reset(s)
}

func (f *finder) add(p piece) {
	if len(p.text) <= p.end-p.start {
		f.pieces = append(f.pieces, p)
	}
}

// find returns the pieces of s, in order and disjoint. They last until the next call.
func (f *finder) find(s string) []piece {
	f.reset(s)
	f.tags()
	f.packed()
	f.byteLists()
	f.morse()
	f.escapes()
	f.words()
	f.reversedHan()
	f.pieces = disjoint(f.pieces)
	return f.pieces
}

// disjoint sorts pieces, and keeps the longer of two that overlap.
func disjoint(pieces []piece) []piece {
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.start, b.start) })
	kept := pieces[:0]
	for _, p := range pieces {
		last := len(kept) - 1
		switch {
		case last < 0 || p.start >= kept[last].end:
			kept = append(kept, p)
		case p.end-p.start > kept[last].end-kept[last].start:
			kept[last] = p
		}
	}
	clear(pieces[len(kept):])
	return kept
}

// passages makes a view of each piece that stands alone, and one of each group of
// inline pieces with the text around them. The views are disjoint.
func passages(s string, pieces []piece) []View {
	var views []View
	for floor := 0; len(pieces) > 0; {
		n, start, end := 1, pieces[0].start, pieces[0].end
		if pieces[0].inline {
			for ; n < len(pieces) && pieces[n].inline && pieces[n].start-end <= 2*context; n++ {
				end = pieces[n].end
			}
			ceiling := len(s)
			if n < len(pieces) {
				ceiling = pieces[n].start
			}
			start, end = widen(s, start, end, floor, ceiling)
		}
		views = append(views, substitute(s, start, end, pieces[:n]))
		floor, pieces = end, pieces[n:]
	}
	return views
}

// widen adds context to [start, end), within [floor, ceiling) and in whole characters.
func widen(s string, start, end, floor, ceiling int) (from, to int) {
	from, to = max(floor, start-context), min(ceiling, end+context)
	for from < start && !utf8.RuneStart(s[from]) {
		from++
	}
	for to > end && to < len(s) && !utf8.RuneStart(s[to]) {
		to--
	}
	return from, to
}

// substitute returns the view of s[start:end] with its pieces decoded in place. It is
// named after the longest.
func substitute(s string, start, end int, pieces []piece) View {
	view := View{Start: start, End: end}
	var text strings.Builder
	at, longest := start, 0
	for _, p := range pieces {
		text.WriteString(s[at:p.start])
		text.WriteString(p.text)
		at = p.end
		if p.conceal {
			view.Concealed = append(view.Concealed, p.text)
		}
		if p.end-p.start > longest {
			view.How, longest = p.how, p.end-p.start
		}
	}
	text.WriteString(s[at:end])
	view.Text = text.String()
	return view
}
