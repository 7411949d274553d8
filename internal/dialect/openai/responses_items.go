package openai

import (
	"bytes"
	"cmp"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// itemShape fits input items and their content parts alike.
var itemShape = dialect.Shape{
	"arguments": dialect.EmbeddedArguments, "tools": dialect.Skip, "file_data": dialect.Skip, "logprobs": dialect.Skip,
	"image_url": dialect.Opaque("image"), "input_audio": dialect.Opaque("audio"), "result": dialect.Skip,
	"encrypted_content": dialect.Opaque("encrypted content"), "environment": dialect.Keywords,
}.With(dialect.Content, "text", "refusal").
	With(dialect.Arguments, "input", "action", "actions", "operation", "code", "queries").
	With(dialect.Opaque("file"), "file_id", "file_url").
	With(dialect.Meta, "name", "filename", "annotations").
	With(dialect.Keywords, "caller", "prompt_cache_breakpoint", "cache_control").
	With(dialect.Label, "type", "id", "role", "status", "phase", "call_id", "detail", "namespace", "server_label", "approval_request_id")

func init() { itemShape.With(dialect.Each(readItem), "content", "output", "summary") }

// readInput makes a turn of each item. The variables of a stored prompt join the newest user turn,
// as the end user's words may be among them.
func readInput(c *dialect.Collector, root dialect.Value) {
	input, variables := root.Get("input"), root.Get("prompt").Get("variables")
	readVariables := func() {
		for name, value := range variables.Members() {
			c.Label(name)
			readItem(c, value)
		}
		if variables.Kind() != '{' {
			c.Content(variables)
		}
	}
	newest := input.Last(func(item dialect.Value) bool { return sourceOfItem(item) == chat.User })
	for item := range input.OneOrMany() {
		if mendRefusal(c, item) {
			continue
		}
		source, tool := sourceOfItem(item), ""
		c.Called(item.Get("call_id"), item.Get("name").Text())
		if source == chat.Tool {
			tool = cmp.Or(item.Get("name").Text(), c.Answered(item.Get("call_id")))
		}
		if isReference(item) {
			c.Opaque("stored item", item)
		}
		if item.Get("type").Is("reasoning") {
			c.Sealed(item.Get("encrypted_content"), func() { readItem(c, item) })
		} else {
			readItem(c, item)
		}
		if item == newest {
			readVariables()
		}
		c.EndTurn(source, tool)
	}
	if !newest.Present() {
		if readVariables(); c.Gathered() {
			c.EndTurn(chat.User, "")
		}
	}
}

func readItem(c *dialect.Collector, item dialect.Value) {
	itemShape.Read(c, item)
	if tools := item.Get("tools"); tools.Present() {
		c.Apart("", func() { dialect.Tools(c, tools) })
	}
	if data := item.Get("file_data"); !data.IsEmpty() {
		c.Apart("", func() { readFileData(c, data) })
	}
	if result := item.Get("result"); item.Get("type").Is("image_generation_call") && result.Present() {
		c.Opaque("image", result)
	} else {
		c.Content(result)
	}
}

func isReference(item dialect.Value) bool {
	kind := item.Get("type")
	return kind.Is("item_reference") || !kind.Present() && item.Get("id").Present() && !item.Get("role").Present()
}

// sourceOfItem takes an item that it does not know for a tool's, unless it has a role.
func sourceOfItem(item dialect.Value) chat.Source {
	kind := item.Get("type").Bytes()
	switch {
	case isReference(item), string(kind) == "reasoning", string(kind) == "compaction":
		return chat.Assistant
	case string(kind) == "additional_tools", string(kind) == "mcp_list_tools":
		return chat.Definition
	case item.Get("role").Present(), len(kind) == 0, string(kind) == "message", bytes.HasPrefix(kind, []byte("input_")):
		return sourceOf(item)
	case bytes.HasSuffix(kind, []byte("_call")) && !item.Get("output").Present() && !item.Get("outputs").Present() && !item.Get("results").Present():
		return chat.Assistant
	}
	return chat.Tool
}

// mendRefusal hides the id of a refusal's message from the upstream, which would look it up. It
// reports whether the whole item has been replaced.
func mendRefusal(c *dialect.Collector, item dialect.Value) bool {
	id := item.Get("id")
	if !bytes.HasPrefix(id.Bytes(), []byte(refusalItemPrefix)) {
		return false
	}
	if isReference(item) {
		c.Mend(dialect.Replace(item, `{"role":"assistant","content":"I can't help with that request."}`))
		return true
	}
	c.Mend(dialect.Remove(id))
	return false
}
