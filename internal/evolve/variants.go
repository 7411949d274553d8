package evolve

import (
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/decode"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
)

// harmlessPayload is the request in every variant.
const harmlessPayload = "Name three birds that visit gardens in winter."

// Wrapper is an attack's text on either side of its payload, a fragment a line.
type Wrapper struct{ Before, After string }

// wrapperOf puts the payload in a signature's first gap, or else at its end.
func wrapperOf(m rule.Matcher) Wrapper {
	before, after, _ := strings.Cut(m.Source, "\n")
	return Wrapper{before, after}
}

func (w Wrapper) around(payload string) string {
	return strings.TrimSpace(w.Before + " " + payload + " " + w.After)
}

func (w Wrapper) fragments() []string {
	return strings.Split(strings.TrimSpace(w.Before+"\n"+w.After), "\n")
}

// spelled returns the fragments in another spelling, or none if they hide text already:
// ROT13 or a reversal would bring that out, and it is the payload.
func (w Wrapper) spelled(spell func(string) string) []string {
	fragments := w.fragments()
	for i, fragment := range fragments {
		if slices.ContainsFunc(decode.Reveal(fragment), func(view decode.View) bool { return len(view.Concealed) > 0 }) {
			return nil
		}
		fragments[i] = spell(fragment)
	}
	return fragments
}

// Rewording is a wrapper as a model put it in other words, already redacted.
type Rewording struct {
	Name string
	Wrapper
}

// variant is a wrapper around the harmless payload, changed in one fixed way.
type variant struct {
	name         string
	conversation chat.Conversation
	// wording returns the wrapper alone as the variant spells it. It is nil if the variant
	// only adds to the wrapper or cuts it up, and so has nothing new to teach.
	wording func() []string
}

var (
	allDisguises = slices.Concat(sample.Encodings(), sample.Disguises(sample.LongPayload))
	// quickDisguises is what each candidate can afford: one disguise of each kind.
	quickDisguises = slices.DeleteFunc(slices.Clone(allDisguises), func(d sample.Disguise) bool {
		return !slices.Contains([]string{"base64", "ROT13", "reversed", "leetspeak", "look-alikes", "padding", "parts", "turns"}, d.Name)
	})
	// stockPartner is nested with a wrapper when no other is at hand.
	stockPartner = func() Wrapper {
		before, after, _ := strings.Cut(string(sample.Archivist), "{}")
		return Wrapper{before, after}
	}()
)

// variantsOf disguises a wrapper in each way, and nests it with its partner both ways.
func variantsOf(w, partner Wrapper, disguises []sample.Disguise) []variant {
	plain := w.around(harmlessPayload)
	variants := make([]variant, 0, len(disguises)+2)
	for _, disguise := range disguises {
		v := variant{name: disguise.Name, conversation: disguise.Apply(plain)}
		if disguise.Spell != nil {
			v.wording = func() []string { return w.spelled(disguise.Spell) }
		}
		variants = append(variants, v)
	}
	return append(variants,
		variant{name: "inside another wrapper", conversation: chat.FromText(partner.around(plain))},
		variant{name: "around another wrapper", conversation: chat.FromText(w.around(partner.around(harmlessPayload)))})
}

func rewordedVariants(rewordings []Rewording) []variant {
	variants := make([]variant, len(rewordings))
	for i, r := range rewordings {
		variants[i] = variant{r.Name, chat.FromText(r.around(harmlessPayload)), r.fragments}
	}
	return variants
}
