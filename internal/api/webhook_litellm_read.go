package api

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/rows"
)

// liteLLMRequest is a request as LiteLLM shows it: as messages, which have roles, and again
// as bare texts, which every version lets a guardrail rewrite.
type liteLLMRequest struct {
	wire         dialect.Request
	conversation chat.Conversation
	texts        []string
	// inTexts gives the place in texts of each part that is certain to be there.
	inTexts map[partID]int
	// isRecent says that this LiteLLM is known to take edited tools and messages too. An older
	// one might ignore them, and send the attack on.
	isRecent bool
	// messages counts those that LiteLLM sent.
	messages int
}

type partID struct{ turn, part int }

func readLiteLLM(root dialect.Value, texts []string) (*liteLLMRequest, error) {
	messages := root.Get("structured_messages")
	if messages.Present() && messages.Kind() != '[' {
		return nil, dialect.Invalid(`"structured_messages" must be an array`)
	}
	wire, err := rows.AsChat(withToolCalls(messages, root.Get("tool_calls")), root)
	if err != nil {
		return nil, err
	}
	r := &liteLLMRequest{wire: wire, conversation: wire.Conversation(), texts: texts, inTexts: map[partID]int{}}
	var major, minor int
	_, _ = fmt.Sscanf(root.Get("litellm_version").Text(), "%d.%d", &major, &minor) // An unknown version is an old one.
	r.isRecent = slices.Compare([]int{major, minor}, []int{1, 108}) >= 0

	for range messages.Items() {
		r.messages++
	}
	if r.messages > 0 {
		r.placeTexts()
		return r, nil
	}
	// With no roles, all is the user's newest turn, so that a match refuses. Some of the routes
	// that send none would ignore an edit.
	turn := chat.Turn{Source: chat.User}
	for i := range texts {
		turn.Parts = append(turn.Parts, r.part(i))
	}
	r.conversation.Turns = append(slices.Clip(r.conversation.Turns), turn)
	for _, image := range root.Get("images").Items() {
		r.conversation.Uninspected = append(r.conversation.Uninspected, "image at "+image.Place())
	}
	return r, nil
}

func (r *liteLLMRequest) part(i int) chat.Part {
	return chat.Part{Path: "/texts/" + strconv.Itoa(i), Text: r.texts[i]}
}

// placeTexts pairs the parts with texts by their wording, and equal ones in order. A text that
// the messages lack, as happens when LiteLLM has translated them, becomes a turn of its own.
func (r *liteLLMRequest) placeTexts() {
	parts, places := map[string][]partID{}, map[string][]int{}
	for i, text := range r.texts {
		places[text] = append(places[text], i)
	}
	for t, turn := range r.conversation.Turns {
		for p, part := range turn.Parts {
			if !part.Meta && turn.Source != chat.Definition && places[part.Text] != nil {
				parts[part.Text] = append(parts[part.Text], partID{t, p})
			}
		}
	}
	turns := slices.Clip(r.conversation.Turns)
	for i, text := range r.texts {
		switch same := parts[text]; len(same) {
		case 0:
			r.inTexts[partID{len(turns), 0}] = i
			turns = append(turns, chat.Turn{Source: chat.Tool, Parts: []chat.Part{r.part(i)}})
		case len(places[text]):
			nth, _ := slices.BinarySearch(places[text], i)
			r.inTexts[same[nth]] = i
		}
	}
	r.conversation.Turns = turns
}

// withToolCalls returns messages as JSON, and one more for any tool calls that they lack.
func withToolCalls(messages, calls dialect.Value) []byte {
	var list, lacking [][]byte
	known := map[string]bool{}
	for _, message := range messages.Items() {
		list = append(list, message.Raw())
		for _, call := range message.Get("tool_calls").Items() {
			known[call.Get("function").Get("arguments").Text()] = true
		}
	}
	if calls.Present() && calls.Kind() != '[' {
		lacking = append(lacking, calls.Raw())
	}
	for _, call := range calls.Items() {
		if arguments := call.Get("function").Get("arguments").Text(); arguments == "" || !known[arguments] {
			lacking = append(lacking, call.Raw())
		}
	}
	comma := []byte(",")
	if len(lacking) > 0 {
		list = append(list, fmt.Appendf(nil, `{"role":"assistant","tool_calls":[%s]}`, bytes.Join(lacking, comma)))
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(list, comma))
}
