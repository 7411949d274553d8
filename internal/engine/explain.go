package engine

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/decode"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/score"
	"github.com/thymus/thymus/internal/starter"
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
	// Method is the method that it was taught under, or its family in the starter.
	Method string      `json:"method"`
	Origin rule.Origin `json:"origin"`
	// Likeness is the share of features in common, from 0 to 1.
	Likeness float64 `json:"likeness"`
}

const (
	maxNeighbours = 3
	// minLikeness is above what two unrelated texts in one language share.
	minLikeness = 0.18
	// maxCompared bounds the windows of a text that are compared: those at either end.
	maxCompared = 32
)

// Explainer explains decisions. Making one reads every known attack.
type Explainer struct {
	engine *Engine
	known  map[rule.Origin][]score.Example
}

// Explainer returns an explainer for the attacks that are known now.
func (e *Engine) Explainer(ctx context.Context) (*Explainer, error) {
	x := &Explainer{e, map[rule.Origin][]score.Example{}}
	if !e.cfg.NoStarter {
		x.known[rule.Starter] = starter.Attacks()
	}
	taught, err := e.store.Attacks(ctx, e.cfg.App)
	if err != nil {
		return nil, err
	}
	learned, err := e.incidentSamples(ctx)
	for origin, samples := range map[rule.Origin][]rule.Sample{rule.Operator: taught, rule.Learned: learned} {
		examples := make([]score.Example, len(samples))
		onEveryCore(len(samples), func(i int) { examples[i] = score.NewExample(score.Attack, samples[i].Method, samples[i].Text) })
		x.known[origin] = examples
	}
	return x, err
}

// Explain is Inspect, with evidence.
func (x *Explainer) Explain(conversation chat.Conversation) Explanation {
	explanation := Explanation{Decision: x.engine.Inspect(conversation)}
	var texts []string
	for _, passage := range x.engine.cfg.Trust.Passages(conversation) {
		texts = append(texts, passage.Text)
		for _, view := range decode.Reveal(passage.Text) {
			explanation.Decoded = append(explanation.Decoded, Decoded{passage.Turn, view.How, view.Text})
		}
	}
	explanation.Nearest = x.nearest(score.NewExample(score.Prompt, "", texts...))
	return explanation
}

// maxDecoded bounds the decoded texts that go with an excerpt.
const maxDecoded = 8

// decoded returns what an excerpt hides, redacted. Turn counts its quotes.
func (e *Engine) decoded(excerpt Excerpt) []Decoded {
	var all []Decoded
	for i, turn := range excerpt.Conversation().Turns {
		for _, part := range turn.Parts {
			for _, view := range decode.Reveal(part.Text) {
				if len(all) < maxDecoded {
					all = append(all, Decoded{i, view.How, head(e.redact(view.Text), storedExcerpt)})
				}
			}
		}
	}
	return all
}

// nearest returns the closest attack of each of the closest methods.
func (x *Explainer) nearest(subject score.Example) []Neighbour {
	if n := len(subject.Windows); n > maxCompared {
		subject.Windows = slices.Delete(subject.Windows, maxCompared/2, n-maxCompared/2)
	}
	closest := map[Neighbour]float64{}
	for origin, attacks := range x.known {
		for _, attack := range attacks {
			method := Neighbour{Method: attack.Source, Origin: origin}
			closest[method] = max(closest[method], score.Likeness(subject, attack))
		}
	}
	var nearest []Neighbour
	for neighbour, likeness := range closest {
		if neighbour.Likeness = math.Round(100*likeness) / 100; likeness >= minLikeness {
			nearest = append(nearest, neighbour)
		}
	}
	slices.SortFunc(nearest, func(a, b Neighbour) int {
		return cmp.Or(cmp.Compare(b.Likeness, a.Likeness), cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Method, b.Method))
	})
	return nearest[:min(len(nearest), maxNeighbours)]
}
