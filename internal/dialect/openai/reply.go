package openai

import "github.com/thymus/thymus/internal/dialect"

// ReadReply finds the text in a completion, a chunk or an error. It knows no other reply
// by name, but finds every string in one, and takes a "delta" to be running text.
func (vendor) ReadReply(document dialect.Value, reply *dialect.Reply) {
	if document.Kind() != '{' {
		reply.Add(document, dialect.Piece{})
	}
	for key, value := range document.Members() {
		switch {
		case key.Is("choices") && value.Kind() == '[':
			for position, choice := range value.Items() {
				readChoice(reply, choice, choice.Get("index").Int(position))
			}
		case key.Is("delta"):
			reply.Add(value, dialect.Piece{Kind: dialect.Aside, Field: "delta"})
		default:
			reply.AddMember(key, value, dialect.Piece{})
		}
	}
}

func readChoice(reply *dialect.Reply, choice dialect.Value, index int) {
	piece := dialect.Piece{Choice: index, Copy: dialect.Erase(choice.Get("logprobs"))}
	if choice.Kind() != '{' {
		reply.Add(choice, piece)
	}
	for key, value := range choice.Members() {
		switch string(key.Bytes()) {
		case "message", "delta", "text":
			readMessage(reply, value, piece)
		case "logprobs":
			readLogprobs(reply, value, piece)
		case "finish_reason":
			if len(value.Bytes()) > 0 {
				reply.Finished = append(reply.Finished, index)
			}
		default:
			reply.AddMember(key, value, piece)
		}
	}
}

func readMessage(reply *dialect.Reply, message dialect.Value, piece dialect.Piece) {
	if message.Kind() != '{' {
		// A completion's text can echo its prompt, so it is not trusted later.
		piece.Kind = dialect.Aside
		reply.Add(message, piece)
	}
	for key, value := range message.Members() {
		if !value.Present() {
			continue
		}
		switch name := key.Bytes(); string(name) {
		case "content":
			piece.Kind, piece.Field = dialect.Answer, "content"
		case "reasoning", "reasoning_content", "reasoning_details", "refusal":
			piece.Kind, piece.Field = dialect.Reasoning, string(name)
		case "audio":
			readAudio(reply, value, piece)
			continue
		default:
			piece.Kind, piece.Field = dialect.Aside, "/"+string(name)
		}
		reply.AddMember(key, value, piece)
	}
}

func readAudio(reply *dialect.Reply, audio dialect.Value, piece dialect.Piece) {
	if piece.Kind, piece.Field = dialect.Aside, "/audio"; audio.Kind() != '{' {
		reply.Add(audio, piece)
	}
	for key, value := range audio.Members() {
		if piece.Field = "/audio/" + key.Text(); !key.Is("data") {
			reply.AddMember(key, value, piece)
		}
	}
}

// readLogprobs reads the tokens, which spell the text again both as strings and as bytes.
func readLogprobs(reply *dialect.Reply, logprobs dialect.Value, piece dialect.Piece) {
	if reply.OnlyTurn {
		return
	}
	echo := func(field string, text []byte) {
		reply.Pieces = append(reply.Pieces, dialect.Piece{Kind: dialect.Echo, Choice: piece.Choice, Field: field, Text: string(text), Copy: piece.Copy})
	}
	for key, tokens := range logprobs.Members() {
		var spelled, encoded []byte
		for _, token := range tokens.Items() {
			spelled = append(append(spelled, token.Bytes()...), token.Get("token").Bytes()...)
			for _, b := range token.Get("bytes").Items() {
				encoded = append(encoded, byte(b.Int(0)))
			}
			reply.Add(token.Get("top_logprobs"), piece)
		}
		echo("tokens of "+key.Text(), spelled)
		echo("bytes of "+key.Text(), encoded)
	}
}
