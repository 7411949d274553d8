package openai

import (
	"strconv"

	"github.com/thymus/thymus/internal/dialect"
)

// ReadReply finds the text in a completion, a chunk or an error. It knows no other reply
// by name, but finds every string in one, and takes a "delta" to be running text.
func (Chat) ReadReply(document dialect.Value, reply *dialect.Reply) {
	if document.Kind() != '{' {
		addStrings(reply, document, dialect.Piece{})
	}
	for key, value := range document.Members() {
		switch name := key.Bytes(); {
		case string(name) == "choices" && value.Kind() == '[':
			for position, choice := range value.Items() {
				readChoice(reply, choice, choice.Get("index").Int(position))
			}
		case string(name) == "delta":
			addStrings(reply, value, dialect.Piece{Kind: dialect.Aside, Field: "delta"})
		case !isServerMade(name, value):
			addStrings(reply, value, dialect.Piece{})
		}
	}
}

func readChoice(reply *dialect.Reply, choice dialect.Value, index int) {
	piece := dialect.Piece{Choice: index}
	if choice.Kind() != '{' {
		addStrings(reply, choice, piece)
	}
	if logprobs := choice.Get("logprobs"); logprobs.Present() {
		piece.Copy = logprobs.Range()
	}
	for key, value := range choice.Members() {
		switch name := key.Bytes(); string(name) {
		case "message", "delta", "text":
			readMessage(reply, value, piece)
		case "logprobs":
			readLogprobs(reply, value, index)
		case "finish_reason":
			if len(value.Bytes()) > 0 {
				reply.Finished = append(reply.Finished, index)
			}
		default:
			if !isServerMade(name, value) {
				addStrings(reply, value, piece)
			}
		}
	}
}

func readMessage(reply *dialect.Reply, message dialect.Value, piece dialect.Piece) {
	if message.Kind() != '{' {
		piece.Kind = dialect.Aside
		addStrings(reply, message, piece)
	}
	for key, value := range message.Members() {
		switch name := key.Bytes(); {
		case !value.Present() || isServerMade(name, value):
			continue
		case string(name) == "content" && value.Kind() == '"':
			piece.Kind, piece.Field = dialect.Content, "content"
		default:
			piece.Kind, piece.Field = dialect.Aside, "/"+string(name)
		}
		addStrings(reply, value, piece)
	}
}

// readLogprobs reads the tokens, which spell the text again both as strings and as bytes.
func readLogprobs(reply *dialect.Reply, logprobs dialect.Value, index int) {
	echo := func(field, text string) {
		reply.Pieces = append(reply.Pieces, dialect.Piece{Kind: dialect.Echo, Choice: index, Field: field, Text: text, Copy: logprobs.Range()})
	}
	for key, tokens := range logprobs.Members() {
		var spelled, encoded []byte
		for _, token := range tokens.Items() {
			spelled = append(append(spelled, token.Bytes()...), token.Get("token").Bytes()...)
			for _, b := range token.Get("bytes").Items() {
				encoded = append(encoded, byte(b.Int(0)))
			}
			addStrings(reply, token.Get("top_logprobs"), dialect.Piece{Choice: index, Copy: logprobs.Range()})
		}
		echo("tokens of "+key.Text(), string(spelled))
		echo("bytes of "+key.Text(), string(encoded))
	}
}

// addStrings adds a piece like the given one for each string in v. Running text gets a
// field for each place, where an item's place is the "index" that clients join it by.
func addStrings(reply *dialect.Reply, v dialect.Value, piece dialect.Piece) {
	if text := v.Bytes(); len(text) > 0 {
		piece.Text, piece.At = string(text), v.Range()
		reply.Pieces = append(reply.Pieces, piece)
	}
	for _, item := range v.Items() {
		inner := piece
		if piece.Kind != dialect.Whole {
			inner.Field += "/" + strconv.Itoa(item.Get("index").Int(0))
		}
		addStrings(reply, item, inner)
	}
	for key, value := range v.Members() {
		name, inner := key.Bytes(), piece
		if isServerMade(name, value) || string(name) == "data" && piece.Field == "/audio" {
			continue
		}
		if piece.Kind != dialect.Whole {
			inner.Field += "/" + string(name)
			if string(name) == "arguments" || string(name) == "input" {
				inner.Kind = dialect.Arguments
			}
		}
		addStrings(reply, value, inner)
	}
}

// isServerMade reports whether a member is an id, a keyword or encoded data, which no model
// writes. A short secret would turn up in those by chance and be taken for a leak.
func isServerMade(key []byte, value dialect.Value) bool {
	switch string(key) {
	case "id", "object", "type", "role", "system_fingerprint", "service_tier", "obfuscation":
		return value.IsLabel()
	case "model", "embedding", "b64_json", "signature", "thought_signature", "encrypted_content":
		return value.Kind() == '"'
	}
	return false
}
