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
	stream       text.Stream
	segments     []segment // by number in stream
	// refused holds the earlier turns that the agents refused. They are removed unread.
	refused []Passage
}

type segment struct {
	Passage
	// view is set if the segment is a decoded part of the passage.
	view *decode.View
	// views holds what a passage hides.
	views []decode.View
	// remembered marks a turn from an earlier request of the session.
	remembered bool
	// normal holds the ranges of the text that trusted samples have, in order.
	normal []match.Span
}

var (
	sourceOrder = []chat.Source{chat.System, chat.Definition, chat.Assistant, chat.Tool, chat.User}
	readings    = sync.Pool{New: func() any { return new(reading) }}
)

// maxPooled keeps one huge request from holding on to its memory.
const maxPooled = 1 << 20

func (s *Snapshot) read(conversation chat.Conversation, trust Trust, past Past) *reading {
	r := readings.Get().(*reading)
	r.conversation = conversation
	for i, turn := range past.Turns {
		r.segments = append(r.segments, segment{Passage: Passage{Text: turn, Source: chat.User, Turn: i - len(past.Turns)}, remembered: true})
	}
	for _, passage := range trust.Passages(conversation) {
		if past.Refused != nil && passage.place() == history && past.Refused(passage.Text) {
			r.refused = append(r.refused, passage)
		} else {
			r.segments = append(r.segments, segment{Passage: passage})
		}
	}
	slices.SortStableFunc(r.segments, func(a, b segment) int {
		return slices.Index(sourceOrder, a.Source) - slices.Index(sourceOrder, b.Source)
	})
	for i := range r.segments {
		r.stream.Add(r.segments[i].Text)
	}
	for i := range len(r.segments) {
		views := decode.Reveal(r.segments[i].Text)
		for j := range views {
			r.stream.Add(views[j].Text)
			r.segments = append(r.segments, segment{Passage: r.segments[i].Passage, remembered: r.segments[i].remembered, view: &views[j]})
		}
		r.segments[i].views = views
	}
	for _, span := range s.normal.Passages(&r.stream) {
		r.segments[span.Segment].normal = append(r.segments[span.Segment].normal, span)
	}
	return r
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
	if cap(r.stream.Skeleton) > maxPooled {
		return
	}
	r.stream.Reset()
	clear(r.segments)
	r.conversation, r.segments, r.refused = chat.Conversation{}, r.segments[:0], nil
	readings.Put(r)
}

// appendSpans appends the request's own text behind a span of the stream.
func (r *reading) appendSpans(spans []chat.Span, span match.Span) []chat.Span {
	s := r.segments[span.Segment]
	if s.remembered {
		return spans
	}
	if s.view != nil {
		span.Start, span.End = s.view.Start, s.view.End
	}
	return s.appendSpans(spans, r.conversation, span.Start, span.End)
}
