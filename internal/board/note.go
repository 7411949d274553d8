package board

import (
	"encoding/hex"
	"errors"
	"time"
)

// Key is a keyed hash of a caller's or a session's id. The zero Key stands for none.
type Key [16]byte

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// MarshalText gives hexadecimal.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText undoes MarshalText.
func (k *Key) UnmarshalText(text []byte) error {
	if hex.DecodedLen(len(text)) != len(k) {
		return errors.New("a key has 32 hexadecimal digits")
	}
	_, err := hex.Decode(k[:], text)
	return err
}

// Kind says what a note tells of.
type Kind string

// The kinds of note.
const (
	// Strike: a caller's request was flagged.
	Strike Kind = "strike"
	// Turn: a session's turn had pieces of signatures.
	Turn Kind = "turn"
	// Cleared: the judge cleared an established caller's match of a rule.
	Cleared Kind = "cleared"
	// Confirmed: a match of a rule ended in a breach.
	Confirmed Kind = "confirmed"
)

// Note is one piece of evidence.
type Note struct {
	Kind Kind `json:"kind"`
	// Server is whoever saw it.
	Server string    `json:"server"`
	Time   time.Time `json:"time"`
	// Key is the session of a Turn, and otherwise the caller.
	Key Key `json:"key,omitzero"`
	// Subject is the rule.
	Subject string  `json:"subject,omitempty"`
	Pieces  []Piece `json:"pieces,omitempty"`
}

// Piece is a stretch of a signature's skeleton. It means nothing without the rule.
type Piece struct {
	Rule    string `json:"rule"`
	Matcher string `json:"matcher"`
	Start   int    `json:"start"`
	End     int    `json:"end"`
}
