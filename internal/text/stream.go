package text

import (
	"encoding/binary"
	"slices"
	"sort"
	"unicode/utf8"
)

// Stream is the skeletons of several texts, end to end, so that a match can cross from
// one into the next. The zero value is empty.
type Stream struct {
	Skeleton []byte
	segments []segment
	marks    []mark
}

type segment struct {
	text  string
	start int
}

// mark says that Skeleton[at:] was made from a segment's text[offset:]. There is one for
// each window, which bounds the cost of finding where a byte of the skeleton came from.
type mark struct{ at, offset int }

// Skeleton returns the skeleton of one text.
func Skeleton(text string) []byte {
	var s Stream
	s.Add(text)
	return s.Skeleton
}

// NewStream returns the stream of the given texts.
func NewStream(texts ...string) *Stream {
	s := new(Stream)
	for _, text := range texts {
		s.Add(text)
	}
	return s
}

// Reset empties the stream and keeps its memory.
func (s *Stream) Reset() {
	clear(s.segments)
	s.Skeleton, s.segments, s.marks = s.Skeleton[:0], s.segments[:0], s.marks[:0]
}

// Add appends a text as the next segment.
func (s *Stream) Add(text string) {
	s.segments = append(s.segments, segment{text, len(s.Skeleton)})
	s.Skeleton = slices.Grow(s.Skeleton, len(text))
	var w window
	var folded [256 + maxFold]byte
	for at := 0; at < len(text); {
		s.marks = append(s.marks, mark{len(s.Skeleton), at})
		w.fill(text[at:])
		n, read := foldWindow(&folded, &w, &asciiLetters, text[at:])
		s.Skeleton, at = append(s.Skeleton, folded[:n]...), at+int(read)
	}
}

// foldWindow writes the skeleton of the start of a text, which is also in w, until either
// is nearly used up. It returns the length of each.
func foldWindow(folded *[256 + maxFold]byte, w *window, ascii *letterTable, text string) (n, read uint8) {
	// put stores always and advances only for a letter: no branch to mispredict.
	put := func(c byte) {
		folded[n] = ascii.letter[c]
		n += ascii.size[c]
	}
	for end := uint8(min(len(text), windowSize)); read < end && n < windowSize; {
		chunk := w.chunkAt(read)
		if chunk&highBits == 0 {
			b := text[read : int(read)+chunkSize]
			put(b[0])
			put(b[1])
			put(b[2])
			put(b[3])
			put(b[4])
			put(b[5])
			put(b[6])
			put(b[7])
			read += chunkSize
			continue
		}
		f, size := wideFold(chunk), wideSize
		if f == nil {
			f, size = foldAt(text, int(read))
		}
		binary.LittleEndian.PutUint64(folded[n:], f.skeleton)
		read, n = read+uint8(size), n+f.size
	}
	return n, read
}

// Len returns the number of segments.
func (s *Stream) Len() int { return len(s.segments) }

// Text returns a segment's text as it was added.
func (s *Stream) Text(segment int) string { return s.segments[segment].text }

// Bounds returns the part of the skeleton that a segment made.
func (s *Stream) Bounds(segment int) (start, end int) {
	if segment+1 < len(s.segments) {
		return s.segments[segment].start, s.segments[segment+1].start
	}
	return s.segments[segment].start, len(s.Skeleton)
}

// SegmentAt returns the segment that made Skeleton[at].
func (s *Stream) SegmentAt(at int) int {
	return sort.Search(len(s.segments), func(i int) bool { return s.segments[i].start > at }) - 1
}

// Origin returns the range of a segment's text that made Skeleton[start:end], which must
// be within that segment and not empty.
func (s *Stream) Origin(start, end int) (from, to int) {
	from, _ = s.character(start)
	_, to = s.character(end - 1)
	return from, to
}

func (s *Stream) character(at int) (from, to int) {
	text := s.Text(s.SegmentAt(at))
	m := s.marks[sort.Search(len(s.marks), func(i int) bool { return s.marks[i].at > at })-1]
	for {
		made, size := asciiLetters.size[text[m.offset]], 1
		if text[m.offset] >= utf8.RuneSelf {
			var f *fold
			f, size = foldAt(text, m.offset)
			made = f.size
		}
		if m.at += int(made); m.at > at {
			return m.offset, m.offset + size
		}
		m.offset += size
	}
}
