package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const maxCompletionBytes = 1 << 20

// parameters says how far a model has fallen back in limitFields and in formats.
type parameters struct{ limit, format int }

// limitFields starts with the older name: a server that rejects it says so, while some
// ignore the newer one silently.
var limitFields = []string{"max_tokens", "max_completion_tokens"}

const (
	formatSchema = iota
	formatObject
	formatNone
)

// negotiate posts a request, and swaps or drops each parameter that the server rejects.
// It remembers only what then worked, since an error can echo the prompt.
func (c *Client) negotiate(ctx context.Context, m *model, req Request) ([]byte, error) {
	m.mu.Lock()
	p := m.parameters
	m.mu.Unlock()
	for {
		body, err := c.post(ctx, "chat/completions", req.wire(p), maxCompletionBytes)
		failure, rejected := errors.AsType[*serverError](err)
		switch {
		case err == nil:
			m.mu.Lock()
			m.parameters = parameters{max(m.parameters.limit, p.limit), max(m.parameters.format, p.format)}
			m.mu.Unlock()
			return body, nil
		case rejected && failure.namesLimit && p.limit < len(limitFields):
			p.limit++
		case rejected && failure.namesFormat && req.Schema.Name != "" && p.format < formatNone:
			p.format++
		default:
			return nil, err
		}
	}
}

func (req Request) wire(p parameters) map[string]any {
	body := map[string]any{"model": req.Model, "messages": req.Messages}
	if p.limit < len(limitFields) {
		body[limitFields[p.limit]] = req.MaxTokens
	}
	switch {
	case req.Schema.Name == "":
	case p.format == formatSchema:
		body["response_format"] = map[string]any{"type": "json_schema", "json_schema": map[string]any{
			"name": req.Schema.Name, "strict": true, "schema": json.RawMessage(req.Schema.JSON),
		}}
	case p.format == formatObject:
		body["response_format"] = map[string]any{"type": "json_object"}
	}
	return body
}

type completion struct {
	Model   string `json:"model"`
	Choices []struct {
		Finish  string `json:"finish_reason"`
		Message struct {
			Content content `json:"content"`
			Refusal string  `json:"refusal"`
		} `json:"message"`
	} `json:"choices"`
	Usage wireUsage `json:"usage"`
}

// content is a string, or the text among an array of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	*c = content(text.String())
	return err
}

func readCompletion(body []byte, req Request) (Reply, error) {
	var answer completion
	if json.Unmarshal(body, &answer) != nil || len(answer.Choices) == 0 {
		return Reply{}, fmt.Errorf("%w: it did not send a chat completion; check the URL", ErrUnavailable)
	}
	choice := answer.Choices[0]
	reply := Reply{Text: withoutReasoning(string(choice.Message.Content)), Model: answer.Model, Usage: answer.Usage.total()}
	switch {
	case wasCut(req, reply.Usage.PromptTokens):
		return reply, fmt.Errorf("%w at %d tokens; raise its context length", ErrInputCut, reply.Usage.PromptTokens)
	case req.lenient:
		reply.Text = cmp.Or(reply.Text, choice.Message.Refusal)
	case choice.Message.Refusal != "", choice.Finish == "content_filter", choice.Finish == "refusal":
		return reply, badAnswer("it is a refusal")
	case choice.Finish == "length", choice.Finish == "max_tokens", choice.Finish == "abort", choice.Finish == "error":
		return reply, badAnswer("it was cut off")
	case reply.Text == "":
		return reply, badAnswer("it is empty")
	}
	return reply, nil
}

// withoutReasoning drops all up to the last closing tag, because the opening tag may be
// absent and the reasoning may quote a closing one. Unfinished reasoning leaves nothing.
func withoutReasoning(text string) string {
	const closing = "</think>"
	if end := strings.LastIndex(text, closing); end >= 0 {
		text = text[end+len(closing):]
	}
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "<think>") {
		return ""
	}
	return text
}
