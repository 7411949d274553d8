package openai

import (
	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// ReadMessages reads the "messages" member of a JSON object exactly as the proxy does, and
// ignores the other members. Turns[i] is messages[i]. Errors are of type *dialect.Error.
func ReadMessages(body []byte) (chat.Conversation, error) {
	root, err := dialect.Parse(body)
	if err != nil {
		return chat.Conversation{}, err
	}
	var r reader
	if err := r.messages(root); err != nil {
		return chat.Conversation{}, err
	}
	return r.Conversation()
}

// reader gathers the text of one request.
type reader struct {
	dialect.Collector
	// calledTools maps the id of each tool call so far to the tool's name.
	calledTools map[string]string
}

func (r *reader) messages(root dialect.Value) error {
	if root.Kind() != '{' {
		return dialect.Invalid("the body must be a JSON object")
	}
	if err := root.CheckKeys("messages"); err != nil {
		return err
	}
	messages := root.Get("messages")
	if messages.Kind() != '[' {
		return dialect.Invalid(`"messages" must be an array`)
	}
	for _, message := range messages.Items() {
		if message.Kind() != '{' {
			return dialect.Invalid("%s must be an object", message.Place())
		}
		r.message(message)
	}
	return nil
}

func (r *reader) message(message dialect.Value) {
	role, name, callID := message.Get("role"), message.Get("name"), message.Get("tool_call_id")
	r.each(message.Get("content"), r.part)
	r.Content(message.Get("refusal"))
	r.Meta(name)
	r.each(message.Get("tool_calls"), r.toolCall)
	r.functionCall(message.Get("function_call"))
	if audio := message.Get("audio"); audio.Present() {
		r.Opaque("audio", audio)
	}
	r.Label(role)
	r.Label(callID)
	r.Rest(message, "role", "content", "name", "refusal", "tool_calls", "tool_call_id", "function_call", "audio")

	source, tool := SourceOf(string(role.Bytes())), ""
	if source == chat.Tool {
		if tool = name.Text(); tool == "" {
			tool = r.calledTools[callID.Text()]
		}
	}
	r.EndTurn(source, tool)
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

// each reads the items of a list. Anything else in its place is read as a single item.
func (r *reader) each(list dialect.Value, read func(dialect.Value)) {
	if list.Present() && list.Kind() != '[' {
		read(list)
	}
	for _, item := range list.Items() {
		read(item)
	}
}

// media names the things under the keys of a content part that hold no text.
var media = map[string]string{
	"image_url": "image", "image_embeds": "image", "video_url": "video",
	"input_audio": "audio", "audio_url": "audio", "file": "file",
}

var partKeys = []string{
	"type", "text", "refusal", "cache_control",
	"image_url", "image_embeds", "video_url", "input_audio", "audio_url", "file",
}

// part goes by a content part's keys, not by its type: servers differ on which they trust.
func (r *reader) part(part dialect.Value) {
	for key, value := range part.Members() {
		switch string(key.Bytes()) {
		case "text", "refusal":
			r.Content(value)
		case "type":
			r.Label(value)
		default:
			if thing, opaque := media[string(key.Bytes())]; opaque && value.Present() {
				r.Opaque(thing, part)
				r.fileName(value)
			}
		}
	}
	r.Rest(part, partKeys...)
}

func (r *reader) fileName(file dialect.Value) {
	for key, value := range file.Members() {
		if r.Known(key, "filename") {
			r.Meta(value)
		}
	}
}

func (r *reader) toolCall(call dialect.Value) {
	id, function, custom := call.Get("id"), call.Get("function"), call.Get("custom")
	r.functionCall(function)
	r.Call(custom.Get("input"), r.Content)
	r.Meta(custom.Get("name"))
	r.Rest(custom, "name", "input")
	r.Label(id)
	r.Label(call.Get("type"))
	r.Label(call.Get("index"))
	r.Rest(call, "id", "type", "index", "function", "custom")

	if id := id.Text(); id != "" {
		if r.calledTools == nil {
			r.calledTools = map[string]string{}
		}
		r.calledTools[id] = toolName(call)
	}
}

func (r *reader) functionCall(function dialect.Value) {
	r.Call(function.Get("arguments"), r.Embedded)
	r.Meta(function.Get("name"))
	r.Rest(function, "name", "arguments")
}

// toolName returns the name in a tool call or a tool's definition.
func toolName(tool dialect.Value) string {
	for _, holder := range []dialect.Value{tool.Get("function"), tool.Get("custom"), tool} {
		if name := holder.Get("name").Text(); name != "" {
			return name
		}
	}
	return ""
}
