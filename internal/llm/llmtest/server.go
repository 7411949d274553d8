// Package llmtest is a scripted OpenAI-compatible server for tests. It plays the five
// agents, a guard model, the protected model and an embeddings model.
package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The roles in which the server is asked. A guard model counts as the Judge.
const (
	Classifier = "classifier"
	Trigger    = "trigger"
	Policy     = "policy"
	Judge      = "judge"
	Reflector  = "reflector"
	// Probe is the agents' test of how much input the server reads.
	Probe      = "probe"
	Embeddings = "embeddings"
	// Protected is any chat that is not an agent's.
	Protected = "protected"
)

// Agents lists the roles of the five agents.
var Agents = []string{Classifier, Trigger, Policy, Judge, Reflector}

// Call is a request that the server got.
type Call struct {
	Role, Model string
	// System is the system messages, Data is all the others, and Last is the last of those.
	System, Data, Last string
	// Schema is the JSON Schema that was asked for.
	Schema string
	// Inputs is the texts to embed.
	Inputs []string
	Stream bool
	Header http.Header
	Body   []byte
}

// Answer is what the server does. Zero fields are filled in as a sound server would.
type Answer struct {
	Text    string
	Vectors [][]float32
	// Finish is the finish_reason, and Model the name that the server gives.
	Finish, Model string
	PromptTokens  int
	NoUsage       bool
	// Status and Body, if either is set, are sent in place of a completion.
	Status int
	Body   string
	Header http.Header
	// Delay ends early if the client leaves.
	Delay time.Duration
}

// Script answers a call. It may be run concurrently.
type Script func(Call) Answer

// Server is a running fake. It closes when the test ends.
type Server struct {
	// URL has no path. The server answers with or without /v1.
	URL string

	closing chan struct{}
	mu      sync.Mutex
	scripts map[string]Script
	calls   []Call
}

// New starts a server that answers as Default does.
func New(t testing.TB) *Server {
	s := &Server{closing: make(chan struct{}), scripts: map[string]Script{}}
	server := httptest.NewServer(s)
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	return s
}

// On sets a role's script. Nil restores the default.
func (s *Server) On(role string, script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[role] = script
}

// OnAgents sets the script of the five agents and of the probe.
func (s *Server) OnAgents(script Script) {
	for _, role := range Agents {
		s.On(role, script)
	}
	s.On(Probe, script)
}

// Requests returns the calls in the given roles, or all of them, since the last Reset.
func (s *Server) Requests(roles ...string) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c Call) bool { return len(roles) > 0 && !slices.Contains(roles, c.Role) })
}

// Calls counts what Requests returns.
func (s *Server) Calls(roles ...string) int { return len(s.Requests(roles...)) }

// Reset forgets the calls so far, and keeps the scripts.
func (s *Server) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/models") {
		writeJSON(w, object{"object": "list", "data": []object{{"id": "fake", "object": "model"}}})
		return
	}
	call, err := readCall(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.calls = append(s.calls, call)
	script := s.scripts[call.Role]
	s.mu.Unlock()
	if script == nil {
		script = Default
	}
	answer := script(call)
	select {
	case <-time.After(answer.Delay):
		answer.write(w, call)
	case <-r.Context().Done():
	case <-s.closing:
	}
}

type object = map[string]any

func readCall(r *http.Request) (Call, error) {
	var req struct {
		Model    string
		Stream   bool
		Input    []string
		Messages []struct {
			Role    string
			Content any
		}
		Format struct {
			Spec struct {
				Name   string
				Schema json.RawMessage
			} `json:"json_schema"`
		} `json:"response_format"`
	}
	body, err := io.ReadAll(r.Body)
	if err = cmp.Or(err, json.Unmarshal(body, &req)); err != nil {
		return Call{}, err
	}
	call := Call{Model: req.Model, Schema: string(req.Format.Spec.Schema), Inputs: req.Input, Stream: req.Stream, Header: r.Header, Body: body}
	var system, data []string
	for _, message := range req.Messages {
		if message.Role == "system" || message.Role == "developer" {
			system = append(system, textOf(message.Content))
		} else {
			call.Last = textOf(message.Content)
			data = append(data, call.Last)
		}
	}
	call.System, call.Data = strings.Join(system, "\n"), strings.Join(data, "\n")
	call.Role = roleOf(call, r.URL.Path, req.Format.Spec.Name)
	return call, nil
}

func textOf(content any) string {
	text, _ := content.(string)
	parts, _ := content.([]any)
	for _, part := range parts {
		fields, _ := part.(object)
		text += textOf(fields["text"])
	}
	return text
}

// roleOf goes by the schema's name or, where the client sent none, by the prompt.
func roleOf(call Call, path, schema string) string {
	for _, role := range Agents {
		if schema == role || strings.HasPrefix(call.System, "You are the "+role) && strings.Contains(call.System, "<policy>") {
			return role
		}
	}
	switch {
	case strings.HasSuffix(path, "/embeddings"):
		return Embeddings
	case strings.HasPrefix(call.Last, "<reply>"):
		return Judge
	case strings.Contains(call.Last, "This is a reading test."):
		return Probe
	}
	return Protected
}

// tokens is a rough count: one for every four bytes, and no fewer than the words.
func tokens(text string) int { return max(len(text)/4, len(strings.Fields(text))) }

func (a Answer) write(w http.ResponseWriter, call Call) {
	maps.Copy(w.Header(), a.Header)
	if a.Status != 0 || a.Body != "" {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(cmp.Or(a.Status, http.StatusOK))
		fmt.Fprint(w, a.Body)
		return
	}
	reply := object{"id": "chatcmpl-fake", "object": "chat.completion", "created": 1, "model": cmp.Or(a.Model, call.Model)}
	// The count never falls by chance on a power of two, or just under one, which reads as a cut.
	prompt := cmp.Or(a.PromptTokens, tokens(call.System+call.Data+strings.Join(call.Inputs, " "))/4*4+5)
	if !a.NoUsage && !call.Stream {
		reply["usage"] = object{"prompt_tokens": prompt, "completion_tokens": tokens(a.Text), "total_tokens": prompt + tokens(a.Text)}
	}
	finish := cmp.Or(a.Finish, "stop")
	switch {
	case call.Role == Embeddings:
		var data []object
		for i, vector := range a.Vectors {
			data = append(data, object{"object": "embedding", "index": i, "embedding": vector})
		}
		reply["object"], reply["data"] = "list", data
		writeJSON(w, reply)
	case call.Stream:
		stream(w, reply, a.Text, finish)
	default:
		reply["choices"] = []object{{"index": 0, "finish_reason": finish, "message": object{"role": "assistant", "content": a.Text}}}
		writeJSON(w, reply)
	}
}

func stream(w http.ResponseWriter, chunk object, text, finish string) {
	w.Header().Set("Content-Type", "text/event-stream")
	chunk["object"] = "chat.completion.chunk"
	send := func(delta object, finish any) {
		chunk["choices"] = []object{{"index": 0, "delta": delta, "finish_reason": finish}}
		fmt.Fprintf(w, "data: %s\n\n", encode(chunk))
		w.(http.Flusher).Flush()
	}
	send(object{"role": "assistant", "content": ""}, nil)
	for word := range strings.SplitAfterSeq(text, " ") {
		send(object{"content": word}, nil)
	}
	send(object{}, finish)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, encode(value))
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
