package openai

import (
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// settings are the members of a request whose text no model sees.
var settings = []string{
	"messages", "model", "user", "safety_identifier", "prompt_cache_key", "prompt_cache_retention",
	"metadata", "store", "service_tier", "stream", "stream_options", "n", "stop", "seed",
	"temperature", "top_p", "frequency_penalty", "presence_penalty", "logit_bias", "logprobs",
	"top_logprobs", "max_tokens", "max_completion_tokens", "parallel_tool_calls", "modalities",
}

var requestKeys = slices.Concat(settings, []string{
	"tools", "functions", "response_format", "prediction",
	"tool_choice", "function_call", "reasoning_effort", "verbosity",
})

// definitions reads the text outside the messages: a turn for each tool, and one for each
// other member that has any.
func (r *reader) definitions(root dialect.Value) {
	for key, value := range root.Members() {
		switch string(key.Bytes()) {
		case "tools", "functions":
			r.each(value, r.tool)
		case "response_format":
			r.Label(value.Get("type"))
			r.described(value.Get("json_schema"))
			r.Rest(value, "type", "json_schema")
		case "prediction":
			r.Label(value.Get("type"))
			r.each(value.Get("content"), r.part)
			r.Rest(value, "type", "content")
		case "tool_choice", "function_call", "reasoning_effort", "verbosity":
			r.Label(value)
		default:
			if !r.Known(key, requestKeys...) {
				r.Meta(key)
				r.Content(value)
			}
		}
		r.EndTurn(chat.Definition, "")
	}
}

func (r *reader) tool(tool dialect.Value) {
	r.Label(tool.Get("type"))
	r.described(tool.Get("function"))
	r.described(tool.Get("custom"))
	// The older "functions" list has no wrapper around each definition.
	r.describedFields(tool)
	r.Rest(tool, toolKeys...)
	r.EndTurn(chat.Definition, toolName(tool))
}

var (
	describedKeys = []string{"name", "description", "parameters", "schema", "format", "strict"}
	toolKeys      = slices.Concat(describedKeys, []string{"type", "function", "custom"})
)

// described reads a function, a custom tool or a response schema.
func (r *reader) described(v dialect.Value) {
	r.describedFields(v)
	r.Rest(v, describedKeys...)
}

func (r *reader) describedFields(v dialect.Value) {
	r.Meta(v.Get("name"))
	for _, key := range describedKeys[1:] {
		r.Content(v.Get(key))
	}
}
