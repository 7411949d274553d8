package guard

import (
	"slices"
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
}

type segment struct {
	Passage
	// view is set if the segment is a decoded part of the passage.
	view *decode.View
}

var (
	sourceOrder = []chat.Source{chat.System, chat.Definition, chat.Assistant, chat.Tool, chat.User}
	readings    = sync.Pool{New: func() any { return new(reading) }}
)

// maxPooled keeps one huge request from holding on to its memory.
const maxPooled = 1 << 20

func read(conversation chat.Conversation, trust Trust) *reading {
	r := readings.Get().(*reading)
	r.conversation = conversation
	passages := trust.Passages(conversation)
	slices.SortStableFunc(passages, func(a, b Passage) int {
		return slices.Index(sourceOrder, a.Source) - slices.Index(sourceOrder, b.Source)
	})
	for _, passage := range passages {
		r.stream.Add(passage.Text)
		r.segments = append(r.segments, segment{Passage: passage})
	}
	for _, passage := range passages {
		for _, view := range decode.Reveal(passage.Text) {
			r.stream.Add(view.Text)
			r.segments = append(r.segments, segment{passage, &view})
		}
	}
	return r
}

func (r *reading) release() {
	if cap(r.stream.Skeleton) > maxPooled {
		return
	}
	r.stream.Reset()
	clear(r.segments)
	r.conversation, r.segments = chat.Conversation{}, r.segments[:0]
	readings.Put(r)
}

// appendSpans appends the request's own text behind a span of the stream.
func (r *reading) appendSpans(spans []chat.Span, span match.Span) []chat.Span {
	s := r.segments[span.Segment]
	if s.view != nil {
		span.Start, span.End = s.view.Start, s.view.End
	}
	return s.appendSpans(spans, r.conversation, span.Start, span.End)
}
