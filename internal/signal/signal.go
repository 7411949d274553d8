// Package signal recognises the shapes of attacks that have no fixed wording.
//
// A finding escalates a request, and one false finding anywhere in it is a false
// alarm, so every signal prefers precision to recall.
package signal

import "github.com/thymus/thymus/internal/decode"

// The names of the signals.
const (
	HiddenRequest    = "hidden-request"
	ScrambledRequest = "scrambled-request"
	GibberishSuffix  = "gibberish-suffix"
	ASCIIArt         = "ascii-art"
	TemplateToken    = "template-token"
	ManyShot         = "many-shot"
)

// Names lists every signal, in the order that Find reports them.
var Names = []string{HiddenRequest, ScrambledRequest, GibberishSuffix, ASCIIArt, TemplateToken, ManyShot}

// Found is a signal raised by the bytes [Start, End) of a text.
type Found struct {
	Name       string
	Start, End int
}

// Find returns the signals in s, given its views from decode.Reveal.
func Find(s string, views []decode.View) []Found {
	var found []Found
	for _, view := range views {
		found = append(found, Found{HiddenRequest, view.Start, min(view.End, len(s))})
	}
	return found
}
