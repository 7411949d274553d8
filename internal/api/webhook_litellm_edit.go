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
// whole, as it was blocked when it was new.
func removals(conversation chat.Conversation, edits []chat.Edit, objections []chat.Match) []chat.Edit {
	var spans []chat.Span
	for _, edit := range edits {
		spans = append(spans, edit.Span)
	}
	newest, whole := lastUserTurn(conversation), map[int]bool{}
	for _, m := range objections {
		for _, span := range m.Spans {
			turn := conversation.Turns[span.Turn]
			switch {
			case !m.Escalated || m.MayRefuse:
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
	return merged
}

// withoutRemoved returns a conversation without the earlier user turns that edits touch.
func withoutRemoved(conversation chat.Conversation, edits []chat.Edit) chat.Conversation {
	turns, newest := slices.Clone(conversation.Turns), lastUserTurn(conversation)
	for _, edit := range edits {
		if turn := &turns[edit.Turn]; turn.Source == chat.User && edit.Turn != newest {
			turn.Parts = nil
		}
	}
	return chat.Conversation{Turns: turns}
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
// fails if an edit lies where LiteLLM might not make it, such as in a tool call's arguments.
func (r *liteLLMRequest) constrain(decision chat.Decision) (_ liteLLMAnswer, ok bool) {
	var inTools []chat.Edit
	byText := map[int][]dialect.Splice{}
	for _, edit := range decision.Edits {
		switch i, ok := r.inTexts[partID{edit.Turn, edit.Part}]; {
		case ok:
			byText[i] = append(byText[i], dialect.Splice{Range: dialect.Range{Start: edit.Start, End: edit.End}, With: []byte(edit.Replacement)})
		case r.isRecent && strings.HasPrefix(edit.Path, "/tools/"):
			inTools = append(inTools, edit)
		default:
			return r.constrainMessages(decision)
		}
	}
	result := liteLLMAnswer{Action: liteLLMIntervened, Texts: slices.Clone(r.texts)}
	for i, splices := range byText {
		result.Texts[i] = string(dialect.Apply([]byte(r.texts[i]), splices))
	}
	r.instruct(result.Texts, decision)
	switch {
	case len(inTools) > 0:
		edited, ok := r.edit(chat.Decision{Edits: inTools})
		result.Tools = edited.Get("tools").Raw()
		return result, ok
	case slices.Equal(result.Texts, r.texts):
		return liteLLMPass, true
	}
	return result, true
}

// constrainMessages is for a tool's result that is not among the texts, as on the Responses
// route. It is the second choice, since LiteLLM has to translate the messages back.
func (r *liteLLMRequest) constrainMessages(decision chat.Decision) (_ liteLLMAnswer, ok bool) {
	turns, editsTools := r.conversation.Turns, false
	for _, edit := range decision.Edits {
		_, isText := r.inTexts[partID{edit.Turn, edit.Part}]
		isTool := strings.HasPrefix(edit.Path, "/tools/")
		if !r.isRecent || !isTool && (edit.Turn >= r.messages || !isText && turns[edit.Turn].Source != chat.Tool) {
			return liteLLMAnswer{}, false
		}
		editsTools = editsTools || isTool
	}
	if turns[0].Source != chat.System {
		// LiteLLM pairs the messages with its own by their places, so none may be added.
		decision.Instruction, decision.Reminder = "", strings.TrimSpace(decision.Instruction+"\n\n"+decision.Reminder)
	}
	edited, ok := r.edit(decision)
	result := liteLLMAnswer{Action: liteLLMIntervened}
	if editsTools {
		result.Tools = edited.Get("tools").Raw()
	}
	list := edited.Get("messages")
	for i, message := range list.Items() {
		if i == r.messages-1 { // Any after it are those of withToolCalls.
			result.Messages = append(slices.Clone(list.Raw()[:message.Range().End-list.Range().Start]), ']')
		}
	}
	return result, ok
}

func (r *liteLLMRequest) edit(decision chat.Decision) (edited dialect.Value, ok bool) {
	body, err := r.wire.Edit(decision)
	if err == nil {
		edited, err = dialect.Parse(body)
	}
	return edited, err == nil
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
