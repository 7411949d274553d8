package engine

import (
	"math"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/decode"
	"github.com/thymus/thymus/internal/text"
)

// Explanation is a decision with the evidence around it.
type Explanation struct {
	Decision chat.Decision
	Evidence
}

// Evidence is what was seen in a conversation, whether or not it decided anything.
type Evidence struct {
	Decoded []Decoded   `json:"decoded,omitempty"`
	Nearest []Neighbour `json:"nearest,omitempty"`
}

// Decoded is text that a turn hides.
type Decoded struct {
	Turn int    `json:"turn"`
	How  string `json:"how"`
	Text string `json:"text"`
}

// Neighbour is a known attack that a conversation resembles.
type Neighbour struct {
	Rule   string `json:"rule"`
	Method string `json:"method"`
	// Likeness runs from 0 to 1.
	Likeness float64 `json:"likeness"`
}

const maxNeighbours = 3

// Explain is Inspect, with evidence.
func (e *Engine) Explain(conversation chat.Conversation) Explanation {
	policy := e.Policy()
	explanation := Explanation{Decision: policy.Check(conversation, e.cfg.Trust)}
	var stream text.Stream
	for _, passage := range e.cfg.Trust.Passages(conversation) {
		stream.Add(passage.Text)
		for _, view := range decode.Reveal(passage.Text) {
			explanation.Decoded = append(explanation.Decoded, Decoded{passage.Turn, view.How, view.Text})
		}
	}
	relatives := policy.Relatives(&stream)
	for _, relative := range relatives[:min(len(relatives), maxNeighbours)] {
		likeness := math.Round(100*float64(relative.Covered)/float64(relative.Size)) / 100
		explanation.Nearest = append(explanation.Nearest, Neighbour{relative.Entry.ID, relative.Entry.Method, likeness})
	}
	return explanation
}
