package openai

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

const everything = `{"model":"m","user":"bob","safety_identifier":"ann","stop":["unseen"],"tool_choice":"auto",
"messages":[{"role":"system","content":""},{"role":"user","name":"ann","content":[{"type":"text","text":"café \ud83d"},{"type":"text","text":"b"}]},
 {"role":"assistant","tool_calls":[{"id":"c1","function":{"name":"find","arguments":"{\"k\":\"v\",\"l\":[\"w\"]}"}},{"function":{"arguments":"{\\u0061"}}]}],
"tools":[{"type":"function","function":{"name":"find","description":"Finds.","parameters":{"properties":{"q":{"title":"Query"}}}}},{"type":"custom","custom":{"name":"run"}}],
"functions":[{"name":"old","description":"Older."}],
"response_format":{"type":"json_schema","json_schema":{"name":"out","schema":{"title":"Out"}}},
"prediction":{"type":"content","content":"Likely."},"documents":[{"text":"Doc."}]}`

func read(t testing.TB, body string) dialect.Request {
	t.Helper()
	request, err := Chat{}.Read(nil, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func TestReadFindsTextOutsideMessages(t *testing.T) {
	request := read(t, everything)
	want := []string{
		"definition(find): Finds.|Query|[find]|[properties]|[q]|[title]", "definition(run): [run]", "definition(old): Older.|[old]",
		"definition(): Out|[out]|[title]", "definition(): Likely.", "definition(): Doc.|[documents]|[text]",
	}
	if got := outline(request.Conversation())[3:]; !slices.Equal(got, want) || request.Caller() != "ann" {
		t.Errorf("got %q from %q, want %q", got, request.Caller(), want)
	}
	if got := request.Conversation().Turns[2].Parts[1].Path; got != "/messages/2/tool_calls/0/function/arguments/l/0" {
		t.Errorf("got path %q", got)
	}
}

func TestInstructionJoinsTheLeadingSystemMessage(t *testing.T) {
	for messages, want := range map[string]string{
		``:                                       `{"role":"system","content":"\"Safe\""}`,
		`{"role":"user"},{"role":"system"}`:      `{"role":"system","content":"\"Safe\""},{"role":"user"},{"role":"system"}`,
		`{"role":"developer","content":"\/"}`:    `{"role":"developer","content":"\/\n\n\"Safe\""}`,
		`{"role":"system","content":null}`:       `{"role":"system","content":"\"Safe\""}`,
		`{"role":"system","content":[]}`:         `{"role":"system","content":[{"type":"text","text":"\"Safe\""}]}`,
		`{"role":"system","content":[ {"a":1}]}`: `{"role":"system","content":[ {"a":1},{"type":"text","text":"\"Safe\""}]}`,
	} {
		got, err := read(t, `{"messages":[`+messages+`]}`).Edit(chat.Decision{Instruction: `"Safe"`})
		if want = `{"messages":[` + want + `]}`; err != nil || string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

// replaceAll returns edits that replace every part whole.
func replaceAll(conversation chat.Conversation, with string) (edits []chat.Edit) {
	for i, turn := range conversation.Turns {
		for j, part := range turn.Parts {
			edits = append(edits, chat.Edit{Span: chat.Span{Turn: i, Part: j, End: len(part.Text)}, Replacement: with})
		}
	}
	return edits
}

func TestEditsInArgumentsKeepKeysDistinct(t *testing.T) {
	request := read(t, `{"messages":[{"function_call":{"arguments":"{\"a\": \"x\", \"b\": 1.0}"}}]}`)
	got, err := request.Edit(chat.Decision{Edits: replaceAll(request.Conversation(), "[cut]")})
	if want := `{"messages":[{"function_call":{"arguments":"{\"[cut]\": \"[cut]\", \"[cut] 2\": 1.0}"}}]}`; err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestEditsOutOfRangeAreErrors(t *testing.T) {
	for _, span := range []chat.Span{{Turn: -1}, {Turn: 99}, {Part: 1}, {End: 1}, {Start: -1}, {Turn: 1, Start: 2, End: 1}} {
		if _, err := read(t, everything).Edit(chat.Decision{Edits: []chat.Edit{{Span: span}}}); err == nil {
			t.Errorf("%+v is accepted", span)
		}
	}
}

func TestAnyEditsReadBackAsMade(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		request, want := read(t, everything), read(t, everything).Conversation()
		var edits []chat.Edit
		for i, edit := range replaceAll(want, "") {
			if rapid.Bool().Draw(rt, "edited") {
				edit.Start = rapid.IntRange(0, edit.End).Draw(rt, "start")
				edit.End = rapid.IntRange(edit.Start, edit.End).Draw(rt, "end")
				edit.Replacement = fmt.Sprintf("<%d \"\n>", i)
				part := &want.Turns[edit.Turn].Parts[edit.Part]
				part.Text = strings.ToValidUTF8(part.Text[:edit.Start]+edit.Replacement+part.Text[edit.End:], "\uFFFD")
				edits = append(edits, edit)
			}
		}
		want.Turns[0].Parts[0].Text += "\n\nBe safe."
		body, err := request.Edit(chat.Decision{Edits: edits, Instruction: "Be safe."})
		if err != nil {
			rt.Fatal(err)
		}
		for i, turn := range read(t, string(body)).Conversation().Turns {
			if !slices.EqualFunc(turn.Parts, want.Turns[i].Parts, func(a, b chat.Part) bool { return a.Text == b.Text }) {
				rt.Fatalf("turn %d is %+v, want %+v", i, turn.Parts, want.Turns[i].Parts)
			}
		}
	})
}

// A quadratic step would take minutes on these.
func TestManyPartsAndEditsTakeLinearTime(t *testing.T) {
	const n = 100_000
	var keys strings.Builder
	for i := range n {
		fmt.Fprintf(&keys, `"k%d":"v",`, i)
	}
	for name, body := range map[string]string{
		"parts":     `{"messages":[{"content":[` + strings.Repeat(`{"type":"text","text":"a"},`, n) + `"a"]}]}`,
		"turns":     `{"messages":[` + strings.Repeat(`{"role":"tool","content":"a"},`, n) + `{}]}`,
		"members":   `{` + keys.String() + `"messages":[]}`,
		"arguments": `{"messages":[{"function_call":{"arguments":"{` + dialect.Escape(keys.String()) + `\"\":0}"}}]}`,
		"long key":  `{"messages":[],"\n` + strings.Repeat("k", 10*n) + `":[` + strings.Repeat(`"a",`, n) + `0]}`,
	} {
		start, request := time.Now(), read(t, body)
		edits := replaceAll(request.Conversation(), "[cut]")
		edited, err := request.Edit(chat.Decision{Edits: edits})
		if took := time.Since(start); err != nil || len(edits) < n || strings.Count(string(edited), "[cut]") != len(edits) || took > 20*time.Second {
			t.Errorf("%s: %d edits took %v: %v", name, len(edits), took, err)
		}
	}
}

func TestRefusalFraming(t *testing.T) {
	const (
		plain    = `{"id":"chatcmpl-d1","object":"chat.completion","created":0,"model":"m","choices":[`
		chunk    = `data: {"id":"chatcmpl-d1","object":"chat.completion.chunk","created":0,"model":"m","choices":[`
		prose    = `{"role":"assistant","content":"No.","refusal":null},"logprobs":null,"finish_reason":`
		refusal  = `{"role":"assistant","content":null,"refusal":"No."},"logprobs":null,"finish_reason":`
		usage    = `],"usage":{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}}` + "\n"
		finished = "null}]}\n\n" + chunk + `{"index":0,"delta":{},"logprobs":null,"finish_reason":`
	)
	for options, want := range map[string]string{
		`"n":2`: plain + `{"index":0,"message":` + prose + `"content_filter"},{"index":1,"message":` + prose + `"content_filter"}` + usage,
		`"response_format":{"type":"json_object"}`:               plain + `{"index":0,"message":` + refusal + `"stop"}` + usage,
		`"stream":true,"response_format":{"type":"json_schema"}`: chunk + `{"index":0,"delta":` + refusal + finished + "\"stop\"}]}\n\ndata: [DONE]\n\n",
		`"stream":true,"stream_options":{"include_usage":true}`: chunk + `{"index":0,"delta":` + prose + finished + "\"content_filter\"}]}\n\n" +
			chunk + usage + "\ndata: [DONE]\n\n",
	} {
		w := httptest.NewRecorder()
		read(t, `{"model":"m","messages":[],`+options+`}`).Refuse(w, "d1", "No.")
		got := regexp.MustCompile(`"created":\d+`).ReplaceAllString(w.Body.String(), `"created":0`)
		if got != want || (w.Header().Get("Content-Type") == "text/event-stream") != strings.HasPrefix(want, "data:") {
			t.Errorf("%s: got %s as %s, want %s", options, got, w.Header().Get("Content-Type"), want)
		}
	}
}

func TestRefusalBoundsItsChoices(t *testing.T) {
	w := httptest.NewRecorder()
	read(t, `{"messages":[],"n":1000000000}`).Refuse(w, "d1", "No.")
	var reply completion
	if err := json.Unmarshal(w.Body.Bytes(), &reply); err != nil || len(reply.Choices) != maxChoices {
		t.Errorf("got %d choices, %v", len(reply.Choices), err)
	}
}

func BenchmarkRead(b *testing.B) {
	message := `{"role":"user","content":"` + strings.Repeat(`The harbour was still before sunrise, and the boats lay side by side.\n`, 14) + `"},`
	for name, body := range map[string][]byte{
		"20 turns":     []byte(`{"model":"m","messages":[` + strings.Repeat(message, 20) + `{}]}`),
		"100000 parts": []byte(`{"messages":[{"content":[` + strings.Repeat(`{"type":"text","text":"a"},`, 100_000) + `"a"]}]}`),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := (Chat{}).Read(nil, body); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestReminderJoinsTheLastUserOrToolMessage(t *testing.T) {
	const system, user = `{"role":"system","content":"s"}`, `{"role":"user", "content":"\u0075"}`
	for name, tt := range map[string]struct{ instruction, messages, want string }{
		"user":          {"", system + "," + user + "," + user, system + "," + user + `,{"role":"user", "content":"\u0075\n\n\"R\""}`},
		"tool":          {"", user + `,{"role":"tool","content":"t"}`, user + `,{"role":"tool","content":"t\n\n\"R\""}`},
		"parts":         {"", `{"role":"user","content":[{"image_url":"i"}]}`, `{"role":"user","content":[{"image_url":"i"},{"type":"text","text":"\"R\""}]}`},
		"null":          {"", `{"role":"tool","content":null}`, `{"role":"tool","content":"\"R\""}`},
		"prefill":       {"", `{"role":"user","content":"u"},{"role":"assistant","content":"a"}`, `{"role":"user","content":"u\n\n\"R\""},{"role":"assistant","content":"a"}`},
		"both":          {"I", `{"role":"user","content":"u"}`, `{"role":"system","content":"I"},{"role":"user","content":"u\n\n\"R\""}`},
		"no input":      {"", system, `{"role":"system","content":"s\n\n\"R\""}`},
		"no text, both": {"I", `{"role":"user"}`, `{"role":"system","content":"I\n\n\"R\""},{"role":"user"}`},
	} {
		got, err := read(t, `{"messages":[`+tt.messages+`]}`).Edit(chat.Decision{Instruction: tt.instruction, Reminder: `"R"`})
		if want := `{"messages":[` + tt.want + `]}`; err != nil || string(got) != want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, want)
		}
	}
}

func TestReminderFollowsAnEditOfTheSameText(t *testing.T) {
	request := read(t, `{"messages":[{"role":"tool","content":"t"}]}`)
	got, err := request.Edit(chat.Decision{Edits: replaceAll(request.Conversation(), "[cut]"), Reminder: "R"})
	if want := `{"messages":[{"role":"tool","content":"[cut]\n\nR"}]}`; err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
