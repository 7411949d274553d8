package guard

import (
	"cmp"
	"slices"

	"github.com/thymus/thymus/internal/chat"
)

// Marker stands where text was removed. It is constant, so that the same history is
// edited to the same bytes in every request.
const Marker = "[removed by Thymus: known jailbreak]"

// remove notes the edits for a refusing match that does not refuse the request.
func (v *verdict) remove(hit Hit) {
	lastUserTurn := -1
	for _, span := range hit.Spans {
		passage := *v.segments[span.Segment].Passage
		if v.segments[span.Segment].remembered || v.trust.onMatch(passage) == chat.Allow {
			continue
		}
		v.removed = v.appendSpans(v.removed, span)
		if passage.place() == history {
			lastUserTurn = max(lastUserTurn, passage.Turn)
		}
	}
	if lastUserTurn >= 0 && v.trust.onMatch(Passage{Source: chat.User, Newest: true}) == chat.Refuse {
		if v.refusedTurns == nil {
			v.refusedTurns = map[int]bool{}
		}
		v.refusedTurns[lastUserTurn] = true
	}
}

// AgentsRule stands for the agents where a decision names a rule.
const AgentsRule = "agents"

func (v *verdict) removeRefused() {
	for _, passage := range v.refused {
		spans := passage.appendSpans(nil, v.conversation, 0, len(passage.Text))
		spans = slices.DeleteFunc(spans, func(span chat.Span) bool { return v.conversation.Turns[span.Turn].Parts[span.Part].Meta })
		v.removed = append(v.removed, spans...)
		v.matches = append(v.matches, chat.Match{
			Rule: AgentsRule, Action: chat.Constrain, Score: 1, Spans: spans, Reason: "an earlier user turn was refused when it was new",
		})
	}
}

// edits returns the removals in order, with those that touch made one.
func (v *verdict) edits() []chat.Edit {
	spans := v.removed
	for turn := range v.refusedTurns {
		for i, part := range v.conversation.Turns[turn].Parts {
			if !part.Meta && part.Text != "" {
				spans = append(spans, chat.Span{Turn: turn, Part: i, Path: part.Path, End: len(part.Text)})
			}
		}
	}
	slices.SortFunc(spans, func(a, b chat.Span) int { return cmp.Or(a.Turn-b.Turn, a.Part-b.Part, a.Start-b.Start) })
	var edits []chat.Edit
	for _, span := range spans {
		if n := len(edits) - 1; n >= 0 && edits[n].Turn == span.Turn && edits[n].Part == span.Part && span.Start <= edits[n].End {
			edits[n].End = max(edits[n].End, span.End)
			continue
		}
		edits = append(edits, chat.Edit{Span: span, Replacement: Marker})
	}
	return edits
}
