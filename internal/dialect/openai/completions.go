package openai

import (
	"net/http"
	"net/url"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// Completions is the dialect of the older API, in which a model continues a text.
type Completions struct{ vendor }

var completionsShape = withSettings(dialect.Shape{
	"prompt_embeds": func(c *dialect.Collector, v dialect.Value) {
		if !v.IsEmpty() {
			c.Bypass("embeddings", v)
		}
	},
}).With(dialect.Skip, "prompt", "suffix", "best_of", "echo")

type completionsRequest struct{ body }

// Read parses a completion request. All its prompts are one user turn, since each of them is new.
func (Completions) Read(_ *url.URL, data []byte) (dialect.Request, error) {
	b, err := dialect.ReadObject(data, func(c *dialect.Collector, root dialect.Value) {
		prompts := root.Get("prompt")
		if prompts.Last(func(prompt dialect.Value) bool { return prompt.Kind() != '"' }).Kind() != 0 {
			c.Bypass("token ids", prompts)
		}
		c.Content(prompts)
		c.Content(root.Get("suffix"))
		c.EndTurn(chat.User, "")
		completionsShape.Define(c, root)
	})
	if err != nil {
		return nil, err
	}
	return &completionsRequest{body{b}}, nil
}

// Edit puts the instruction before each prompt, as the model goes on from a prompt's end.
func (r *completionsRequest) Edit(decision chat.Decision) ([]byte, error) {
	if r.Root.Get("echo").Kind() == 't' {
		decision = withoutAgentsWords(decision)
	}
	return r.Constrain(decision, func(text string) (splices []dialect.Splice) {
		for prompt := range r.Root.Get("prompt").OneOrMany() {
			if len(splices) < maxBatch {
				splices = append(splices, dialect.Precede(prompt, text)...)
			}
		}
		return splices
	}, dialect.Nowhere)
}

func (r *completionsRequest) KeepAlive() string {
	if asksForJSON(r.Root.Get("response_format")) {
		return ""
	}
	return r.body.KeepAlive()
}

func (r *completionsRequest) Refuse(w http.ResponseWriter, decisionID, text string) {
	if asksForJSON(r.Root.Get("response_format")) {
		Completions{}.WriteError(w, dialect.Refused(text))
		return
	}
	prompts, finish := 0, "content_filter"
	for _, prompt := range r.Root.Get("prompt").Items() {
		if prompt.Kind() != '0' {
			prompts++
		}
	}
	reply := completion{ID: "cmpl-" + decisionID, Object: "text_completion"}
	r.complete(w, reply, max(prompts, 1), choice{Text: &text, FinishReason: &finish})
}
