package openai

import (
	"cmp"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

var (
	functionCall = dialect.Shape{"name": dialect.Meta, "arguments": dialect.EmbeddedArguments}
	toolCall     = dialect.Shape{
		"function": functionCall.Read,
		"custom":   dialect.Shape{"name": dialect.Meta, "input": dialect.Arguments}.Read,
		// Gemini's thought signatures travel here.
		"extra_content": dialect.Shape{"google": dialect.Shape{"thought_signature": dialect.Skip}.Read}.Read,
	}.With(dialect.Label, "id", "type", "index")
	reasoningDetail = dialect.Shape{"data": dialect.Opaque("encrypted reasoning"), "signature": dialect.Skip}.
			With(dialect.Content, "text", "summary", "thinking").With(dialect.Label, "type", "id", "format", "index")
	messageShape = dialect.Shape{
		"content": dialect.Skip, "name": dialect.Meta, "audio": dialect.Opaque("audio"), "function_call": functionCall.Read,
		"tool_calls": dialect.Each(func(c *dialect.Collector, call dialect.Value) {
			toolCall.Read(c, call)
			c.Called(call.Get("id"), dialect.ToolName(call))
		}),
	}.With(dialect.Label, "role", "tool_call_id").With(dialect.Content, "refusal", "reasoning", "reasoning_content").
		With(dialect.Each(func(c *dialect.Collector, detail dialect.Value) {
			c.Sealed(detail.Get("signature"), func() { reasoningDetail.Read(c, detail) })
		}), "reasoning_details", "thinking_blocks")
)

func readMessages(c *dialect.Collector, root dialect.Value) {
	messages := root.Get("messages")
	for m := range c.Objects(messages, "messages") {
		dialect.Each(readPart)(c, m.Get("content"))
		messageShape.Read(c, m)
		source, tool := sourceOf(m), ""
		if source == chat.Tool {
			tool = cmp.Or(m.Get("name").Text(), c.Answered(m.Get("tool_call_id")))
		}
		c.EndTurn(source, tool)
	}
	for _, m := range messages.Items() {
		for part := range m.Get("content").OneOrMany() {
			if data := part.Get("file").Get("file_data"); dialect.IsTextURL(data) {
				c.Apart("", func() { readFileData(c, data) })
			}
		}
	}
}

// SourceOf returns the source of a message with the given role.
func SourceOf(role string) chat.Source {
	switch role {
	case "system", "developer":
		return chat.System
	case "assistant":
		return chat.Assistant
	case "tool", "function":
		return chat.Tool
	}
	return chat.User
}

func sourceOf(message dialect.Value) chat.Source {
	return SourceOf(string(message.Get("role").Bytes()))
}

// media names the things under the keys of a content part that hold no text.
var media = map[string]string{
	"image_url": "image", "image_embeds": "image", "video_url": "video",
	"input_audio": "audio", "audio_url": "audio", "file": "file",
}

var partShape = dialect.Shape{"type": dialect.Label, "cache_control": dialect.Keywords}.With(dialect.Content, "text", "refusal").
	With(fileName, "image_url", "image_embeds", "video_url", "input_audio", "audio_url", "file")

func readPart(c *dialect.Collector, part dialect.Value) {
	for key, value := range part.Members() {
		thing, opaque := media[string(key.Bytes())]
		if opaque && value.Present() && (!key.Is("file") || !dialect.IsTextURL(value.Get("file_data"))) {
			c.Opaque(thing, part)
		}
	}
	partShape.Read(c, part)
}

func fileName(c *dialect.Collector, file dialect.Value) {
	c.Fail(file.CheckKeys("filename", "file_data"))
	c.Meta(file.Get("filename"))
}

func readFileData(c *dialect.Collector, data dialect.Value) {
	if !c.DataURL(data) {
		c.Opaque("file", data)
	}
}
