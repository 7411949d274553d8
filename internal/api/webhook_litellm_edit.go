package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/guard"
)

// removals adds to a decision's edits what the scorer objects to. An earlier user turn goes
// whole, as it was blocked when it was new. It fails for what is to be refused instead.
func removals(conversation chat.Conversation, edits []chat.Edit, objections []chat.Match) (_ []chat.Edit, ok bool) {
	var spans []chat.Span
	for _, edit := range edits {
		spans = append(spans, edit.Span)
	}
	newest, whole := lastUserTurn(conversation), map[int]bool{}
	for _, m := range objections {
		for _, span := range m.Spans {
			turn := conversation.Turns[span.Turn]
			switch {
			case !m.Escalated:
			case m.MayRefuse:
				return nil, false
			case turn.Source != chat.User || span.Turn == newest:
				spans = append(spans, span)
			case !whole[span.Turn]:
				whole[span.Turn], spans = true, append(spans, span)
				for i, part := range turn.Parts {
					if !part.Meta && part.Text != "" {
						spans = append(spans, chat.Span{Turn: span.Turn, Part: i, Path: part.Path, End: len(part.Text)})
					}
				}
			}
		}
	}
	slices.SortFunc(spans, func(a, b chat.Span) int { return cmp.Or(a.Turn-b.Turn, a.Part-b.Part, a.Start-b.Start) })
	var merged []chat.Edit
	for i := 0; i < len(spans); {
		edit := chat.Edit{Span: spans[i], Replacement: guard.Marker}
		for ; i < len(spans) && spans[i].Turn == edit.Turn && spans[i].Part == edit.Part && spans[i].Start <= edit.End; i++ {
			edit.End = max(edit.End, spans[i].End)
		}
		merged = append(merged, edit)
	}
	return merged, true
}

func lastUserTurn(conversation chat.Conversation) int {
	for i, turn := range slices.Backward(conversation.Turns) {
		if turn.Source == chat.User {
			return i
		}
	}
	return -1
}

// constrain returns the answer that makes a decision's edits and adds its instructions. It
// fails if an edit lies where LiteLLM would not make it, such as in a tool call's arguments.
func (r *liteLLMRequest) constrain(decision chat.Decision) (_ liteLLMAnswer, ok bool) {
	result := liteLLMAnswer{Action: liteLLMIntervened, Texts: slices.Clone(r.texts)}
	var inTools []chat.Edit
	byText := map[int][]chat.Edit{}
	for _, edit := range decision.Edits {
		if i, ok := r.inTexts[partID{edit.Turn, edit.Part}]; ok {
			byText[i] = append(byText[i], edit)
		} else if r.rewritesTools && strings.HasPrefix(edit.Path, "/tools/") {
			inTools = append(inTools, edit)
		} else {
			return result, false
		}
	}
	for i, edits := range byText {
		var splices []dialect.Splice
		for _, edit := range edits {
			splices = append(splices, dialect.Splice{Range: dialect.Range{Start: edit.Start, End: edit.End}, With: []byte(edit.Replacement)})
		}
		result.Texts[i] = string(dialect.Apply([]byte(r.texts[i]), splices))
	}
	if len(inTools) > 0 {
		body, editErr := r.wire.Edit(chat.Decision{Edits: inTools})
		root, err := dialect.Parse(body)
		if editErr != nil || err != nil {
			return result, false
		}
		result.Tools = root.Get("tools").Raw()
	}
	r.instruct(result.Texts, decision)
	if result.Tools == nil && slices.Equal(result.Texts, r.texts) {
		return liteLLMPass, true
	}
	return result, true
}

// instruct extends the system text and the last input, since no text can be added to the list.
// With no system text the instruction joins the last input, and with neither it is left out.
func (r *liteLLMRequest) instruct(texts []string, decision chat.Decision) {
	system, last := -1, -1
	for id, i := range r.inTexts {
		switch source := r.conversation.Turns[id.turn].Source; {
		case source == chat.System && id.turn == 0:
			system = max(system, i)
		case source == chat.User || source == chat.Tool:
			last = max(last, i)
		}
	}
	if system < 0 {
		system = last
	}
	if system >= 0 && decision.Instruction != "" {
		texts[system] += "\n\n" + decision.Instruction
	}
	if last >= 0 && decision.Reminder != "" {
		texts[last] += "\n\n" + decision.Reminder
	}
}
