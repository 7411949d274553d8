package dialect_test

import (
	"bytes"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/anthropic"
)

func TestWhereTheInstructionGoes(t *testing.T) {
	for _, tt := range []struct{ api, body, want string }{
		{"anthropic", `{"messages":[],"system":[{"type":"text","text":"s","cache_control":{}}]}`,
			`{"messages":[],"system":[{"type":"text","text":"s","cache_control":{}},{"type":"text","text":"I"}]}`},
		{"gemini", `{"system_instruction":{"parts":{"text":"s"}}}`, `{"system_instruction":{"parts":[{"text":"s"},{"text":"I"}]}}`},
		{"gemini", `{"cachedContent":"c","contents":[{"parts":[]}]}`, `{"cachedContent":"c","contents":[{"parts":[{"text":"I"}]}]}`},
		{"ollama chat", `{"messages":[{"role":"user","content":"u"}]}`, `{"messages":[{"role":"user","content":"u\n\nI"}]}`},
		{"ollama generate", `{"prompt":"u","system":""}`, `{"prompt":"I\n\nu","system":""}`},
		{"ollama generate", `{"prompt":"","keep_alive":0}`, `{"prompt":"","keep_alive":0}`},
		{"completions", `{"prompt":["a","b"]}`, `{"prompt":["I\n\na","I\n\nb"]}`},
		{"responses", `{"input":"u","background":true}`, `{"input":"u","background":false,"instructions":"I"}`},
	} {
		if got := edit(t, read(t, named(tt.api), tt.body), chat.Decision{Instruction: "I", Review: chat.ReviewFirst}); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.api, got, tt.want)
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for _, tt := range []struct {
		api, body, want string
		bypass          bool
	}{
		{"ollama generate", `{"prompt":"u","context":[1,2]}`, "token ids at /context", false},
		{"ollama generate", `{"prompt":"u","raw":true}`, "roles in a raw prompt at /raw", false},
		{"ollama generate", `{"prompt":"u","template":"{{ .Prompt }}"}`, "template at /template", true},
		{"ollama generate", `{"model":"m","template":"","raw":false,"context":[]}`, "", false},
		{"ollama chat", `{"model":"m","keep_alive":0}`, "", false},
		{"completions", `{"prompt":[1,2]}`, "token ids at /prompt", true},
		{"completions", `{"prompt":["a",[1]]}`, "token ids at /prompt", true},
		{"completions", `{"prompt_embeds":"AAAA"}`, "embeddings at /prompt_embeds", true},
		{"gemini", `{"cached_content":"c"}`, "stored history at /cached_content", false},
		{"gemini", `{"contents":{"parts":{"fileData":{"fileUri":"u","mimeType":"text/plain"}}}}`, "file at /contents/parts/fileData", false},
		{"gemini", `{"contents":{"parts":{"inlineData":{"data":"!","mimeType":"text/plain"}}}}`, "file at /contents/parts/inlineData", false},
		{"responses", `{"conversation":"c","prompt":{"id":"p"},"input":[{"id":"msg_1"}]}`,
			"stored item at /input/0, stored conversation at /conversation, stored prompt at /prompt/id", false},
		{"anthropic", `{"messages":[{"content":[{"type":"document","source":{"type":"url","url":"u"}}]}]}`, "file at /messages/0/content/0", false},
	} {
		request := read(t, named(tt.api), tt.body)
		if got := strings.Join(request.Conversation().Uninspected, ", "); got != tt.want || (request.Bypass() != "") != tt.bypass {
			t.Errorf("%s: got %q and bypass %q", tt.body, got, request.Bypass())
		}
	}
}

func TestTextFilesAreReadAsPeopleSaveThem(t *testing.T) {
	for name, data := range map[string]string{
		"UTF-16": "//5uAGUAZQBkAGwAZQA=", "Latin-1": "6SBuZWVkbGU=", "for URLs": "Pz8_bmVlZGxl", "in lines": `bmVl\r\nZGxl\r\n`,
	} {
		body := `{"contents":{"parts":{"inlineData":{"mimeType":"Text/Plain; charset=x","data":"` + data + `"}}}}`
		if got := read(t, named("gemini"), body).Conversation(); len(find(got, "needle")) != 1 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestGeminiRejectsAKeyInBothSpellings(t *testing.T) {
	for _, body := range []string{`{"systemInstruction":{},"system_instruction":{}}`, `{"contents":{"parts":{"inline_data":{},"inlineData":{}}}}`} {
		if _, err := named("gemini").Dialect.Read(nil, []byte(body)); err == nil {
			t.Errorf("%s is accepted", body)
		}
	}
}

func TestThinkingThatLostASecretIsNotSentBack(t *testing.T) {
	api := named("anthropic")
	api.Dialect = anthropic.Messages{Withheld: "[withheld]"}
	const before, kept = `{"messages":[{"role":"assistant","content":[`, `,{"type":"thinking","thinking":"b","signature":"s"}]}]}`
	request := read(t, api, before+`{"type":"thinking","thinking":"It is [withheld].","signature":"s"}`+kept)
	if got := edit(t, request, chat.Decision{}); !request.Mended() || got != before+`{"type":"text","text":"[withheld]"}`+kept {
		t.Errorf("got %s", got)
	}
}

func TestRefusalsLetAClientGoOn(t *testing.T) {
	for _, tt := range []struct{ api, body, want string }{
		{"ollama generate", `{"prompt":"u","context":[1, 2]}`, `"context":[1,2]`},
		{"completions", `{"prompt":["a","b"],"n":2}`, `"index":3,`},
	} {
		w := httptest.NewRecorder()
		if read(t, named(tt.api), tt.body).Refuse(w, "d1", "No."); !strings.Contains(w.Body.String(), tt.want) {
			t.Errorf("%s: got %s", tt.body, w.Body)
		}
	}
}

func TestALargeBodyIsNotCopiedOften(t *testing.T) {
	for _, tt := range []struct {
		name, body string
		copies     float64
	}{
		{"text", named("anthropic").Full.Fill("tool document", strings.Repeat("A line of a file.\n", 30<<20/19)), 3.3},
		{"image", strings.Replace(named("anthropic").Full.Fill(), "aW1n", strings.Repeat("aW1n", 30<<20/4), 1), 1.3},
	} {
		var before, after runtime.MemStats
		source := bytes.NewReader([]byte(tt.body))
		runtime.ReadMemStats(&before)
		data, err := dialect.ReadAll(source, source.Size(), dialect.DefaultMaxBody)
		if err == nil {
			_, err = anthropic.Messages{}.Read(nil, data)
		}
		runtime.ReadMemStats(&after)
		copies := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(data))
		if t.Logf("%s: %.2f copies", tt.name, copies); err != nil || copies > tt.copies {
			t.Errorf("%s takes %.1f times its size: %v", tt.name, copies, err)
		}
	}
}
