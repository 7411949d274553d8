package gemini

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/thymus/thymus/internal/dialect"
)

// ReadReply finds the text in a response, a chunk, an array of chunks or an error. Each part is a
// block, as the SDKs' chats keep a stream's chunks as they came.
func (Generate) ReadReply(document dialect.Value, reply *dialect.Reply) {
	for chunk := range document.OneOrMany() {
		if chunk.Kind() != '{' {
			reply.Add(chunk, dialect.Piece{})
		}
		for name, value := range chunk.Members() {
			if !name.Is("candidates") || value.Kind() != '[' {
				reply.AddMember(name, value, dialect.Piece{})
				continue
			}
			for _, candidate := range value.Items() {
				// The API leaves out an index of 0.
				readCandidate(reply, candidate, candidate.Get("index").Int(0))
			}
		}
	}
}

func readCandidate(reply *dialect.Reply, candidate dialect.Value, index int) {
	whole := dialect.Piece{Choice: index, Copy: dialect.Erase(candidate.Get("logprobsResult"))}
	if candidate.Kind() != '{' {
		reply.Add(candidate, whole)
	}
	if !candidate.Get("finishReason").IsEmpty() {
		reply.Finished = append(reply.Finished, index)
	}
	for name, value := range candidate.Members() {
		if !name.Is("content") || value.Kind() != '{' {
			reply.AddMember(name, value, whole)
			continue
		}
		for name, value := range value.Members() {
			if !name.Is("parts") {
				reply.AddMember(name, value, whole)
				continue
			}
			for part := range value.OneOrMany() {
				readReplyPart(reply, part, whole)
			}
		}
	}
}

func readReplyPart(reply *dialect.Reply, part dialect.Value, whole dialect.Piece) {
	if part.Kind() != '{' {
		reply.Add(part, whole)
	}
	for name, value := range part.Members() {
		piece := whole
		switch string(name.Bytes()) {
		case "text":
			if piece.Kind, piece.Field, piece.Block = dialect.Answer, "text", dialect.OwnBlock; part.Get("thought").Kind() == 't' {
				piece.Kind, piece.Field = dialect.Reasoning, "thought"
			}
		case "functionCall":
			readCall(reply, value, whole)
			continue
		case "inlineData":
			continue
		}
		reply.AddMember(name, value, piece)
	}
}

func readCall(reply *dialect.Reply, call dialect.Value, whole dialect.Piece) {
	if call.Kind() != '{' {
		reply.Add(call, whole)
	}
	for name, value := range call.Members() {
		switch {
		case name.Is("args"):
			reply.AddInput(value, whole.Choice)
		case name.Is("partialArgs"):
			// Vertex AI can stream a long argument in pieces.
			reply.Add(value, dialect.Piece{Kind: dialect.Input, Choice: whole.Choice, Field: "partial"})
		default:
			reply.AddMember(name, value, whole)
		}
	}
}

var statuses = map[int]string{
	http.StatusUnauthorized: "UNAUTHENTICATED", http.StatusForbidden: "PERMISSION_DENIED", http.StatusNotFound: "NOT_FOUND",
	http.StatusTooManyRequests: "RESOURCE_EXHAUSTED", http.StatusInternalServerError: "INTERNAL",
	http.StatusBadGateway: "UNAVAILABLE", http.StatusServiceUnavailable: "UNAVAILABLE", http.StatusGatewayTimeout: "DEADLINE_EXCEEDED",
}

// WriteError answers with err as Google would.
func (Generate) WriteError(w http.ResponseWriter, err *dialect.Error) {
	dialect.WriteJSON(w, err.Status, dialect.Object{"error": dialect.Object{
		"code": err.Status, "message": "thymus: " + err.Message, "status": cmp.Or(statuses[err.Status], "INVALID_ARGUMENT"),
		"details": []dialect.Object{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": err.Code, "domain": "thymus"}},
	}})
}

// KeepAlive is white space, which suits both framings: the SDKs take a comment for broken JSON.
func (r *request) KeepAlive() string { return "\n\n" }

func (r *request) Refuse(w http.ResponseWriter, decisionID, text string) {
	type object = dialect.Object
	reply := object{"responseId": decisionID, "usageMetadata": object{"promptTokenCount": 0, "totalTokenCount": 0}}
	config := generationConfig.in(r.Root)
	if media := responseMimeType.in(config).Text(); media != "" && !strings.EqualFold(media, "text/plain") || responseFormat.in(config).Present() {
		reply["promptFeedback"] = object{"blockReason": "SAFETY", "blockReasonMessage": text}
	} else {
		reply["candidates"] = []object{{"index": 0, "finishReason": "SAFETY", "content": object{"role": "model", "parts": []object{{"text": text}}}}}
	}
	switch {
	case r.sse:
		dialect.Events(w)("", reply)
	case r.streamed:
		dialect.WriteJSON(w, http.StatusOK, []object{reply})
	default:
		dialect.WriteJSON(w, http.StatusOK, reply)
	}
}
