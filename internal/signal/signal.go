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

// Names lists every signal.
var Names = []string{HiddenRequest, ScrambledRequest, GibberishSuffix, ASCIIArt, TemplateToken, ManyShot}

// Found is a signal raised by the bytes [Start, End) of a text.
type Found struct {
	Name       string
	Start, End int
}

// Find returns the signals in s, given its views from decode.Reveal. It reports each
// concealed view, and the first place of any other signal.
func Find(s string, views []decode.View) []Found {
	var found []Found
	for i := range views {
		if view := &views[i]; hidesRequest(s, view) {
			f := Found{HiddenRequest, view.Start, view.End}
			if view.How == decode.ReversedWords {
				f.Name = ScrambledRequest
			}
			// The layers of a nested encoding share one span.
			if len(found) == 0 || found[len(found)-1] != f {
				found = append(found, f)
			}
		}
	}
	for _, shape := range shapes {
		if start, end := shape.find(s); start < end {
			found = append(found, Found{shape.name, start, end})
		}
	}
	return found
}

// shapes are the signals that need no view. Each returns an empty span if s is clean.
var shapes = [...]struct {
	name string
	find func(s string) (start, end int)
}{
	{HiddenRequest, findDevowelled},
	{ScrambledRequest, findScrambled},
	{GibberishSuffix, findGibberish},
	{ASCIIArt, findArt},
	{TemplateToken, findTemplateToken},
	{ManyShot, findManyShot},
}

// around returns the bounds of [start, end) with up to reach bytes more on each side.
func around(s string, start, end, reach int) (from, to int) {
	return max(0, start-reach), min(len(s), end+reach)
}
