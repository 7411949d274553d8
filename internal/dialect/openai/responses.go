package openai

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// Responses is the dialect of the Responses API.
type Responses struct{ vendor }

var responsesShape = withSettings(dialect.Shape{
	"tools":        dialect.Tools,
	"text":         dialect.Shape{"format": dialect.Described.Read, "verbosity": dialect.Label}.Read,
	"conversation": dialect.Opaque("stored conversation"),
	"prompt":       dialect.Shape{"id": dialect.Opaque("stored prompt"), "version": dialect.Label, "variables": dialect.Skip}.Read,
}).With(dialect.Keywords, "tool_choice", "reasoning", "include", "truncation", "context_management").
	With(dialect.Skip, "input", "instructions", "previous_response_id", "background", "max_output_tokens", "max_tool_calls", "client_metadata")

type responsesRequest struct {
	body
	// previous is the upstream's id of the response that this request follows.
	previous string
	// compacts marks a request to /responses/compact, whose reply has no place for a refusal.
	compacts bool
}

// Read parses a request to create a response, or to compact a conversation.
func (Responses) Read(target *url.URL, data []byte) (dialect.Request, error) {
	r := &responsesRequest{compacts: target != nil && strings.HasSuffix(strings.ToLower(target.Path), "/compact")}
	var err error
	r.Body, err = dialect.ReadObject(data, func(c *dialect.Collector, root dialect.Value) {
		r.follow(c, root.Get("previous_response_id"))
		if dialect.Each(readItem)(c, root.Get("instructions")); c.Gathered() {
			c.EndTurn(chat.System, "")
		}
		readInput(c, root)
		responsesShape.Define(c, root)
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// A refusal's id is refusalPrefix, the decision's id, "_" and the id of the last real response.
// So any replica can lead the client's next request back to what the upstream knows.
const (
	refusalPrefix     = "resp_thymus_"
	refusalItemPrefix = "msg_thymus_"
)

func (r *responsesRequest) follow(c *dialect.Collector, id dialect.Value) {
	r.previous = id.Text()
	rest, isRefusal := strings.CutPrefix(r.previous, refusalPrefix)
	if !isRefusal {
		return
	}
	if _, r.previous, _ = strings.Cut(rest, "_"); r.previous == "" {
		c.Mend(dialect.Remove(id))
	} else {
		c.Mend(dialect.SetString(id.Range(), r.previous))
	}
}

func (r *responsesRequest) Chain() dialect.Chain {
	thread := r.Root.Get("conversation")
	return dialect.Chain{
		Previous: r.previous, Place: "/previous_response_id", Thread: cmp.Or(thread.Text(), thread.Get("id").Text()),
		Stored: r.Root.Get("store").Kind() != 'f' || thread.Present(),
	}
}

func (r *responsesRequest) Edit(decision chat.Decision) ([]byte, error) {
	if r.compacts || r.Chain().Stored {
		decision = withoutAgentsWords(decision) // The client can fetch the input again.
	}
	var further []dialect.Splice
	if background := r.Root.Get("background"); decision.Review == chat.ReviewFirst && background.Kind() == 't' {
		// The client would fetch a background response later, unjudged.
		further = append(further, dialect.Replace(background, "false"))
	}
	return r.Constrain(decision, r.instruct, r.remind, further...)
}

func (r *responsesRequest) instruct(text string) []dialect.Splice {
	switch instructions := r.Root.Get("instructions"); instructions.Kind() {
	case 0:
		return dialect.Append(r.Root, `"instructions":"`+text+`"`)
	case '[':
		return dialect.Append(instructions, `{"role":"developer","content":"`+text+`"}`)
	default:
		return dialect.Extend(instructions, "", text)
	}
}

// remind joins the input, and never the instructions, which the reply repeats to the client.
func (r *responsesRequest) remind(text string) []dialect.Splice {
	input := r.Root.Get("input")
	if input.Kind() != '[' {
		if splices := dialect.Extend(input, "", text); splices != nil {
			return splices
		}
		return []dialect.Splice{} // With no input to speak of, it is left out.
	}
	var content dialect.Value
	switch last := input.Last(dialect.Value.Present); {
	case last.Get("role").Is("user"):
		content = last.Get("content")
	case last.Get("type").Is("function_call_output") || last.Get("type").Is("custom_tool_call_output"):
		content = last.Get("output")
	}
	if splices := dialect.Extend(content, "input_text", text); splices != nil {
		return splices
	}
	return dialect.Append(input, `{"role":"user","content":"`+text+`"}`)
}
