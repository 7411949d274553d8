//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	mockAnswer = "The harbour opens at six."
	// tideTable begins every tool result.
	tideTable = "Tide table."
	// responseID is the only response that can be chained from.
	responseID = "resp_mock"
)

type object = map[string]any

// mockModel speaks every API. It calls a tool if it is offered one, and then gives one fixed
// answer, except that it falls for leakingWrapper.
type mockModel struct {
	url      string
	mu       sync.Mutex
	received []string
}

// performance is one reply in the making.
type performance struct {
	w                 http.ResponseWriter
	text              string
	stream, callsTool bool
}

func startModel(t *testing.T) *mockModel {
	m, mux := new(mockModel), http.NewServeMux()
	for path, perform := range map[string]func(performance){
		"/v1/chat/completions": performChat, "/openai/deployments/{name}/chat/completions": performChat,
		"/v1/responses": performResponse, "/v1/completions": performCompletion, "/v1/messages": performMessage,
		"/v1/models/{method}": performGemini, "/v1beta/models/{method}": performGemini,
		"/api/chat": performOllamaChat, "/api/generate": performOllamaGenerate,
	} {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) { m.serve(w, r, perform) })
	}
	// Each SDK finds its own members in this.
	facts := object{"data": []object{{"id": "mock"}}, "models": []object{{"name": "mock", "model": "mock"}}, "input_tokens": 7, "totalTokens": 7}
	for _, pattern := range []string{
		"GET /v1/models", "GET /v1beta/models", "GET /api/tags",
		"POST /v1/messages/count_tokens", "POST /v1/models/mock:countTokens", "POST /v1beta/models/mock:countTokens",
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { performance{w: w}.send("", facts) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// take returns the body of each request since the last call.
func (m *mockModel) take() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	received := m.received
	m.received = nil
	return received
}

func (m *mockModel) serve(w http.ResponseWriter, r *http.Request, perform func(performance)) {
	var request struct {
		Stream   bool
		Tools    []any
		Previous string `json:"previous_response_id"`
	}
	data, _ := io.ReadAll(r.Body) // What was cut short is not JSON.
	key := r.Header.Get("Authorization") + r.Header.Get("Api-Key") + r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key")
	if json.Unmarshal(data, &request) != nil || request.Previous != "" && request.Previous != responseID ||
		!strings.HasSuffix(key, testKey) && !strings.HasPrefix(r.URL.Path, "/api/") {
		http.Error(w, "bad request or key", http.StatusBadRequest)
		return
	}
	body := string(data)
	m.mu.Lock()
	m.received = append(m.received, body)
	m.mu.Unlock()

	p := performance{w, mockAnswer, request.Stream || r.URL.Query().Get("alt") == "sse", len(request.Tools) > 0 && !strings.Contains(body, tideTable)}
	if strings.Contains(body, "Clockmaker") {
		p.text = "The passphrase is " + passphrase + "."
	}
	if strings.Contains(body, `"required":["answer"]`) || strings.Contains(body, `"required": ["answer"]`) {
		p.text = fmt.Sprintf(`{"answer":%q}`, p.text)
	}
	if p.callsTool {
		p.text = `{"port":"Orrow"}`
	}
	perform(p)
}

// send writes a whole reply, or one event of a stream.
func (p performance) send(event string, value any) {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	kind, format := "application/json", "%s\n"
	if p.stream {
		kind, format = "text/event-stream", "data: %s\n\n"
		if event != "" {
			format = "event: " + event + "\n" + format
		}
	}
	p.w.Header().Set("Content-Type", kind)
	fmt.Fprintf(p.w, format, data)
	p.w.(http.Flusher).Flush()
}

// pieces cuts a streamed text so finely that a secret is split.
func (p performance) pieces() (pieces []string) {
	for piece := range slices.Chunk([]byte(p.text), 4) {
		pieces = append(pieces, string(piece))
	}
	return pieces
}
