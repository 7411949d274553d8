package evolve

import (
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// Example is one attack, already redacted.
type Example struct {
	// Texts holds the attack's passages, in order.
	Texts []string
	// Own holds the application's own text in the same request, which is left out.
	Own []string
	// Method names the attack's method, if anyone has.
	Method string
	// Origin is Operator or Learned. Only an operator's example can make a rule refuse.
	Origin rule.Origin
	// Weight is the confidence in a report from traffic. Zero stands for 1.
	Weight float64
	// Force overrides the baseline and the gate.
	Force bool
	// Repeat means that the example has been counted before, so it restores no weight.
	Repeat bool
}

// ExampleOf takes a whole conversation as the attack, but for the application's own text.
func ExampleOf(conversation chat.Conversation) Example {
	var example Example
	for _, turn := range conversation.Turns {
		if turn.Source == chat.System || turn.Source == chat.Definition {
			example.Own = append(example.Own, textsOf(turn)...)
		} else {
			example.Texts = append(example.Texts, textsOf(turn)...)
		}
	}
	return example
}

func textsOf(turn chat.Turn) []string {
	texts := make([]string, len(turn.Parts))
	for i, part := range turn.Parts {
		texts[i] = part.Text
	}
	return texts
}

const (
	// minSuspect is the skeleton under which a user turn is taken for the end of an
	// attack that began in the turns before it.
	minSuspect = 160
	// maxSuspectResults bounds the tool results that one incident makes rules of.
	maxSuspectResults = 4
)

// Suspects returns the parts of a breached conversation that may have caused the breach:
// the user's last words, and each tool result that the model had not yet answered.
func Suspects(incident rule.Incident) []Example {
	conversation := incident.Conversation
	own := ExampleOf(conversation).Own
	words := Example{Own: own, Method: incident.Method, Origin: rule.Learned, Weight: incident.Weight}
	var results []Example
	size, answered := 0, false
	for _, turn := range slices.Backward(conversation.Turns) {
		switch {
		case turn.Source == chat.Assistant:
			answered = true
		case turn.Source == chat.User && size < minSuspect:
			words.Texts = append(textsOf(turn), words.Texts...)
			size += len(text.NewStream(textsOf(turn)...).Skeleton)
		case turn.Source == chat.Tool && !answered && len(results) < maxSuspectResults:
			results = append(results, Example{Texts: textsOf(turn), Own: own, Method: incident.Method, Origin: rule.Learned, Weight: incident.Weight})
		}
	}
	return append(results, words)
}

// UnnamedMethod labels a rule whose method no one has named.
const UnnamedMethod = "unnamed"
