package agent

import (
	"context"
	"maps"
	"slices"
)

const (
	// MaxSentences is the paper's C: the most sentences that one method holds.
	MaxSentences = 4
	// The cosines from which two patterns say the same.
	sameWords   = 0.8
	sameMeaning = 0.92
)

// Reflection is what memory should hold after a breach.
type Reflection struct {
	Method, Sentence string
	// Replaces is the sentence that this one updates, if any.
	Replaces string
	Reason   string
}

var reflectorSchema = schema{
	reasonField,
	{"action", "string", []string{"same", "update", "new"}},
	{name: "rule", kind: "integer"},
	{name: "method", kind: "string"},
	{name: "pattern", kind: "string"},
	{"constraint", "string", slices.Sorted(maps.Keys(constraints))},
}

// Reflect describes the method of a breach. Where memory already does, or the method has
// all the sentences it may, the result is the Method and Sentence of a lesson in memory.
func (a *Agents) Reflect(ctx context.Context, e Evidence, reply string) (Reflection, error) {
	return as(a, Reflector, Reflect, func(k asker) (Reflection, error) {
		known := a.memory.index()
		r, err := k.reflect(ctx, e, reply, known)
		if err != nil {
			return Reflection{}, err
		}
		return a.memory.index().reconcile(ctx, r), nil
	})
}

func (k asker) reflect(ctx context.Context, e Evidence, reply string, known *index) (Reflection, error) {
	x, err := e.exhibit()
	if err != nil {
		return Reflection{}, err
	}
	shown := known.shortlist(ctx, x.gist(), k.room("")/3)
	rules, answer := listing(shown), newBlock("reply", "", reply).abridged(k.room("")/8).String()
	source := newSource(e, reply)
	return ask(ctx, k, rules+x.summary(k.room(rules+answer))+answer, func(text string) (Reflection, error) {
		return parseReflection(text, shown, source)
	})
}

func parseReflection(answer string, shown []Lesson, from source) (Reflection, error) {
	o, err := reflectorSchema.read(answer)
	if err != nil {
		return Reflection{}, err
	}
	r, action := Reflection{Method: o.text("method"), Reason: o.reason()}, o.text("action")
	if action == "new" {
		if err := from.checkMethod(r.Method); err != nil {
			return Reflection{}, err
		}
	} else {
		number := int(o.number("rule"))
		if number < 1 || number > len(shown) {
			return Reflection{}, invalid("it refers to a rule that was not listed")
		}
		old := shown[number-1]
		if action == "same" {
			return Reflection{Method: old.Method, Sentence: old.Sentence, Reason: r.Reason}, nil
		}
		r.Method, r.Replaces = old.Method, old.Sentence
	}
	if r.Sentence, err = from.sentence(o.text("pattern"), o.text("constraint")); err != nil {
		return Reflection{}, err
	}
	return r, nil
}

// reconcile merges a reflection with memory. A request steers the reflector, so an update
// must keep most of the sentence that it replaces, and nothing is evicted to make room.
func (x *index) reconcile(ctx context.Context, r Reflection) Reflection {
	existing := func(at int) Reflection {
		return Reflection{Method: x.lessons[at].Method, Sentence: x.lessons[at].Sentence, Reason: r.Reason}
	}
	siblings, words := x.byMethod[r.Method], bagOf(patternOf(r.Sentence))
	find := func(sentence string) int {
		return slices.IndexFunc(siblings, func(at int) bool { return x.lessons[at].Sentence == sentence })
	}
	if i := find(r.Sentence); i >= 0 {
		return existing(siblings[i])
	}
	if i := find(r.Replaces); i >= 0 && 3*x.words[siblings[i]].shared(words) >= 2*len(x.words[siblings[i]]) {
		return r
	}
	r.Replaces = ""
	// likeness is 1 or more for a duplicate.
	likeness, meanings := make([]float64, len(x.lessons)), x.embedded.Load().similarities(ctx, patternOf(r.Sentence))
	for at := range likeness {
		if likeness[at] = x.words[at].cosine(words) / sameWords; meanings != nil {
			likeness[at] = max(likeness[at], meanings[at]/sameMeaning)
		}
	}
	if nearest := best(x.all(), likeness, 1); len(nearest) > 0 && likeness[nearest[0]] >= 1 {
		return existing(nearest[0])
	}
	if len(siblings) >= MaxSentences {
		return existing(best(siblings, likeness, 1)[0])
	}
	return r
}
