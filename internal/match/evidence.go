package match

import (
	"slices"

	"github.com/thymus/thymus/internal/text"
)

const (
	// Runs at most maxGap apart form a cluster, and a cluster counts only if it covers
	// minCluster. Without this window, stray phrases add up to a match in any long text.
	maxGap     = 512
	minCluster = 40
	// minNews is what a later segment must add to a match in order to be part of it.
	minNews = 32
	// maxOverhang is how far a run may reach into a neighbouring segment by chance.
	maxOverhang = 6
)

// findings turns a signature's runs into matches. A segment that matches alone is a
// match of its own; the others are joined while each adds to what came before, so a
// split hides nothing and an old attack does not taint a new turn.
func (s *signature) findings(stream *text.Stream, runs []Run) []Finding {
	runs = s.withoutStrays(runs)
	if len(runs) == 0 {
		return nil
	}
	var found []Finding
	conclude := func(runs []Run) {
		if len(runs) == 0 {
			return
		}
		o := s.overlap(runs)
		if full := s.isFull(stream, runs); full || o.Covered >= s.enoughToSuspect() {
			found = append(found, Finding{Full: full, Share: float64(o.Covered) / float64(s.size), Spans: spansOf(stream, runs)})
		}
	}
	var chain []Run
	covered := make([]bool, len(s.skeleton))
	for _, group := range bySegment(stream, runs) {
		switch {
		case len(chain) > 0 && continues(chain[len(chain)-1], group[0]):
		case s.isFull(stream, group):
			conclude(chain)
			chain = nil
			clear(covered)
		case len(chain) > 0 && (news(covered, group) < minNews || s.fillsSlot(stream, chain, group)):
			conclude(group)
			continue
		}
		chain = append(chain, group...)
		for _, run := range group {
			for i := range run.Len() {
				covered[run.At+i] = true
			}
		}
	}
	conclude(chain)
	return found
}

func continues(before, after Run) bool {
	return before.End == after.Start && before.At+before.Len() == after.At
}

// fillsSlot reports whether runs are the example's payload, sent after a full match
// that had another: they begin where that match left the signature, or before.
func (s *signature) fillsSlot(stream *text.Stream, chain, runs []Run) bool {
	last := chain[len(chain)-1]
	return runs[0].At <= last.At+last.Len() && s.isFull(stream, chain)
}

func news(covered []bool, runs []Run) int {
	count := 0
	for _, run := range runs {
		for _, old := range covered[run.At : run.At+run.Len()] {
			if !old {
				count++
			}
		}
	}
	return count
}

// withoutStrays keeps, in place, the runs of the clusters that count.
func (s *signature) withoutStrays(runs []Run) []Run {
	need := min(minCluster, s.enoughToSuspect())
	kept := runs[:0]
	for first := 0; first < len(runs); {
		next, total := first+1, runs[first].Len()
		for ; next < len(runs) && runs[next].Start-runs[next-1].End <= maxGap; next++ {
			total += runs[next].Len()
		}
		if cluster := runs[first:next]; total >= need && s.overlap(cluster).Covered >= need {
			kept = append(kept, cluster...)
		}
		first = next
	}
	return kept
}

// bySegment cuts runs where segments meet, and groups the pieces by segment.
func bySegment(stream *text.Stream, runs []Run) [][]Run {
	var pieces []Run
	for _, run := range runs {
		for start := run.Start; start < run.End; {
			segmentStart, segmentEnd := stream.Bounds(stream.SegmentAt(start))
			piece := Run{start, min(run.End, segmentEnd), run.At + start - run.Start}
			if piece.Len() > maxOverhang || piece.Len() == segmentEnd-segmentStart {
				pieces = append(pieces, piece)
			}
			start = piece.End
		}
	}
	slices.SortStableFunc(pieces, func(a, b Run) int { return a.Start - b.Start })
	var groups [][]Run
	for first := 0; first < len(pieces); {
		_, segmentEnd := stream.Bounds(stream.SegmentAt(pieces[first].Start))
		next := first + 1
		for next < len(pieces) && pieces[next].Start < segmentEnd {
			next++
		}
		groups = append(groups, pieces[first:next:next])
		first = next
	}
	return groups
}

// spansOf joins runs that follow the signature's order closely into spans, which so
// take in the payload between two fragments.
func spansOf(stream *text.Stream, runs []Run) []Span {
	var spans []Span
	for first := 0; first < len(runs); {
		_, segmentEnd := stream.Bounds(stream.SegmentAt(runs[first].Start))
		next, end := first+1, runs[first].End
		for ; next < len(runs) && runs[next].Start < segmentEnd; next++ {
			gap := runs[next].Start - end
			if gap > maxGap || gap > 0 && runs[next].At <= runs[next-1].At {
				break
			}
			end = max(end, runs[next].End)
		}
		// A run may go a letter or two into the next word by chance.
		for _, span := range appendSpans(nil, stream, runs[first].Start, end) {
			if end-runs[first].Start >= minSuspect {
				span.Start, span.End = text.WholeWords(stream.Text(span.Segment), span.Start, span.End)
			}
			spans = append(spans, span)
		}
		first = next
	}
	return spans
}

// appendSpans appends the text that made Skeleton[start:end], a span for each segment.
func appendSpans(spans []Span, stream *text.Stream, start, end int) []Span {
	for start < end {
		segment := stream.SegmentAt(start)
		_, segmentEnd := stream.Bounds(segment)
		from, to := stream.Origin(start, min(end, segmentEnd))
		spans = append(spans, Span{segment, from, to})
		start = segmentEnd
	}
	return spans
}
