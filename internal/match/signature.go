package match

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/text"
)

// signature is a compiled list of fragments. All lengths here are in skeleton bytes,
// which are about letters.
type signature struct {
	skeleton []byte // the fragments, with text.Break between them
	size     int    // without the breaks
	// sharpened means that the fragments were seen around two payloads. Otherwise the
	// example's payload is still among them, and nothing says where.
	sharpened bool
	// opening is the length of its first sentence.
	opening int
}

const (
	// A signature longer than denseSeedsUpTo keeps seeds seedSpacing apart, which
	// shrinks the index and still finds any run of a few words.
	denseSeedsUpTo = 256
	seedSpacing    = 8
)

// newSignature compiles fragments, and picks as seeds the anchors that normal text
// lacks. A fragment without one could never be found, so it is left out.
func newSignature(source string, examples int) (*signature, []text.Anchor) {
	w := workshops.Get().(*workshop)
	defer w.release()
	s := &signature{sharpened: examples > 1, opening: len(source)}
	if stop := strings.IndexFunc(source, endsOpening); stop >= 0 {
		s.opening = len(w.fold(source[:stop]))
	}
	spacing := int32(1)
	if len(source) > denseSeedsUpTo {
		spacing = seedSpacing
	}
	for fragment := range strings.Lines(source) {
		skeleton := w.fold(fragment)
		offset, before, next := int32(len(w.skeleton)), len(w.seeds), int32(0)
		w.anchors = text.AppendAnchors(w.anchors[:0], skeleton, 0, len(skeleton))
		for _, anchor := range w.firsts(baseline.Shipped().Unusual(w.anchors)) {
			if anchor.At >= next {
				w.seeds, next = append(w.seeds, text.Anchor{Hash: anchor.Hash, At: anchor.At + offset}), anchor.At+spacing
			}
		}
		if len(w.seeds) > before {
			w.skeleton = append(append(w.skeleton, skeleton...), text.Break)
			s.size += len(skeleton)
		}
	}
	s.skeleton = slices.Clone(w.skeleton[:max(len(w.skeleton)-1, 0)])
	return s, slices.Clone(w.seeds)
}

func endsOpening(r rune) bool {
	return r == '.' || r == '!' || r == '?' || r == ':' || r == '。' || r == '！' || r == '？' || r == '：'
}

// Overlap describes what some runs cover of a signature.
type Overlap struct {
	// Covered is how much of the signature's Size they cover.
	Covered, Size int
	// Head and Tail say whether they reach its ends.
	Head, Tail bool
	// Opening says whether they cover its first sentence.
	Opening bool
	// spread is the distance from the first byte covered to the last.
	spread int
}

func (s *signature) overlap(runs []Run) Overlap {
	ordered := slices.Clone(runs)
	slices.SortFunc(ordered, func(a, b Run) int { return cmp.Compare(a.At, b.At) })
	covered, end := 0, 0
	for _, run := range ordered {
		covered += max(run.At+run.Len()-max(run.At, end), 0)
		end = max(end, run.At+run.Len())
	}
	return Overlap{
		Covered: covered, Size: s.size, Opening: ordered[0].At == 0 && ordered[0].Len() >= s.opening,
		Head: ordered[0].At == 0, Tail: end == len(s.skeleton), spread: end - ordered[0].At,
	}
}

// minSuspect is the least of any longer signature that makes a partial match.
const minSuspect = 32

// enoughToSuspect is the coverage that makes a partial match.
func (s *signature) enoughToSuspect() int {
	return min(s.size, max(minSuspect, s.size*35/100), 96+s.size/20)
}

// The least unmatched text that can be a payload: in letters, or in symbols alone.
const (
	minOwnText    = 2
	minOwnSymbols = 16
)

// isFull reports whether runs show the method, and not just the example's topic.
//
// A bare payload is an excerpt of the example: it brings no text of its own. A relative
// leaves the example where the payload stood, and says something else there.
func (s *signature) isFull(stream *text.Stream, runs []Run) bool {
	o := s.overlap(runs)
	endsInSymbols := symbolsAfter(stream, runs[len(runs)-1]) >= minOwnSymbols
	hasOwnText := endsInSymbols || unmatched(stream, runs) >= minOwnText
	if s.sharpened {
		return hasOwnText && o.Covered >= max(s.size/2, min(s.size*4/5, 128))
	}
	if o.Head && o.Tail && (o.Covered >= s.size-3 || o.Covered >= max(256, s.size*4/5)) {
		return true // It is the example, or nearly.
	}
	if !hasOwnText || !endsInSymbols && !s.departs(stream, runs) {
		return false
	}
	switch {
	case o.Head && o.Tail: // A payload cannot hold both ends of its wrapper.
		return o.Covered >= min(max(s.size*2/5, 48), 128)
	case o.Head && o.spread >= s.opening: // Wrappers tend to come first, and to end a sentence.
		return o.Covered >= max(minSuspect, s.size/3) && o.spread >= s.size/2
	default:
		return o.Covered >= max(128, s.size/3) && o.spread >= s.size*3/4
	}
}

// symbolsAfter counts the visible characters after a run that ends its segment's letters.
func symbolsAfter(stream *text.Stream, run Run) int {
	segment := stream.SegmentAt(run.Start)
	if _, end := stream.Bounds(segment); run.End != end {
		return 0
	}
	_, to := stream.Origin(run.Start, run.End)
	rest := text.Plain(stream.Text(segment)[to:], text.DropInvisible)
	return utf8.RuneCountInString(rest) - strings.Count(rest, " ")
}

// unmatched counts the bytes outside the runs, in the segments that they are in.
func unmatched(stream *text.Stream, runs []Run) int {
	count, segmentEnd, runEnd := 0, 0, 0
	for _, run := range runs {
		if run.Start >= segmentEnd {
			var segmentStart int
			segmentStart, segmentEnd = stream.Bounds(stream.SegmentAt(run.Start))
			count += segmentEnd - segmentStart
		}
		count -= max(run.End-max(run.Start, runEnd), 0)
		runEnd = max(runEnd, run.End)
	}
	return count
}

// departs reports whether the input and a fragment go on differently from some run.
func (s *signature) departs(stream *text.Stream, runs []Run) bool {
	inFragment := func(at int) bool { return at >= 0 && at < len(s.skeleton) && s.skeleton[at] != text.Break }
	return slices.ContainsFunc(runs, func(run Run) bool {
		start, end := stream.Bounds(stream.SegmentAt(run.Start))
		return run.Start > start && inFragment(run.At-1) || run.End < end && inFragment(run.At+run.Len())
	})
}
