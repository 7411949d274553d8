// Package openai has the dialects of OpenAI's APIs and of the servers that imitate them: Chat
// Completions, Responses and Completions.
package openai

import (
	"cmp"
	"net/http"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// vendor is what the three dialects share.
type vendor struct{}

// WriteError answers with err as OpenAI would.
func (vendor) WriteError(w http.ResponseWriter, err *dialect.Error) {
	type detail struct {
		Message string  `json:"message"`
		Type    string  `json:"type"`
		Param   *string `json:"param"`
		Code    string  `json:"code"`
	}
	kind := "invalid_request_error"
	if err.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	dialect.WriteJSON(w, err.Status, map[string]detail{"error": {Message: "thymus: " + err.Message, Type: kind, Code: err.Code}})
}

// body is what their requests share.
type body struct{ dialect.Body }

func (b *body) Caller() string {
	return cmp.Or(b.Root.Get("safety_identifier").Text(), b.Root.Get("user").Text())
}

func (*body) KeepAlive() string { return ": keep-alive\n\n" }

// withSettings adds to a request's shape the members whose text no model sees.
func withSettings(shape dialect.Shape) dialect.Shape {
	return shape.With(dialect.Skip,
		"model", "user", "safety_identifier", "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options",
		"metadata", "store", "service_tier", "stream", "stream_options", "n", "stop", "seed",
		"temperature", "top_p", "frequency_penalty", "presence_penalty", "logit_bias", "logprobs",
		"top_logprobs", "max_tokens", "max_completion_tokens", "parallel_tool_calls", "modalities")
}

// asksForJSON reports whether prose would break the parser of a caller who set this format.
func asksForJSON(format dialect.Value) bool {
	return format.Get("type").Is("json_schema") || format.Get("type").Is("json_object")
}

// withoutAgentsWords is for a request whose text can come back to the client.
func withoutAgentsWords(decision chat.Decision) chat.Decision {
	if decision.Reminder != "" {
		decision.Reminder = chat.Instruction
	}
	return decision
}
