package evolve

import (
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/redact"
	"github.com/thymus/thymus/internal/text"
)

// maxSignature bounds the skeleton that one example contributes: half from each end.
const maxSignature = 32 << 10

// excerpt is an example with a mark on each byte of its skeleton that is to be kept.
type excerpt struct {
	*text.Stream
	keep []bool
}

// newExcerpt keeps all of the texts but the markers that redaction left in them, which
// no request will repeat.
func newExcerpt(texts []string) excerpt {
	var markers []string
	for _, marker := range append([]string{redact.Withheld}, redact.Markers...) {
		markers = append(markers, marker, "\x00")
	}
	cutter := strings.NewReplacer(markers...)
	joined := strings.ReplaceAll(strings.Join(texts, "\n"), "\x00", "")
	return excerptOf(strings.Split(cutter.Replace(joined), "\x00"))
}

// excerptOf keeps all of the pieces. No fragment runs from one into the next.
func excerptOf(pieces []string) excerpt {
	stream := text.NewStream(pieces...)
	return excerpt{stream, slices.Repeat([]bool{true}, len(stream.Skeleton))}
}

// limit drops the middle of what is kept beyond maxSignature, and reports whether it did.
func (e excerpt) limit() bool {
	total, seen := e.size(), 0
	for i, kept := range e.keep {
		if kept {
			e.keep[i] = seen < maxSignature/2 || seen >= total-maxSignature/2
			seen++
		}
	}
	return total > maxSignature
}

func (e excerpt) size() int {
	size := 0
	for _, kept := range e.keep {
		if kept {
			size++
		}
	}
	return size
}

// fragments returns the kept stretches of at least minSize, each on one line.
func (e excerpt) fragments(minSize int) []string {
	var fragments []string
	for segment := range e.Len() {
		segmentStart, segmentEnd := e.Bounds(segment)
		for start := segmentStart; start < segmentEnd; start++ {
			end := start
			for end < segmentEnd && e.keep[end] {
				end++
			}
			if end-start >= minSize {
				fragments = append(fragments, fragment(e.Stream, start, end))
			}
			start = end
		}
	}
	return fragments
}

// fragment returns, on one line, the text that made Skeleton[start:end] of one segment.
func fragment(stream *text.Stream, start, end int) string {
	segment := stream.SegmentAt(start)
	segmentStart, segmentEnd := stream.Bounds(segment)
	from, to := stream.Origin(start, end)
	if start == segmentStart {
		from = 0
	}
	if end == segmentEnd {
		to = len(stream.Text(segment))
	}
	from, to = text.WholeWords(stream.Text(segment), from, to)
	return text.Printable(stream.Text(segment)[from:to])
}
