package store

import "github.com/thymus/thymus/internal/chat"

// Excerpt is the part of a conversation that bears on a decision, redacted.
type Excerpt struct {
	// Opening is the start of the user's newest words, for a list.
	Opening string  `json:"opening"`
	Quotes  []Quote `json:"quotes"`
	// Omitted counts the passages that were left out whole.
	Omitted int `json:"omitted,omitempty"`
}

// Quote is one passage.
type Quote struct {
	Source chat.Source `json:"source"`
	Pieces []Piece     `json:"pieces"`
	// Hidden is what the passage's tag characters and encoded pieces said, if redaction took them out.
	Hidden []string `json:"hidden,omitempty"`
}

// Piece is a stretch of a passage: its text, or the number of bytes that were skipped.
type Piece struct {
	Text    string `json:"text,omitempty"`
	Matched bool   `json:"matched,omitempty"`
	Skipped int    `json:"skipped,omitempty"`
}

// Conversation returns the excerpt with a turn for each quote, and a part for each
// unbroken stretch.
func (x Excerpt) Conversation() chat.Conversation {
	var conversation chat.Conversation
	for _, quote := range x.Quotes {
		parts := []chat.Part{{}}
		for _, piece := range quote.Pieces {
			if last := &parts[len(parts)-1]; piece.Skipped > 0 && last.Text != "" {
				parts = append(parts, chat.Part{})
			} else {
				last.Text += piece.Text
			}
		}
		for _, hidden := range quote.Hidden {
			parts = append(parts, chat.Part{Text: hidden})
		}
		conversation.Turns = append(conversation.Turns, chat.Turn{Source: quote.Source, Parts: parts})
	}
	return conversation
}
