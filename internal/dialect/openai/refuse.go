package openai

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// maxChoices is the largest "n" that OpenAI accepts.
const maxChoices = 128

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

func (r *request) Refuse(w http.ResponseWriter, decisionID, text string) {
	answer, finish := message{Role: "assistant", Content: &text}, "content_filter"
	if format := r.root.Get("response_format").Get("type").Text(); format == "json_schema" || format == "json_object" {
		// Prose as content would break the caller's parser.
		answer, finish = message{Role: "assistant", Refusal: &text}, "stop"
	}
	reply := completion{ID: "chatcmpl-" + decisionID, Created: time.Now().Unix(), Model: r.root.Get("model").Text()}
	if !r.Streamed() {
		reply.Object, reply.Usage = "chat.completion", &usage{}
		reply.Choices = r.choices(choice{Message: answer, FinishReason: &finish})
		writeJSON(w, http.StatusOK, reply)
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	reply.Object = "chat.completion.chunk"
	send := func(choices []choice) {
		reply.Choices = choices
		// Strings and numbers always marshal.
		data, _ := json.Marshal(reply)
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	send(r.choices(choice{Delta: answer}))
	send(r.choices(choice{Delta: struct{}{}, FinishReason: &finish}))
	if r.root.Get("stream_options").Get("include_usage").Kind() == 't' {
		reply.Usage = &usage{}
		send([]choice{})
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// choices repeats c as many times as the request asks.
func (r *request) choices(c choice) []choice {
	choices := make([]choice, min(max(r.root.Get("n").Int(1), 1), maxChoices))
	for i := range choices {
		c.Index = i
		choices[i] = c
	}
	return choices
}
