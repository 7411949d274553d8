// Package ollama has the dialects of Ollama's own API.
package ollama

import (
	"net/url"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// Chat is the dialect of /api/chat.
type Chat struct{ vendor }

// Generate is the dialect of /api/generate.
type Generate struct{ vendor }

var (
	images = dialect.Each(dialect.Opaque("image"))

	chatShape    = withSettings(dialect.Shape{"messages": dialect.Skip, "tools": dialect.Tools})
	messageShape = dialect.Shape{
		"images": images, "tool_name": dialect.Meta,
		"tool_calls": dialect.Each(func(c *dialect.Collector, call dialect.Value) {
			callShape.Read(c, call)
			c.Called(call.Get("id"), dialect.ToolName(call))
		}),
	}.With(dialect.Content, "content", "thinking").With(dialect.Label, "role", "tool_call_id")
	callShape = dialect.Shape{
		"function": dialect.Shape{"name": dialect.Meta, "index": dialect.Label, "arguments": dialect.EmbeddedArguments}.Read,
	}.With(dialect.Label, "id", "type")

	generateShape = withSettings(dialect.Shape{
		"images": images, "context": dialect.Opaque("token ids"),
		"raw": func(c *dialect.Collector, v dialect.Value) {
			if v.Kind() == 't' {
				c.Opaque("roles in a raw prompt", v)
			}
		},
		"template": func(c *dialect.Collector, v dialect.Value) {
			// A template is a program that writes the prompt.
			if c.Content(v); !v.IsEmpty() {
				c.Bypass("template", v)
			}
		},
	}).With(dialect.Skip, "system", "prompt", "suffix")
)

func withSettings(shape dialect.Shape) dialect.Shape {
	return shape.With(dialect.Label, "format", "think").
		With(dialect.Skip, "model", "stream", "options", "keep_alive", "truncate", "shift", "logprobs", "top_logprobs")
}

type request struct {
	dialect.Body
	isChat bool
}

// Read parses a chat request. One with no messages only loads or unloads a model.
func (Chat) Read(_ *url.URL, data []byte) (dialect.Request, error) {
	return read(data, true, func(c *dialect.Collector, root dialect.Value) {
		if messages := root.Get("messages"); messages.Present() {
			for message := range c.Objects(messages, "messages") {
				messageShape.Read(c, message)
				source, tool := sourceOf(message), ""
				if source == chat.Tool {
					if tool = message.Get("tool_name").Text(); tool == "" {
						tool = c.Answered(message.Get("tool_call_id"))
					}
				}
				c.EndTurn(source, tool)
			}
		}
		chatShape.Define(c, root)
	})
}

// Read parses a request to generate. One with no prompt only loads or unloads a model.
func (Generate) Read(_ *url.URL, data []byte) (dialect.Request, error) {
	return read(data, false, func(c *dialect.Collector, root dialect.Value) {
		if system := root.Get("system"); !system.IsEmpty() {
			c.Content(system)
			c.EndTurn(chat.System, "")
		}
		c.Content(root.Get("prompt"))
		if c.Content(root.Get("suffix")); c.Gathered() {
			c.EndTurn(chat.User, "")
		}
		generateShape.Define(c, root)
	})
}

func read(data []byte, isChat bool, gather func(*dialect.Collector, dialect.Value)) (dialect.Request, error) {
	body, err := dialect.ReadObject(data, gather)
	if err != nil {
		return nil, err
	}
	return &request{body, isChat}, nil
}

// sourceOf ignores case, as Ollama does.
func sourceOf(message dialect.Value) chat.Source {
	switch source := chat.Source(strings.ToLower(message.Get("role").Text())); source {
	case chat.System, chat.Assistant, chat.Tool:
		return source
	}
	return chat.User
}

func (r *request) Caller() string { return "" }

func (r *request) Streamed() bool { return r.Root.Get("stream").Kind() != 'f' }

func (r *request) Edit(decision chat.Decision) ([]byte, error) {
	return r.Constrain(decision, r.instruct, r.remind)
}

// instruct joins only system text that the request has: a new one would displace the Modelfile's.
func (r *request) instruct(text string) []dialect.Splice {
	if first := r.Root.Get("messages").First(); r.isChat && sourceOf(first) == chat.System {
		return dialect.Extend(first.Get("content"), "text", text)
	}
	if system := r.Root.Get("system"); !r.isChat && !system.IsEmpty() && r.Root.Get("suffix").IsEmpty() {
		return dialect.Extend(system, "text", text)
	}
	return nil
}

// remind comes before a prompt to generate from, as the model may go on from its very end.
func (r *request) remind(text string) []dialect.Splice {
	if r.isChat {
		last := r.Root.Get("messages").Last(func(message dialect.Value) bool {
			source := sourceOf(message)
			return source == chat.User || source == chat.Tool
		})
		if content := last.Get("content"); content.Kind() != 0 || !last.Present() {
			return dialect.Extend(content, "text", text)
		}
		return dialect.Append(last, `"content":"`+text+`"`)
	}
	if prompt := r.Root.Get("prompt"); !prompt.IsEmpty() {
		return dialect.Precede(prompt, text)
	}
	return nil
}
