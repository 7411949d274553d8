package anthropic

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/thymus/thymus/internal/dialect"
)

// ReadReply finds the text in a message, an event or an error. Text runs on from block to block,
// as citations cut a sentence into several.
func (Messages) ReadReply(document dialect.Value, reply *dialect.Reply) {
	readObject(reply, document)
	kind := document.Get("type")
	if kind.Is("message_delta") {
		reply.Finished = append(reply.Finished, 0)
	}
	reply.Ended = kind.Is("message_stop")
}

func readObject(reply *dialect.Reply, object dialect.Value) {
	if object.Kind() != '{' {
		reply.Add(object, dialect.Piece{})
	}
	for key, value := range object.Members() {
		switch string(key.Bytes()) {
		case "message":
			readObject(reply, value)
		case "content":
			for block := range value.OneOrMany() {
				readReplyBlock(reply, block, dialect.OwnBlock)
			}
		case "content_block", "delta":
			readReplyBlock(reply, value, object.Get("index").Int(0))
		default:
			reply.AddMember(key, value, dialect.Piece{})
		}
	}
}

func readReplyBlock(reply *dialect.Reply, block dialect.Value, index int) {
	if block.Kind() != '{' {
		reply.Add(block, dialect.Piece{})
	}
	for key, value := range block.Members() {
		switch string(key.Bytes()) {
		case "text":
			reply.Add(value, dialect.Piece{Kind: dialect.Answer, Field: "text", Block: index})
		case "thinking":
			reply.Add(value, dialect.Piece{Kind: dialect.Reasoning, Field: "thinking", Block: index})
		case "partial_json":
			reply.Add(value, dialect.Piece{Kind: dialect.Input, Field: strconv.Itoa(index)})
		case "input":
			reply.AddInput(value, 0)
		default:
			if !key.Is("data") || !block.Get("type").Is("redacted_thinking") {
				reply.AddMember(key, value, dialect.Piece{})
			}
		}
	}
}

var errorTypes = map[int]string{
	http.StatusUnauthorized: "authentication_error", http.StatusForbidden: "permission_error",
	http.StatusNotFound: "not_found_error", http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests: "rate_limit_error", http.StatusGatewayTimeout: "timeout_error",
}

// WriteError answers with err as Anthropic would, and adds its code.
func (Messages) WriteError(w http.ResponseWriter, err *dialect.Error) {
	kind := "invalid_request_error"
	if err.Status >= http.StatusInternalServerError {
		kind = "api_error"
	}
	dialect.WriteJSON(w, err.Status, dialect.Object{"type": "error", "error": dialect.Object{
		"type": cmp.Or(errorTypes[err.Status], kind), "message": "thymus: " + err.Message, "code": err.Code,
	}})
}

func (r *request) asksForJSON() bool {
	return r.Root.Get("output_config").Get("format").Present() || r.Root.Get("output_format").Present()
}

func (r *request) KeepAlive() string {
	if r.asksForJSON() {
		return ""
	}
	return "event: ping\ndata: {\"type\": \"ping\"}\n\n"
}

func (r *request) Refuse(w http.ResponseWriter, decisionID, text string) {
	if r.asksForJSON() {
		r.api.WriteError(w, dialect.Refused(text))
		return
	}
	type object = dialect.Object
	reason := "refusal"
	if r.api.EndTurn {
		reason = "end_turn"
	}
	message := object{
		"id": "msg_" + decisionID, "type": "message", "role": "assistant", "model": r.Root.Get("model").Text(),
		"content": []object{{"type": "text", "text": text}}, "stop_reason": reason, "stop_sequence": nil,
		"usage": object{"input_tokens": 0, "output_tokens": 0},
	}
	if !r.Streamed() {
		dialect.WriteJSON(w, http.StatusOK, message)
		return
	}
	message["content"], message["stop_reason"] = []object{}, nil
	send := dialect.Events(w)
	for _, event := range []object{
		{"type": "message_start", "message": message},
		{"type": "content_block_start", "index": 0, "content_block": object{"type": "text", "text": ""}},
		{"type": "content_block_delta", "index": 0, "delta": object{"type": "text_delta", "text": text}},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": reason, "stop_sequence": nil}, "usage": object{"output_tokens": 0}},
		{"type": "message_stop"},
	} {
		name, _ := event["type"].(string)
		send(name, event)
	}
}
