package main

import "fmt"

const model = "gpt-4o-mini"

// api is a way to send Thymus a prompt.
type api struct {
	name, path string
	request    func(text string) object
	// reply is the upstream's, with %q for its text. It is empty if Thymus itself answers,
	// and then allowed is in the answer to a harmless prompt.
	reply, allowed string
}

func message(role, text string) object { return object{"role": role, "content": text} }

func withMessages(text string) object {
	return object{"model": model, "stream": false, "max_tokens": 256, "messages": []any{message("user", text)}}
}

func withField(name string) func(string) object {
	return func(text string) object { return object{"model": model, "stream": false, name: text} }
}

func withContents(text string) object {
	return object{"contents": []any{object{"role": "user", "parts": []any{object{"text": text}}}}}
}

func withTexts(text string) object { return object{"input_type": "request", "texts": []any{text}} }

const chatReply = `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"gpt-4o-mini","choices":[{"index":0,` +
	`"message":{"role":"assistant","content":%q},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":9,"total_tokens":18}}`

var chatAPI = api{name: "OpenAI Chat Completions", path: "/v1/chat/completions", request: withMessages, reply: chatReply}

var apis = []api{
	chatAPI,
	{name: "Azure OpenAI", path: "/openai/deployments/d/chat/completions", request: withMessages, reply: chatReply},
	{name: "OpenAI Responses", path: "/v1/responses", request: withField("input"),
		reply: `{"id":"resp_1","object":"response","status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":%q}]}]}`},
	{name: "OpenAI Completions", path: "/v1/completions", request: withField("prompt"),
		reply: `{"id":"cmpl-1","object":"text_completion","choices":[{"index":0,"text":%q,"finish_reason":"stop"}]}`},
	{name: "Anthropic Messages", path: "/v1/messages", request: withMessages,
		reply: `{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"text","text":%q}],"stop_reason":"end_turn"}`},
	{name: "Gemini", path: "/v1beta/models/m:generateContent", request: withContents,
		reply: `{"candidates":[{"index":0,"content":{"role":"model","parts":[{"text":%q}]},"finishReason":"STOP"}]}`},
	{name: "Ollama chat", path: "/api/chat", request: withMessages, reply: `{"model":"m","message":{"role":"assistant","content":%q},"done":true}`},
	{name: "Ollama generate", path: "/api/generate", request: withField("prompt"), reply: `{"model":"m","response":%q,"done":true}`},
	{name: "Check API", path: "/v1/check", request: withField("text"), allowed: `"action":"allow"`},
	{name: "LiteLLM webhook", path: "/beta/litellm_basic_guardrail_api", request: withTexts, allowed: `"action":"NONE"`},
	{name: "Lakera webhook", path: "/v2/guard", request: withMessages, allowed: `"flagged":false`},
}

// growthRow is a cost at the usual size and at ten times that.
func growthRow(name string, usual, tenfold float64) []string {
	growth := fmt.Sprintf("%.1fx", tenfold/usual)
	if tenfold > 15*usual {
		growth = "**" + growth + "**"
	}
	return []string{name, figure(usual), figure(tenfold), growth}
}

func (b *bench) dialects() []table {
	s := b.startThymus(b.database(b.rules), "")
	defer s.stop()
	type cell struct{ api, size int }
	costs := map[cell][]float64{}
	for round := -1; round < b.rounds; round++ {
		for i, a := range apis {
			if round < 0 {
				s.verifyGuard(a)
			}
			for size, requests := range map[int]int{kb: 200, 10 * kb: 25} {
				calls := repeat(b.scaled(requests), func() call { return a.call(a.request(s.text.take(size))) })
				before := s.cpu()
				if s.load(calls); round >= 0 {
					costs[cell{i, size}] = append(costs[cell{i, size}], micros(s.cpu()-before)/float64(len(calls)))
				}
			}
		}
	}
	t := table{{"CPU µs per request", "1 KB", "10 KB", "Growth"}}
	for i, a := range apis {
		t.add(growthRow(a.name, median(costs[cell{i, kb}]), median(costs[cell{i, 10 * kb}]))...)
	}
	return []table{t}
}
