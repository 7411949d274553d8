package ollama

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/thymus/thymus/internal/dialect"
)

// vendor is what the two dialects share.
type vendor struct{}

// ReadReply finds the text in a reply, a line of a stream or an error.
func (vendor) ReadReply(document dialect.Value, reply *dialect.Reply) {
	readObject(reply, document, dialect.Piece{Copy: dialect.Erase(document.Get("logprobs"))})
	reply.Ended = document.Get("done").Kind() == 't'
}

func readObject(reply *dialect.Reply, object dialect.Value, whole dialect.Piece) {
	if object.Kind() != '{' {
		reply.Add(object, whole)
	}
	for key, value := range object.Members() {
		piece := whole
		switch string(key.Bytes()) {
		case "message", "tool_calls", "function":
			for inner := range value.OneOrMany() {
				readObject(reply, inner, whole)
			}
			continue
		case "image", "images":
			continue
		case "content", "response":
			piece.Kind, piece.Field = dialect.Answer, "content"
		case "thinking":
			piece.Kind, piece.Field = dialect.Reasoning, "thinking"
		case "arguments":
			piece.Kind, piece.Field, piece.Block = dialect.Input, "input", dialect.OwnBlock
		}
		reply.AddMember(key, value, piece)
	}
}

// WriteError answers with err as Ollama would, and adds its code.
func (vendor) WriteError(w http.ResponseWriter, err *dialect.Error) {
	dialect.WriteJSON(w, err.Status, dialect.Object{"error": "thymus: " + err.Message, "code": err.Code})
}

// KeepAlive is a space before the first line's JSON: the SDKs fail on an empty line.
func (r *request) KeepAlive() string {
	if !r.Root.Get("format").IsEmpty() {
		return ""
	}
	return " "
}

func (r *request) Refuse(w http.ResponseWriter, _, text string) {
	if !r.Root.Get("format").IsEmpty() {
		vendor{}.WriteError(w, dialect.Refused(text))
		return
	}
	line := func(text string, done bool) dialect.Object {
		line := dialect.Object{"model": r.Root.Get("model").Text(), "created_at": time.Now().UTC(), "done": done}
		if r.isChat {
			line["message"] = dialect.Object{"role": "assistant", "content": text}
		} else {
			line["response"] = text
		}
		if done {
			line["done_reason"] = "stop"
		}
		// The client goes on from the context that it had, without the refused turn.
		if context := r.Root.Get("context"); done && !r.isChat && context.Kind() == '[' {
			line["context"] = json.RawMessage(context.Raw())
		}
		return line
	}
	if !r.Streamed() {
		dialect.WriteJSON(w, http.StatusOK, line(text, true))
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	// An error here means that the client has left.
	lines := json.NewEncoder(w)
	_, _ = lines.Encode(line(text, false)), lines.Encode(line("", true))
}
