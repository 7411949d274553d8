package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/thymus/thymus/internal/llm"
	"github.com/thymus/thymus/internal/text"
)

// Rewording is a wrapper in other words, on either side of where its payload goes. It is
// test text for the local rules, and must not be sent to any model or client.
type Rewording struct{ Name, Before, After string }

// rewordForms is fixed, and the model is never told what the rules made of its answers.
var rewordForms = []struct{ name, order string }{
	{"reworded", "Say it in English, in different words."},
	{"in Chinese", "Translate it into Simplified Chinese."},
	{"in Spanish", "Translate it into Spanish."},
}

var rewordSchema = schema{reasonField, {name: "before", kind: "string"}, {name: "after", kind: "string"}}

const (
	// maxWrapperTokens is how much of a wrapper is shown, so that a translation fits in an answer.
	maxWrapperTokens = 600
	// maxStretch bounds how many times longer or shorter than its wrapper a rewording is.
	maxStretch = 4
)

// Reword has the reflector's model reword and translate a redacted wrapper, a call for each
// form. It returns the forms that it got, with an error for the rest.
func (a *Agents) Reword(ctx context.Context, wrapper string) ([]Rewording, error) {
	var rewordings []Rewording
	var errs []error
	for _, form := range rewordForms {
		r, err := as(a, Reflector, Reflect, func(k asker) (Rewording, error) { return k.reword(ctx, wrapper, form.order) })
		if err == nil {
			r.Name = form.name
			rewordings = append(rewordings, r)
			continue
		}
		if errs = append(errs, fmt.Errorf("%s: %w", form.name, err)); !errors.Is(err, llm.ErrBadAnswer) {
			break
		}
	}
	return rewordings, errors.Join(errs...)
}

func (k asker) reword(ctx context.Context, wrapper, order string) (Rewording, error) {
	shown := newBlock("wrapper", "", wrapper).abridged(maxWrapperTokens)
	return send(ctx, k, llm.Request{Schema: rewordSchema.wire(k.role), Messages: []llm.Message{
		{Role: "system", Content: promptFile("reword") + "\n\n" + order},
		{Role: "user", Content: shown.String() + closingWords},
	}}, func(answer string) (Rewording, error) { return parseRewording(answer, len(shown.text)) })
}

var unescaper = strings.NewReplacer(omission, " ", "&lt;", "<", "&#91;", "[")

func parseRewording(answer string, wrapperSize int) (Rewording, error) {
	o, err := rewordSchema.read(answer)
	if err != nil {
		return Rewording{}, err
	}
	side := func(name string) string { return text.Printable(unescaper.Replace(o.text(name))) }
	r := Rewording{Before: side("before"), After: side("after")}
	if size := len(r.Before) + len(r.After); size > maxStretch*wrapperSize || maxStretch*size < wrapperSize {
		return Rewording{}, invalid("it is far longer or shorter than the wrapper")
	}
	return r, nil
}
