// Package dialecttest has requests and replies in every dialect, for tests that all must pass.
package dialecttest

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/dialect"
)

// API is one dialect in one framing. Its templates have slots, written @name@.
type API struct {
	Name    string
	Dialect dialect.Dialect
	// StreamPath is empty if the body asks for a stream.
	Path, StreamPath string
	// Full has text wherever the API allows it. Each slot's name starts with the source of its
	// text, or with "history", "call" or "signed". One that ends in "base64" is encoded.
	Full Template
	// Short has @user@, then @options@, of which Streaming, NotStreaming and JSONOutput are some.
	Short                               Template
	Streaming, NotStreaming, JSONOutput string
	// History has @history@, @assistant@ and @user@. It is empty if the API has no turns.
	History Template
	// Agent has @steps@, each a Step with @id@, @path@ and @file@. It is empty if the API has no tools.
	Agent, Step Template
	// Reply has @text@, and @reasoning@ and @input@ if Deltas has.
	Reply Template
	// A stream is Open, a delta of some kind for each @piece@, and Close, with the whole @text@.
	StreamType  string
	Open, Close Template
	Deltas      map[string]Template
	// KeepAlive is what the API's SDKs ignore.
	KeepAlive string
	// The rest list what a body must hold, in order. JSONRefusal starts with the status.
	Refusal, StreamRefusal, JSONRefusal, Error []string
}

// All has every API.
var All = []API{chatAPI, azureAPI(), responsesAPI, completionsAPI, anthropicAPI, geminiAPI, vertexAPI(), ollamaChatAPI, ollamaGenerateAPI}

// Template is JSON with slots.
type Template string

var slot = regexp.MustCompile(`@[a-z][a-z0-9 ]*@`)

// Slots returns the names of the slots.
func (t Template) Slots() (names []string) {
	for _, found := range slot.FindAllString(string(t), -1) {
		names = append(names, strings.Trim(found, "@"))
	}
	return names
}

// Fill takes pairs of a slot's name and its text. Any other slot gets "some" and its name.
func (t Template) Fill(pairs ...string) string {
	return slot.ReplaceAllStringFunc(string(t), func(found string) string {
		name := strings.Trim(found, "@")
		text := "some " + name
		for pair := range slices.Chunk(pairs, 2) {
			if pair[0] == name {
				text = pair[1]
			}
		}
		switch {
		case name == "options" || name == "steps":
			return text
		case strings.HasSuffix(name, "base64"):
			return base64.StdEncoding.EncodeToString([]byte(text))
		}
		return dialect.Escape(text)
	})
}

// Ask returns the path and body of a request with one turn.
func (a API) Ask(text string, streamed bool, options string) (path, body string) {
	if !streamed {
		return a.Path, a.Short.Fill("user", text, "options", a.NotStreaming+options)
	}
	if path = a.StreamPath; path == "" {
		path = a.Path
	}
	return path, a.Short.Fill("user", text, "options", a.Streaming+options)
}

// Events returns a stream with a delta of the given kind for each piece.
func (a API) Events(kind string, pieces ...string) []string {
	events := []string{a.Open.Fill()}
	for _, piece := range pieces {
		events = append(events, a.Deltas[kind].Fill("piece", piece))
	}
	return append(events, a.Close.Fill("text", strings.Join(pieces, "")))
}

// Stream is Events, joined.
func (a API) Stream(kind string, pieces ...string) string {
	return strings.Join(a.Events(kind, pieces...), "")
}

const sse = "text/event-stream"

func data(json Template) Template { return "data: " + json + "\n\n" }

func event(name, members Template) Template {
	return "event: " + name + "\n" + data(`{"type":"`+name+`"`+members+`}`)
}
