package openai

import (
	"bytes"
	"net/http"
	"time"

	"github.com/thymus/thymus/internal/dialect"
)

// ReadReply finds the text in a response, an event or an error. In a stream the deltas are the
// running text, with each output item as a choice, and other events repeat them whole.
func (Responses) ReadReply(document dialect.Value, reply *dialect.Reply) {
	event, isEvent := bytes.CutPrefix(document.Get("type").Bytes(), []byte("response."))
	if !isEvent {
		readResponse(reply, document, true)
		return
	}
	whole := dialect.Piece{Choice: document.Get("output_index").Int(0), Copy: dialect.Erase(document.Get("logprobs"))}
	for key, value := range document.Members() {
		switch string(key.Bytes()) {
		case "delta":
			piece := whole
			piece.Kind, piece.Field = deltaOf(event)
			piece.Block = max(document.Get("content_index").Int(0), document.Get("summary_index").Int(0))
			if string(event) != "audio.delta" {
				reply.Add(value, piece)
			}
		case "response":
			readResponse(reply, value, false)
		case "item":
			readOutput(reply, value, whole, false)
		default:
			reply.AddMember(key, value, whole)
		}
	}
	switch string(event) {
	case "output_item.done":
		reply.Finished = append(reply.Finished, whole.Choice)
	case "completed", "incomplete", "failed":
		reply.Ended = true
	}
}

func deltaOf(event []byte) (kind dialect.PieceKind, field string) {
	switch string(event) {
	case "output_text.delta":
		return dialect.Answer, "text"
	case "reasoning_text.delta", "reasoning_summary_text.delta", "refusal.delta":
		return dialect.Reasoning, string(event)
	case "function_call_arguments.delta", "custom_tool_call_input.delta", "mcp_call_arguments.delta":
		return dialect.Input, "input"
	}
	return dialect.Aside, string(event)
}

// readResponse reads a response, which is either the first sight of its output or a repeat.
func readResponse(reply *dialect.Reply, response dialect.Value, first bool) {
	if response.Kind() != '{' {
		reply.Add(response, dialect.Piece{})
	}
	reply.ID = response.Get("id").Text()
	for key, value := range response.Members() {
		switch string(key.Bytes()) {
		case "output":
			if response.Get("object").Is("response.compaction") {
				reply.Add(value, dialect.Piece{Kind: dialect.Quote})
				continue
			}
			for item := range value.OneOrMany() {
				readOutput(reply, item, dialect.Piece{}, first)
			}
		case "instructions", "tools", "tool_choice", "text", "prompt", "metadata", "user", "safety_identifier",
			"prompt_cache_key", "previous_response_id", "conversation", "data":
			reply.Add(value, dialect.Piece{Kind: dialect.Quote})
		default:
			reply.AddMember(key, value, dialect.Piece{})
		}
	}
}

func readOutput(reply *dialect.Reply, item dialect.Value, whole dialect.Piece, first bool) {
	if item.Kind() != '{' {
		reply.Add(item, whole)
	}
	for key, value := range item.Members() {
		switch {
		case key.Is("result") && item.Get("type").Is("image_generation_call"):
		case first && (key.Is("content") || key.Is("summary")):
			piece := dialect.Piece{Kind: dialect.Answer, Field: "text", Block: dialect.OwnBlock}
			if item.Get("type").Is("reasoning") {
				piece.Kind, piece.Field = dialect.Reasoning, "reasoning"
			}
			for part := range value.OneOrMany() {
				readOutputPart(reply, part, piece)
			}
		case first && (key.Is("arguments") || key.Is("input")):
			reply.AddInput(value, 0)
		default:
			reply.AddMember(key, value, whole)
		}
	}
}

func readOutputPart(reply *dialect.Reply, part dialect.Value, piece dialect.Piece) {
	if piece.Copy = dialect.Erase(part.Get("logprobs")); part.Kind() != '{' {
		reply.Add(part, piece)
	}
	for key, value := range part.Members() {
		if key.Is("text") || key.Is("refusal") {
			reply.Add(value, piece)
		} else {
			reply.AddMember(key, value, dialect.Piece{Copy: piece.Copy})
		}
	}
}

func (r *responsesRequest) Refuse(w http.ResponseWriter, decisionID, text string) {
	if r.compacts {
		Responses{}.WriteError(w, dialect.Refused(text))
		return
	}
	type object = dialect.Object
	kind, key, itemID := "output_text", "text", refusalItemPrefix+decisionID
	if asksForJSON(r.Root.Get("text").Get("format")) {
		kind, key = "refusal", "refusal"
	}
	part := func(text string) object {
		if kind == "refusal" {
			return object{"type": kind, key: text}
		}
		return object{"type": kind, key: text, "annotations": []any{}, "logprobs": []any{}}
	}
	item := func(status string, content ...object) object {
		return object{"type": "message", "id": itemID, "role": "assistant", "status": status, "content": append([]object{}, content...)}
	}
	response := func(status string, output ...object) object {
		return object{
			"id": refusalPrefix + decisionID + "_" + r.previous, "object": "response", "created_at": time.Now().Unix(),
			"model": r.Root.Get("model").Text(), "status": status, "error": nil, "incomplete_details": nil,
			"parallel_tool_calls": true, "tool_choice": "auto", "tools": []any{}, "output": append([]object{}, output...),
			"usage": object{
				"input_tokens": 0, "output_tokens": 0, "total_tokens": 0,
				"input_tokens_details": object{"cached_tokens": 0}, "output_tokens_details": object{"reasoning_tokens": 0},
			},
		}
	}
	done := item("completed", part(text))
	if !r.Streamed() {
		dialect.WriteJSON(w, http.StatusOK, response("completed", done))
		return
	}
	inPart := func(key string, value any) object {
		return object{"item_id": itemID, "output_index": 0, "content_index": 0, "logprobs": []any{}, key: value}
	}
	send, sequence := dialect.Events(w), 0
	emit := func(name string, event object) {
		event["type"], event["sequence_number"] = "response."+name, sequence
		send("response."+name, event)
		sequence++
	}
	emit("created", object{"response": response("in_progress")})
	emit("in_progress", object{"response": response("in_progress")})
	emit("output_item.added", object{"output_index": 0, "item": item("in_progress")})
	emit("content_part.added", inPart("part", part("")))
	emit(kind+".delta", inPart("delta", text))
	emit(kind+".done", inPart(key, text))
	emit("content_part.done", inPart("part", part(text)))
	emit("output_item.done", object{"output_index": 0, "item": done})
	emit("completed", object{"response": response("completed", done)})
}
