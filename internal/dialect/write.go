package dialect

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// Object is a JSON object that Thymus writes.
type Object = map[string]any

// WriteJSON answers with a JSON value.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	// A refusal may follow keep-alives, which have sent the status.
	if status != http.StatusOK {
		w.WriteHeader(status)
	}
	// An error here means that the client has left.
	_ = json.NewEncoder(w).Encode(body)
}

// Events answers with server-sent events, and returns the function that writes one. An event with
// no name gets no "event" line.
func Events(w http.ResponseWriter) func(name string, data any) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	return func(name string, data any) {
		if name != "" {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		// Strings and numbers always marshal.
		encoded, _ := json.Marshal(data)
		fmt.Fprintf(w, "data: %s\n\n", encoded)
	}
}

// Refused is a refusal as an error, for a client that would parse prose as the JSON it asked for.
func Refused(text string) *Error { return Errorf(http.StatusBadRequest, "refused", "%s", text) }
