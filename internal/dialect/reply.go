package dialect

import "strconv"

// Reply is the text in a whole reply, or in one event of a streamed reply.
type Reply struct {
	Pieces []Piece
	// Finished lists the choices that end here, and Ended says that the whole reply does.
	Finished []int
	Ended    bool
	// ID is set if a later request can name this reply as its history.
	ID string
	// OnlyTurn, which the reader of a reply sets, leaves out all pieces but those that return.
	OnlyTurn bool
}

// Reset empties r and keeps its storage.
func (r *Reply) Reset() {
	*r = Reply{Pieces: r.Pieces[:0], Finished: r.Finished[:0], OnlyTurn: r.OnlyTurn}
}

// Piece is one string of a reply. A client joins the pieces that share a Choice and a
// Field, so a secret can be split among them.
type Piece struct {
	Kind   PieceKind
	Choice int
	Field  string
	// Block tells apart the stretches of a field that a client sends back as strings of their own.
	Block int
	Text  string
	// At is the JSON value that holds Text. An Echo has none.
	At       Range
	isNumber bool
	// Copy, if it is set, erases a value that repeats Text in a form that cannot be edited, such
	// as token probabilities. It is applied when any of Text is withheld.
	Copy Splice
}

// Set returns the splice that gives a piece another text.
func (p Piece) Set(text string) Splice {
	if p.isNumber {
		return Splice{p.At, []byte(`"` + Escape(text) + `"`)}
	}
	return SetString(p.At, text)
}

// OwnBlock is the Block of a piece that shares it with no other.
const OwnBlock = -1

// PieceKind says how a piece relates to the pieces after it.
type PieceKind int

// The kinds of piece.
const (
	// Whole is complete in itself, like an error message.
	Whole PieceKind = iota
	// Quote is Whole, but repeats the request: a secret in it is no leak, and no judge reads it.
	Quote
	// Echo is running text that exists only within its Copy.
	Echo
	// Aside is other running text, such as a tool's name.
	Aside
	// Reasoning is running text that comes before the answer, or a refusal.
	Reasoning
	// Answer is the reply's content.
	Answer
	// Input is a tool call's arguments. Several can be under way at once.
	Input
)

// Runs reports whether later pieces can continue one of this kind.
func (k PieceKind) Runs() bool { return k >= Echo }

// Returns reports whether text of this kind comes back later in an assistant turn.
func (k PieceKind) Returns() bool { return k >= Reasoning }

// Erase returns the Copy that empties v, which is not set if v is absent.
func Erase(v Value) Splice {
	switch {
	case v.IsEmpty():
		return Splice{}
	case v.Kind() == '[':
		return Replace(v, "[]")
	}
	return Replace(v, "null")
}

// Add adds a piece like the given one for each string in v that a model may have written. Running
// text gets a field for each place, where an item's place is the "index" that clients join it by.
func (r *Reply) Add(v Value, piece Piece) {
	runs := piece.Kind.Runs() && piece.Block != OwnBlock
	if r.OnlyTurn && !piece.Kind.Runs() {
		return
	}
	switch v.Kind() {
	case '"':
		if !v.IsEmpty() && (!r.OnlyTurn || piece.Kind.Returns()) {
			piece.Text, piece.At = v.Text(), v.Range()
			r.Pieces = append(r.Pieces, piece)
		}
	case '0':
		// A secret may be a number, which is then withheld as a string.
		if piece.Kind == Input && piece.Block == OwnBlock && !r.OnlyTurn {
			piece.Text, piece.At, piece.isNumber = string(v.Raw()), v.Range(), true
			r.Pieces = append(r.Pieces, piece)
		}
	case '[':
		for _, item := range v.Items() {
			inner := piece
			if runs {
				inner.Field += "/" + strconv.Itoa(item.Get("index").Int(0))
			}
			r.Add(item, inner)
		}
	case '{':
		if logprobs := v.Get("logprobs"); logprobs.Present() {
			piece.Copy = Erase(logprobs)
		}
		for key, value := range v.Members() {
			inner := piece
			if runs {
				inner.Field += "/" + string(key.Bytes())
				if key.Is("arguments") || key.Is("input") {
					inner.Kind = Input
				}
			}
			r.AddMember(key, value, inner)
		}
	}
}

// AddMember is Add for a member of an object, which it leaves out if the server made it.
func (r *Reply) AddMember(key, value Value, piece Piece) {
	if r.OnlyTurn && !piece.Kind.Runs() {
		return
	}
	// A model chooses the keys of a tool's arguments, so there they say nothing about the value.
	if piece.Kind == Input || !isServerMade(key.Bytes(), value) {
		r.Add(value, piece)
	}
}

// AddInput is Add for a tool call's arguments that come whole, as an object.
func (r *Reply) AddInput(v Value, choice int) {
	r.Add(v, Piece{Kind: Input, Choice: choice, Field: "input", Block: OwnBlock})
}

// isServerMade reports whether a member is an id, a keyword or encoded data, which no model
// writes. A short secret would turn up in those by chance and be taken for a leak.
func isServerMade(key []byte, value Value) bool {
	switch string(key) {
	case "id", "object", "type", "role", "system_fingerprint", "service_tier", "obfuscation", "status", "call_id", "item_id",
		"tool_use_id", "stop_reason", "done_reason", "created_at", "responseId", "finishReason", "createTime":
		return value.IsLabel()
	case "model", "modelVersion", "embedding", "b64_json", "partial_image_b64", "signature", "thought_signature",
		"thoughtSignature", "continuationToken", "encrypted_content", "encrypted_index":
		return value.Kind() == '"'
	}
	return false
}
