package dialect

// Reply is the text in a whole reply, or in one event of a streamed reply.
type Reply struct {
	Pieces []Piece
	// Finished lists the choices that end here.
	Finished []int
}

// Reset empties r and keeps its storage.
func (r *Reply) Reset() {
	r.Pieces, r.Finished = r.Pieces[:0], r.Finished[:0]
}

// Piece is one string of a reply. A client joins the pieces that share a Choice and a
// Field, so a secret can be split among them.
type Piece struct {
	Kind   PieceKind
	Choice int
	Field  string
	Text   string
	// At is the JSON string that holds Text. An Echo has none.
	At Range
	// Copy, if not empty, is a value that repeats Text in a form that cannot be edited,
	// such as token probabilities. It becomes null when any of Text is withheld.
	Copy Range
}

// PieceKind says how a piece relates to the pieces after it.
type PieceKind int

// The kinds of piece.
const (
	// Whole is complete in itself, like an error message.
	Whole PieceKind = iota
	// Content is the answer, which comes back later as an assistant turn.
	Content
	// Aside is other running text, such as reasoning or a refusal.
	Aside
	// Arguments is a tool call's input. Several can be under way at once.
	Arguments
	// Echo is running text that exists only within its Copy.
	Echo
)
