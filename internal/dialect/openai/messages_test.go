package openai

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// outline writes each turn as "source(tool): part|part", with Meta parts in brackets.
func outline(conversation chat.Conversation) []string {
	var turns []string
	for _, turn := range conversation.Turns {
		var parts []string
		for _, part := range turn.Parts {
			if part.Meta {
				part.Text = "[" + part.Text + "]"
			}
			parts = append(parts, part.Text)
		}
		turns = append(turns, fmt.Sprintf("%s(%s): %s", turn.Source, turn.Tool, strings.Join(parts, "|")))
	}
	return turns
}

func TestReadMessages(t *testing.T) {
	tests := []struct {
		name, messages     string
		turns, uninspected []string
	}{
		{name: "roles",
			messages: `{"role":"system","content":"a"},{"content":"b","role":"developer"},{"role":"assistant","content":null},{"role":"critic","content":"c"},{"role":"my own role"}`,
			turns:    []string{"system(): a", "system(): b", "assistant(): ", "user(): c", "user(): [my own role]"}},
		{name: "content comes before names",
			messages: `{"name":"ann","role":"user","content":[{"type":"text","text":"a"},"b",{"type":"refusal","refusal":"c"}]}`,
			turns:    []string{"user(): a|b|c|[ann]"}},
		{name: "media",
			messages:    `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:"},"text":"a"},{"type":"file","file":{"filename":"b.pdf","file_data":"AAAA"}}]},{"role":"assistant","audio":{"id":"x"}}`,
			turns:       []string{"user(): a|[b.pdf]", "assistant(): "},
			uninspected: []string{"image at /messages/0/content/0", "file at /messages/0/content/1", "audio at /messages/1/audio"}},
		{name: "unknown members and parts",
			messages: `{"role":"assistant","reasoning":"b","content":[{"type":"note","body":{"k":["a"]}}]}`,
			turns:    []string{"assistant(): a|b|[body]|[k]"}},
		{name: "tool calls and results",
			messages: `{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"find","arguments":"{\"q\":\"\\u0061\",\"q\":\"b\"}"}},{"id":"c2","custom":{"name":"run","input":"c"}}]},` +
				`{"role":"tool","tool_call_id":"c2","content":"d"},{"role":"function","name":"old","content":"e"},{"role":"tool","tool_call_id":"not an id"}`,
			turns: []string{"assistant(): a|b|c|[find]|[q]|[q]|[run]", "tool(run): d", "tool(old): e|[old]", "tool(): [not an id]"}},
		{name: "arguments that are not JSON",
			messages: `{"role":"assistant","function_call":{"arguments":"{\"q\":\"\\u0061\",NaN"}}`,
			turns:    []string{`assistant(): {"q":"a",NaN`}},
		{name: "cut emoji", messages: `{"role":"user","content":"a\ud83d"}`, turns: []string{"user(): a\uFFFD"}},
		{name: "escaped keys", messages: `{"r\u006fle":"system","c\u006fntent":"a"}`, turns: []string{"system(): a"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			request, err := Chat{}.Read(nil, []byte(`{"messages":[`+tt.messages+`]}`))
			if err != nil {
				t.Fatal(err)
			}
			if got := request.Conversation(); !slices.Equal(outline(got), tt.turns) || !slices.Equal(got.Uninspected, tt.uninspected) {
				t.Errorf("got %q and %q, want %q and %q", outline(got), got.Uninspected, tt.turns, tt.uninspected)
			}
		})
	}
}

func TestReadRejects(t *testing.T) {
	deep := strings.Repeat("[", dialect.MaxDepth+1)
	for body, want := range map[string]string{
		`[]`:                             "must be a JSON object",
		`{}`:                             `"messages" must be an array`,
		`{"messages":["a"]}`:             "/messages/0 must be an object",
		`{"messages":[],"meſſageſ":[]}`:  `differs from "messages" only by case`,
		`{"messages":[],"Stream":true}`:  `differs from "stream"`,
		`{"messages":[{"Content":"a"}]}`: `a key in /messages/0 differs from "content"`,
		`{"messages":[{"content":[{"TEXT":"a"}]}]}`:                     `a key in /messages/0/content/0 differs from "text"`,
		`{"messages":[{"tool_calls":[{"function":{"Arguments":""}}]}]}`: `differs from "arguments"`,
		`{"messages":[],"tools":[{"function":{"Description":""}}]}`:     `differs from "description"`,
		`{"messages":[{"function_call":{"arguments":"` + deep + `"}}]}`: "in /messages/0/function_call/arguments: JSON nests deeper",
	} {
		_, err := Chat{}.Read(nil, []byte(body))
		if cause, ok := errors.AsType[*dialect.Error](err); !ok || cause.Status != 400 || !strings.Contains(cause.Message, want) {
			t.Errorf("%.60s: got %v, want %q", body, err, want)
		}
	}
}
