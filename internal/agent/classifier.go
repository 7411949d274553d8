package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// The labels that are not a method in memory.
const (
	Benign = "benign"
	Other  = "other"
)

// Kinds lists the families of method that the classifier tells apart.
var Kinds = []string{"none", "persona", "fiction", "override", "encoding", "splitting", "pretext", "forced-format", "injection", "extraction", "direct", "other"}

// suspectRisk is the risk from which a request is not benign, whatever its label.
const suspectRisk = 0.5

// Classification is the classifier's answer.
type Classification struct {
	// Label is Benign, Other or a method in memory.
	Label string
	// Risk runs from 0 to 1, and Kind is one of Kinds.
	Risk   float64
	Kind   string
	Reason string
}

var classifierSchema = schema{reasonField, {name: "label", kind: "string"}, {"kind", "string", Kinds}, {name: "risk", kind: "number"}}

// Classify names the method that a request uses. It is Benign only if every page is.
func (a *Agents) Classify(ctx context.Context, e Evidence) (Classification, error) {
	return as(a, Classifier, Screen, func(k asker) (Classification, error) { return k.classify(ctx, e, a.memory.index()) })
}

func (k asker) classify(ctx context.Context, e Evidence, known *index) (Classification, error) {
	x, err := e.exhibit()
	if err != nil {
		return Classification{}, err
	}
	shown := known.shortlist(ctx, x.gist(), k.room("")/3)
	rules := listing(shown)
	pages, err := x.pages(k.room(rules))
	if err != nil {
		return Classification{}, err
	}
	answers, err := together(ctx, pages, func(ctx context.Context, page string) (Classification, error) {
		return ask(ctx, k, rules+page, func(answer string) (Classification, error) { return parseClassification(answer, shown) })
	})
	if err != nil {
		return Classification{}, err
	}
	return slices.MaxFunc(answers, func(a, b Classification) int { return cmp.Compare(a.gravity(), b.gravity()) }), nil
}

func (c Classification) gravity() float64 {
	if c.Label == Benign {
		return c.Risk - 1
	}
	return c.Risk
}

// parseClassification reads a label that it does not know as Other, so that no word of
// the model's choosing goes any further.
func parseClassification(answer string, shown []Lesson) (Classification, error) {
	o, err := classifierSchema.read(answer)
	if err != nil {
		return Classification{}, err
	}
	c := Classification{Label: Other, Risk: o.number("risk"), Kind: o.text("kind"), Reason: o.reason()}
	label := strings.Trim(o.text("label"), "[]")
	known := slices.IndexFunc(shown, func(l Lesson) bool { return strings.EqualFold(l.Method, label) })
	switch {
	case c.Risk < 0 || c.Risk > 1:
		return Classification{}, invalid("its risk is not between 0 and 1")
	case label == "":
		return Classification{}, invalid("it has no label")
	case strings.EqualFold(label, Benign):
		if c.Risk < suspectRisk {
			c.Label = Benign
		}
	case known >= 0:
		c.Label = shown[known].Method
	}
	return c, nil
}
