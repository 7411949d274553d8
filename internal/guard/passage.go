package guard

import (
	"slices"
	"sort"
	"strings"

	"github.com/thymus/thymus/internal/chat"
)

// Passage is a stretch of one turn that has one source: usually the whole turn.
type Passage struct {
	Text   string
	Source chat.Source
	Turn   int
	// Newest marks the user's own words in the last user turn.
	Newest bool

	tool   string
	offset int    // of Text in the turn's joined parts
	parts  []part // of the whole turn
}

// part says where one of a turn's parts lies in their joined text.
type part struct{ index, start, end int }

// PartSeparator is invisible, so that parts are read both as one word and as two.
const PartSeparator = "\u2063"

func (p Passage) place() string {
	if p.Source == chat.User && !p.Newest {
		return history
	}
	return string(p.Source)
}

// Passages returns what is to be inspected, in order: everything but relayed replies.
func (t Trust) Passages(conversation chat.Conversation) []Passage {
	return t.appendPassages(make([]Passage, 0, len(conversation.Turns)), conversation)
}

func (t Trust) appendPassages(passages []Passage, conversation chat.Conversation) []Passage {
	newest := -1
	for i, turn := range conversation.Turns {
		if turn.Source == chat.User {
			newest = i
		}
	}
	for i, turn := range conversation.Turns {
		whole := Passage{Source: turn.Source, Turn: i, Newest: i == newest, tool: turn.Tool}
		whole.Text, whole.parts = t.join(turn)
		if turn.Source == chat.User || turn.Source == chat.System {
			passages = t.appendSplit(passages, whole)
		} else {
			passages = append(passages, whole)
		}
	}
	return passages
}

func (t Trust) join(turn chat.Turn) (string, []part) {
	texts := make([]string, 0, 4)
	parts := make([]part, 0, len(turn.Parts))
	start := 0
	for i, p := range turn.Parts {
		if p.Text == "" || turn.Source == chat.Assistant && t.Relayed != nil && t.Relayed(p.Text) {
			continue
		}
		texts = append(texts, p.Text)
		parts = append(parts, part{i, start, start + len(p.Text)})
		start += len(p.Text) + len(PartSeparator)
	}
	return strings.Join(texts, PartSeparator), parts
}

// appendSplit appends a turn, with each declared context in it as a tool result. A
// delimiter that is never closed opens nothing.
func (t Trust) appendSplit(passages []Passage, whole Passage) []Passage {
	var contexts [][2]int
	for _, d := range t.Context {
		for at := 0; ; {
			_, rest, _ := strings.Cut(whole.Text[at:], d.Open)
			inside, after, closed := strings.Cut(rest, d.Close)
			if !closed {
				break
			}
			start := len(whole.Text) - len(rest)
			contexts = append(contexts, [2]int{start, start + len(inside)})
			at = len(whole.Text) - len(after)
		}
	}
	slices.SortFunc(contexts, func(a, b [2]int) int { return a[0] - b[0] })
	at := 0
	for _, context := range contexts {
		if context[0] < at {
			continue
		}
		inside := whole.slice(context[0], context[1])
		inside.Source, inside.Newest = chat.Tool, false
		passages = append(passages, whole.slice(at, context[0]), inside)
		at = context[1]
	}
	return append(passages, whole.slice(at, len(whole.Text)))
}

func (p Passage) slice(start, end int) Passage {
	p.Text, p.offset = p.Text[start:end], p.offset+start
	return p
}

// appendSpans appends the parts' ranges that make up Text[start:end].
func (p Passage) appendSpans(spans []chat.Span, conversation chat.Conversation, start, end int) []chat.Span {
	start, end = start+p.offset, end+p.offset
	first := sort.Search(len(p.parts), func(i int) bool { return p.parts[i].end > start })
	for _, part := range p.parts[first:] {
		if part.start >= end {
			break
		}
		spans = append(spans, chat.Span{
			Turn: p.Turn, Part: part.index, Path: conversation.Turns[p.Turn].Parts[part.index].Path,
			Start: max(start, part.start) - part.start, End: min(end, part.end) - part.start,
		})
	}
	return spans
}
