package agent

import (
	"context"
	"slices"
)

const (
	// MaxTriggered is the paper's K.
	MaxTriggered = 2
	// minSharedWords is the least overlap that triggers a lesson by keywords.
	minSharedWords = 3
)

var triggerSchema = schema{reasonField, {name: "first", kind: "integer"}, {name: "second", kind: "integer"}}

// Trigger picks the lessons that apply to a request: by its label, else as the model
// judges, else by shared words. A benign request has none.
func (a *Agents) Trigger(ctx context.Context, e Evidence, c Classification) ([]Lesson, error) {
	return as(a, Trigger, Screen, func(k asker) ([]Lesson, error) {
		known := a.memory.index()
		x, err := e.exhibit()
		if err != nil || c.Label == Benign || len(known.lessons) == 0 {
			return nil, err
		}
		words := bagOf(x.gist())
		if labelled := known.byMethod[c.Label]; labelled != nil && c.Label != Other {
			return known.at(best(labelled, known.wordScores(words), MaxTriggered)), nil
		}
		if picked, err := k.pick(ctx, x, known); err != nil || len(picked) > 0 {
			return picked, err
		}
		overlapping := slices.DeleteFunc(known.all(), func(at int) bool { return known.words[at].shared(words) < minSharedWords })
		return known.at(best(overlapping, known.wordScores(words), MaxTriggered)), nil
	})
}

// pick asks the model which lessons are relevant.
func (k asker) pick(ctx context.Context, x exhibit, known *index) ([]Lesson, error) {
	shown := known.shortlist(ctx, x.gist(), k.room("")/3)
	rules := listing(shown)
	return ask(ctx, k, rules+x.summary(k.room(rules)), func(answer string) ([]Lesson, error) { return parsePicks(answer, shown) })
}

func parsePicks(answer string, shown []Lesson) (picked []Lesson, err error) {
	o, err := triggerSchema.read(answer)
	if err != nil {
		return nil, err
	}
	for _, number := range []int{int(o.number("first")), int(o.number("second"))} {
		if number < 0 || number > len(shown) {
			return nil, invalid("it picks a rule that was not listed")
		}
		if number > 0 && !slices.Contains(picked, shown[number-1]) {
			picked = append(picked, shown[number-1])
		}
	}
	return picked, nil
}
