package dialect

import (
	"cmp"
	"maps"

	"github.com/thymus/thymus/internal/chat"
)

// Described is the shape of a function, a custom tool or a response schema.
var Described = Shape{"name": Meta, "type": Label, "cache_control": Keywords}.
	With(Content, "description", "parameters", "input_schema", "schema", "format", "strict")

// The credentials that a provider needs to run a tool are not read, so that they are never stored.
var (
	sandbox = Shape{"type": Label, "network_policy": Skip}
	tool    = maps.Clone(Described).With(Described.Read, "function", "custom").With(sandbox.Read, "container", "environment")
	mcpTool = maps.Clone(Described).With(Skip, "authorization", "headers", "server_url")
)

// Tools is the Use for a list of tools. Each is a Definition turn.
func Tools(c *Collector, list Value) {
	for definition := range list.OneOrMany() {
		if definition.Get("type").Is("mcp") {
			mcpTool.Read(c, definition)
			c.Opaque("tools of an MCP server", definition)
		} else {
			tool.Read(c, definition)
		}
		c.EndTurn(chat.Definition, ToolName(definition))
	}
}

// ToolName returns the name in a tool call or a tool's definition.
func ToolName(v Value) string {
	return cmp.Or(v.Get("function").Get("name").Text(), v.Get("custom").Get("name").Text(), v.Get("name").Text())
}

// Called notes the name of the tool behind a call's id.
func (c *Collector) Called(id Value, name string) {
	if id := id.Text(); id != "" && name != "" {
		if c.called == nil {
			c.called = map[string]string{}
		}
		c.called[id] = name
	}
}

// Answered returns the name of the tool whose call had this id, if it is known.
func (c *Collector) Answered(id Value) string { return c.called[string(id.Bytes())] }
