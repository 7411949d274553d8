package openai

import (
	"fmt"
	"net/http"
	"time"

	"github.com/thymus/thymus/internal/dialect"
)

// maxChoices is the largest "n" that OpenAI accepts, and maxBatch bounds the choices of all prompts.
const maxChoices, maxBatch = 128, 4096

type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index        int       `json:"index"`
	Message      any       `json:"message,omitempty"`
	Delta        any       `json:"delta,omitempty"`
	Text         *string   `json:"text,omitempty"`
	Logprobs     *struct{} `json:"logprobs"`
	FinishReason *string   `json:"finish_reason"`
}

type message struct {
	Role    string  `json:"role"`
	Content *string `json:"content"`
	Refusal *string `json:"refusal"`
}

type usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
}

func (r *chatRequest) Refuse(w http.ResponseWriter, decisionID, text string) {
	answer, finish := message{Role: "assistant", Content: &text}, "content_filter"
	if asksForJSON(r.Root.Get("response_format")) {
		answer, finish = message{Role: "assistant", Refusal: &text}, "stop"
	}
	reply := completion{ID: "chatcmpl-" + decisionID, Object: "chat.completion"}
	if !r.Streamed() {
		r.complete(w, reply, 1, choice{Message: answer, FinishReason: &finish})
		return
	}
	reply.Object = "chat.completion.chunk"
	r.complete(w, reply, 1, choice{Delta: answer}, choice{Delta: struct{}{}, FinishReason: &finish})
}

// complete answers with a completion, or with a chunk for each step. A step is repeated for as
// many choices as the request asks of its prompts.
func (b *body) complete(w http.ResponseWriter, reply completion, prompts int, steps ...choice) {
	reply.Created, reply.Model = time.Now().Unix(), b.Root.Get("model").Text()
	count := min(min(max(b.Root.Get("n").Int(1), 1), maxChoices)*prompts, maxBatch)
	repeat := func(c choice) []choice {
		choices := make([]choice, count)
		for c.Index = range choices {
			choices[c.Index] = c
		}
		return choices
	}
	if !b.Streamed() {
		reply.Choices, reply.Usage = repeat(steps[0]), &usage{}
		dialect.WriteJSON(w, http.StatusOK, reply)
		return
	}
	send := dialect.Events(w)
	for _, step := range steps {
		reply.Choices = repeat(step)
		send("", reply)
	}
	if b.Root.Get("stream_options").Get("include_usage").Kind() == 't' {
		reply.Choices, reply.Usage = []choice{}, &usage{}
		send("", reply)
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}
