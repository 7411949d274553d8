// Package openai is the dialect of OpenAI's Chat Completions API and of the servers that
// imitate it.
package openai

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/thymus/thymus/internal/dialect"
)

// Chat is the Chat Completions dialect.
type Chat struct{}

var _ dialect.Dialect = Chat{}

// Route classifies a request. Clients may leave out the "/v1".
func (Chat) Route(method, path string, hasBody bool) dialect.Route {
	const completions = "/chat/completions"
	endpoint := strings.TrimPrefix(path, "/v1")
	if method == http.MethodPost && endpoint == completions {
		return dialect.Guarded
	}
	// Requests with no body list and delete stored completions, and carry no prompt.
	mayPrompt := hasBody || method == http.MethodPost
	if folded := strings.ToLower(strings.ToUpper(path)); mayPrompt && strings.Contains(folded, completions) {
		if strings.HasSuffix(folded, completions) {
			return dialect.Alias
		}
		return dialect.Closed
	}
	switch {
	case method == http.MethodPost && (endpoint == "/embeddings" || endpoint == "/moderations"),
		(method == http.MethodGet || method == http.MethodHead) && (endpoint == "/models" || strings.HasPrefix(endpoint, "/models/")):
		return dialect.Passed
	}
	return dialect.Unknown
}

// EndsStream reports whether data is the marker that follows the last chunk.
func (Chat) EndsStream(data []byte) bool { return string(data) == "[DONE]" }

// KeepAlive is a comment.
func (Chat) KeepAlive() string { return ": keep-alive\n\n" }

// WriteError answers with err as OpenAI would.
func (Chat) WriteError(w http.ResponseWriter, err *dialect.Error) {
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
	writeJSON(w, err.Status, map[string]detail{"error": {Message: "thymus: " + err.Message, Type: kind, Code: err.Code}})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// An error here means that the client has left.
	_ = json.NewEncoder(w).Encode(body)
}
