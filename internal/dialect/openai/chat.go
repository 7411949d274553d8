package openai

import (
	"net/url"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// Chat is the Chat Completions dialect.
type Chat struct{ vendor }

var chatShape = withSettings(dialect.Shape{
	"messages":        dialect.Skip,
	"response_format": dialect.Shape{"type": dialect.Label, "json_schema": dialect.Described.Read}.Read,
	"prediction":      dialect.Shape{"type": dialect.Label, "content": dialect.Each(readPart)}.Read,
	// Azure's data sources come with credentials, which must never be stored.
	"data_sources": dialect.Each(dialect.Shape{
		"type": dialect.Label, "parameters": dialect.Shape{}.With(dialect.Skip, "authentication", "embedding_dependency").Read,
	}.Read),
}).With(dialect.Tools, "tools", "functions").With(dialect.Label, "tool_choice", "function_call", "reasoning_effort", "verbosity")

type chatRequest struct{ body }

// Read parses a chat completion request.
func (Chat) Read(_ *url.URL, data []byte) (dialect.Request, error) {
	b, err := dialect.ReadObject(data, func(c *dialect.Collector, root dialect.Value) {
		readMessages(c, root)
		chatShape.Define(c, root)
	})
	if err != nil {
		return nil, err
	}
	return &chatRequest{body{b}}, nil
}

func (r *chatRequest) Edit(decision chat.Decision) ([]byte, error) {
	return r.Constrain(decision, r.instruct, r.remind)
}

// remind joins the text of the last user or tool message, since a message of its own would
// break templates that need roles to alternate.
func (r *chatRequest) remind(text string) []dialect.Splice {
	last := r.Root.Get("messages").Last(func(message dialect.Value) bool {
		source := sourceOf(message)
		return source == chat.User || source == chat.Tool
	})
	return dialect.Extend(last.Get("content"), "text", text)
}

// instruct joins the leading system message, or becomes one. Some chat templates reject a
// system message in any later position.
func (r *chatRequest) instruct(text string) []dialect.Splice {
	messages := r.Root.Get("messages")
	if first := messages.First(); sourceOf(first) == chat.System {
		if splices := dialect.Extend(first.Get("content"), "text", text); splices != nil {
			return splices
		}
	}
	message := `{"role":"system","content":"` + text + `"}`
	if !messages.IsEmpty() {
		message += ","
	}
	return []dialect.Splice{dialect.Insert(messages.Range().Start+1, message)}
}
