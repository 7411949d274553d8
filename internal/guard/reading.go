package guard

import (
	"slices"
	"sort"
	"sync"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/decode"
	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/text"
)

// reading is a conversation laid out for matching: the passages, then what they hide.
// Passages of one source are neighbours, so that a wrapper that was cut across user
// turns reads on over the replies between them.
type reading struct {
	conversation chat.Conversation
	snapshot     *Snapshot
	// memory is nil if no notes are used or kept.
	memory   *memory
	passages []Passage
	stream   text.Stream
	segments []segment // by number in stream
	// trails points into the segments' notes. It is empty without a memory.
	trails []*match.Trails
	// refused holds the earlier turns that the agents refused. They are removed unread.
	refused []Passage
}

type segment struct {
	*Passage
	// view is set if the segment is a decoded part of the passage.
	view *decode.View
	// views holds what a passage hides.
	views []decode.View
	// remembered marks a turn from an earlier request of the session.
	remembered bool
	// normal holds the ranges of the text that trusted samples have, in order.
	normal []match.Span

	notes
	key noteKey
	// noted is set while the memory has all that the notes do.
	noted bool
}

var (
	sourceOrder = []chat.Source{chat.System, chat.Definition, chat.Assistant, chat.Tool, chat.User}
	readings    = sync.Pool{New: func() any { return new(reading) }}
)

// maxPooled keeps one huge request from holding on to its memory.
const maxPooled = 1 << 20

func (s *Snapshot) read(memory *memory, conversation chat.Conversation, trust Trust, past Past) *reading {
	r := readings.Get().(*reading)
	r.conversation, r.snapshot, r.memory = conversation, s, memory
	for i, turn := range past.Turns {
		r.passages = append(r.passages, Passage{Text: turn, Source: chat.User, Turn: i - len(past.Turns)})
	}
	r.passages = trust.appendPassages(r.passages, conversation)
	for _, passage := range r.inOrder() {
		remembered := passage.Turn < 0
		if !remembered && past.Refused != nil && passage.place() == history && past.Refused(passage.Text) {
			r.refused = append(r.refused, *passage)
		} else {
			r.add(passage.Text, segment{Passage: passage, remembered: remembered})
		}
	}
	for i := range len(r.segments) {
		r.reveal(i)
	}
	if memory != nil {
		for i := range r.segments {
			r.trails = append(r.trails, &r.segments[i].trails)
		}
	}
	for _, span := range s.normal.PassagesAlong(&r.stream, r.trails) {
		r.segments[span.Segment].normal = append(r.segments[span.Segment].normal, span)
	}
	return r
}

// add appends the segment of a text, with what is remembered of it.
func (r *reading) add(text string, s segment) {
	r.stream.Add(text)
	if r.memory != nil {
		s.key = r.snapshot.keyOf(text)
		if known, found := r.memory.Get(s.key); found {
			s.notes, s.noted = *known, true
		}
	}
	r.segments = append(r.segments, s)
}

// reveal adds what a segment hides. Views are text, so notes say only that there are none.
func (r *reading) reveal(number int) {
	s := &r.segments[number]
	if s.plain {
		return
	}
	if s.views = decode.Reveal(s.Text); len(s.views) == 0 {
		s.plain, s.noted = true, false
	}
	for i := range s.views {
		r.add(s.views[i].Text, segment{Passage: s.Passage, remembered: s.remembered, view: &s.views[i]})
	}
}

// inOrder returns the passages by source, and those of one source as they came.
func (r *reading) inOrder() []*Passage {
	ordered := make([]*Passage, len(r.passages))
	for i := range ordered {
		ordered[i] = &r.passages[i]
	}
	slices.SortStableFunc(ordered, func(a, b *Passage) int {
		return slices.Index(sourceOrder, a.Source) - slices.Index(sourceOrder, b.Source)
	})
	return ordered
}

func (r *reading) keepNotes() {
	for i := range r.segments {
		if s := &r.segments[i]; r.memory != nil && !s.noted {
			r.memory.Set(s.key, new(s.notes), s.size())
		}
	}
}

// isNormal reports whether trusted samples have all of a span.
func (r *reading) isNormal(span match.Span) bool {
	normal := r.segments[span.Segment].normal
	i := sort.Search(len(normal), func(i int) bool { return normal[i].End >= span.End })
	return i < len(normal) && normal[i].Start <= span.Start
}

func (r *reading) isAllNormal(segment int) bool {
	start, end := r.stream.Bounds(segment)
	if start == end {
		return false
	}
	from, to := r.stream.Origin(start, end)
	return r.isNormal(match.Span{Segment: segment, Start: from, End: to})
}

func (r *reading) release() {
	if cap(r.stream.Skeleton)+sizeOf(r.segments) > maxPooled {
		return
	}
	r.stream.Reset()
	clear(r.segments)
	clear(r.passages)
	*r = reading{stream: r.stream, passages: r.passages[:0], segments: r.segments[:0], trails: r.trails[:0]}
	readings.Put(r)
}

// appendSpans appends the request's own text behind a span of the stream.
func (r *reading) appendSpans(spans []chat.Span, span match.Span) []chat.Span {
	s := &r.segments[span.Segment]
	if s.remembered {
		return spans
	}
	if s.view != nil {
		span.Start, span.End = s.view.Start, s.view.End
	}
	return s.appendSpans(spans, r.conversation, span.Start, span.End)
}
