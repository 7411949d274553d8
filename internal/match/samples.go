package match

import (
	"maps"
	"slices"

	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// Samples finds the passages that an input shares with texts known to be normal. Like an
// Index, it is added to only in a Clone. The zero value is empty.
type Samples struct {
	corpus Corpus
	all    []rule.Sample // by number in corpus
	has    map[string]bool
	// shared is set while corpus and has are still another's.
	shared bool
}

// Clone returns a copy that can be added to. It costs nothing until then.
func (s *Samples) Clone() *Samples { return &Samples{s.corpus, slices.Clip(s.all), s.has, true} }

// All returns the samples, oldest first.
func (s *Samples) All() []rule.Sample { return s.all }

// Add reports whether the sample is new.
func (s *Samples) Add(sample rule.Sample) bool {
	if s.has[sample.ID] {
		return false
	}
	if s.shared {
		s.corpus, s.has, s.shared = s.corpus.clone(), maps.Clone(s.has), false
	}
	if s.has == nil {
		s.has = map[string]bool{}
	}
	skeleton := text.Skeleton(sample.Text)
	// A passage that the sample repeats needs one seed.
	s.corpus.Add(skeleton, new(workshop).firsts(text.Anchors(skeleton)))
	s.has[sample.ID], s.all = true, append(s.all, sample)
	return true
}

// Runs returns what a skeleton shares with each sample, by its index in All.
func (s *Samples) Runs(skeleton []byte) map[int][]Run { return s.corpus.Runs(skeleton) }

// minPassage is long enough that a sample does not excuse a stock phrase elsewhere.
const minPassage = 48

// Passages returns, in order, the spans that are a long passage of a sample, or a whole
// sample that is a whole segment.
func (s *Samples) Passages(stream *text.Stream) []Span { return s.PassagesAlong(stream, nil) }

// PassagesAlong is Passages, given the trails of each segment or none.
func (s *Samples) PassagesAlong(stream *text.Stream, trails []*Trails) []Span {
	var runs []Run
	for number, found := range s.corpus.runs(along(stream, trails, (*Trails).ofSamples), text.GramSize) {
		for _, run := range found {
			start, end := stream.Bounds(stream.SegmentAt(run.End - 1))
			if run.Len() >= minPassage || run.Len() == len(s.corpus.known[number]) && run.Start == start && run.End == end {
				runs = append(runs, run)
			}
		}
	}
	slices.SortFunc(runs, func(a, b Run) int { return a.Start - b.Start })
	var spans []Span
	for i := 0; i < len(runs); {
		start, end := runs[i].Start, runs[i].End
		for i++; i < len(runs) && runs[i].Start <= end; i++ {
			end = max(end, runs[i].End)
		}
		spans = appendSpans(spans, stream, start, end)
	}
	return spans
}

// Without returns a text with the given spans of it made blank, so that offsets hold.
func Without(s string, spans []Span) string {
	if len(spans) == 0 {
		return s
	}
	blanked := []byte(s)
	for _, span := range spans {
		for i := span.Start; i < span.End; i++ {
			blanked[i] = ' '
		}
	}
	return string(blanked)
}
