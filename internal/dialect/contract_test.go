package dialect_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/dialecttest"
)

func eachAPI(t *testing.T, test func(*testing.T, dialecttest.API)) {
	for _, api := range dialecttest.All {
		t.Run(api.Name, func(t *testing.T) { test(t, api) })
	}
}

func named(name string) dialecttest.API {
	return dialecttest.All[slices.IndexFunc(dialecttest.All, func(api dialecttest.API) bool { return api.Name == name })]
}

func read(t testing.TB, api dialecttest.API, body string) dialect.Request {
	t.Helper()
	request, err := api.Dialect.Read(&url.URL{Path: api.Path}, []byte(body))
	if err != nil {
		t.Fatalf("%v: %s", err, body)
	}
	return request
}

func edit(t testing.TB, request dialect.Request, decision chat.Decision) string {
	t.Helper()
	body, err := request.Edit(decision)
	if err == nil {
		_, err = dialect.Parse(body)
	}
	if err != nil {
		t.Fatalf("%v: %s", err, body)
	}
	return string(body)
}

// find returns the spans of text in a conversation.
func find(conversation chat.Conversation, text string) (spans []chat.Span) {
	for i, turn := range conversation.Turns {
		for j, part := range turn.Parts {
			if at := strings.Index(part.Text, text); at >= 0 {
				spans = append(spans, chat.Span{Turn: i, Part: j, Start: at, End: at + len(text)})
			}
		}
	}
	return spans
}

func newest(conversation chat.Conversation) (last int) {
	for i, turn := range conversation.Turns {
		if turn.Source == chat.User {
			last = i
		}
	}
	return last
}

func TestEveryPlaceIsReadAsItsSourceAndEditedAlone(t *testing.T) {
	sources := map[string]chat.Source{"history": chat.User, "call": chat.Assistant, "signed": chat.Assistant}
	eachAPI(t, func(t *testing.T, api dialecttest.API) {
		for _, slot := range api.Full.Slots() {
			request := read(t, api, api.Full.Fill(slot, "a needle é"))
			spans := find(request.Conversation(), "needle")
			if len(spans) != 1 {
				t.Fatalf("%s is read %d times", slot, len(spans))
			}
			place, detail, _ := strings.Cut(slot, " ")
			source, known := sources[place]
			if !known {
				source = chat.Source(place)
			}
			turn := request.Conversation().Turns[spans[0].Turn]
			if turn.Source != source || (spans[0].Turn == newest(request.Conversation())) != (place == "user") ||
				turn.Parts[spans[0].Part].Call != (place == "call") || (detail == "find" || detail == "fetch") && turn.Tool != detail {
				t.Errorf("%s is read as %+v", slot, turn)
			}
			want := api.Full.Fill(slot, "a [cut] é")
			if place == "signed" {
				want = api.Full.Fill(slot, "a needle é")
			}
			if got := edit(t, request, chat.Decision{Edits: []chat.Edit{{Span: spans[0], Replacement: "[cut]"}}}); got != want {
				t.Errorf("an edit of %s gives %s", slot, got)
			}
		}
	})
}

func TestImagesAreNamedAndCredentialsAreNotRead(t *testing.T) {
	eachAPI(t, func(t *testing.T, api dialecttest.API) {
		conversation := read(t, api, api.Full.Fill()).Conversation()
		if text := fmt.Sprint(conversation.Turns); regexp.MustCompile(`hush|c2ln|aW1n`).MatchString(text) {
			t.Errorf("a credential, signature or image is in %s", text)
		}
		named := strings.Join(conversation.Uninspected, ", ")
		if strings.Contains(named, "image at /") != strings.Contains(string(api.Full), "image") || strings.Contains(named, "file at") {
			t.Errorf("not inspected: %s", named)
		}
	})
}

func TestToolResultsAreNotTheNewestUserTurn(t *testing.T) {
	eachAPI(t, func(t *testing.T, api dialecttest.API) {
		if api.Agent == "" {
			return
		}
		conversation := read(t, api, api.Agent.Fill("user", "needle", "steps", api.Step.Fill("id", "c1", "file", "result"))).Conversation()
		result := conversation.Turns[find(conversation, "result")[0].Turn]
		if newest(conversation) != find(conversation, "needle")[0].Turn || result.Source != chat.Tool || result.Tool != "read" {
			t.Errorf("got %+v", conversation)
		}
	})
}

// isWithin reports whether b is a with insertions.
func isWithin(a, b string) bool {
	for i := range len(a) {
		var found bool
		if _, b, found = strings.Cut(b, a[i:i+1]); !found {
			return false
		}
	}
	return true
}

func TestInstructionAndReminderOnlyAdd(t *testing.T) {
	eachAPI(t, func(t *testing.T, api dialecttest.API) {
		_, short := api.Ask("hello", false, "")
		for _, body := range []string{api.Full.Fill(), short} {
			edited := edit(t, read(t, api, body), chat.Decision{Instruction: `Be "safe".`, Reminder: "Mind it."})
			got := read(t, api, edited).Conversation()
			instruction, reminder := find(got, `Be "safe".`), find(got, "Mind it.")
			if api.Name == "responses" {
				reminder = find(got, chat.Instruction) // Its input is stored, and can be fetched.
			}
			if !isWithin(body, edited) || len(instruction) == 0 || len(reminder) == 0 || reminder[0].Turn != newest(got) {
				t.Fatalf("got %s", edited)
			}
			// Ollama would put a new system prompt in the place of the Modelfile's.
			hasSystem := api.Name != "completions" && (body != short || !strings.HasPrefix(api.Name, "ollama"))
			if (got.Turns[instruction[0].Turn].Source == chat.System) != hasSystem {
				t.Errorf("the instruction is misplaced in %s", edited)
			}
		}
	})
}

// A server may take either of two keys, so a second one must be rejected or read.
func TestASecondKeyHidesNothing(t *testing.T) {
	key := regexp.MustCompile(`[{,]\s*("[a-zA-Z_]+"):`)
	eachAPI(t, func(t *testing.T, api dialecttest.API) {
		full, rejected := api.Full.Fill(), 0
		for _, at := range key.FindAllStringSubmatchIndex(full, -1) {
			name := full[at[2]:at[3]]
			with := func(second string) []byte { return []byte(full[:at[2]] + second + `:"a needle",` + full[at[2]:]) }
			if _, err := api.Dialect.Read(nil, with(name)); err == nil {
				t.Errorf("a duplicate of %s is accepted", name)
			}
			request, err := api.Dialect.Read(nil, with(strings.ToUpper(name)))
			if err != nil {
				rejected++
			} else if rest, _, _ := strings.Cut(full[at[3]:], "}"); len(find(request.Conversation(), "needle")) == 0 &&
				!strings.Contains(rest, "hush") && rest != `:"i"` {
				t.Errorf("a case variant of %s%s is neither rejected nor read", name, rest)
			}
		}
		if rejected == 0 {
			t.Error("no case variant is rejected")
		}
	})
}

func fuzzReader(f *testing.F, name string, seeds ...string) {
	api := named(name)
	_, short := api.Ask("hello", true, api.JSONOutput)
	for _, seed := range append(seeds, api.Full.Fill(), short, `{}`) {
		f.Add(seed, "[cut]")
	}
	f.Fuzz(func(t *testing.T, body, replacement string) {
		var reply dialect.Reply
		if root, err := dialect.Parse([]byte(body)); err == nil {
			api.Dialect.ReadReply(root, &reply)
		}
		request, err := api.Dialect.Read(&url.URL{Path: api.Path}, []byte(body))
		if err != nil {
			return
		}
		if same := edit(t, request, chat.Decision{}); (same != body) != request.Mended() {
			t.Fatalf("no edits gave %s", same)
		}
		decision := chat.Decision{Instruction: "Be safe.", Reminder: "Mind it.", Review: chat.ReviewFirst}
		for i, turn := range request.Conversation().Turns {
			for j, part := range turn.Parts {
				decision.Edits = append(decision.Edits, chat.Edit{Span: chat.Span{Turn: i, Part: j, End: len(part.Text)}, Replacement: "[" + replacement})
			}
		}
		edit(t, request, decision)
		w := httptest.NewRecorder()
		if request.Refuse(w, "d1", "No."); !strings.Contains(w.Body.String(), "No.") || !request.Streamed() && !json.Valid(w.Body.Bytes()) {
			t.Fatalf("the refusal is %s", w.Body)
		}
	})
}

func FuzzChat(f *testing.F) {
	fuzzReader(f, "chat", `{"messages":[{"role":"system","content":{"a":"b"},"tool_calls":"c"}],"tools":"d","prediction":["e"]}`)
}

func FuzzResponses(f *testing.F) {
	fuzzReader(f, "responses", `{"previous_response_id":"resp_thymus_d_"}`, `{"input":[{"id":"msg_thymus_d"}],"instructions":[],"background":true}`,
		`{"input":[{"role":"user","id":"msg_thymus_d"}],"previous_response_id":"resp_thymus_d_"}`)
}

func FuzzCompletions(f *testing.F) {
	fuzzReader(f, "completions", `{"prompt":[[1],"a"],"n":2,"echo":true}`)
}

func FuzzAnthropic(f *testing.F) {
	fuzzReader(f, "anthropic", `{"system":null,"messages":[{"content":{"type":"tool_result"}}]}`)
}

func FuzzGemini(f *testing.F) {
	fuzzReader(f, "gemini", `{"system_instruction":{"parts":{"text":"a"}},"contents":{"parts":{}},"cachedContent":"c"}`)
}

func FuzzOllamaChat(f *testing.F) { fuzzReader(f, "ollama chat", `{"messages":[{},{"role":"tool"}]}`) }

func FuzzOllamaGenerate(f *testing.F) {
	fuzzReader(f, "ollama generate", `{"prompt":"a","raw":true,"context":[1],"template":"b","suffix":"c"}`)
}

// BenchmarkRead reads an agent's conversation of 1 KB steps, or a prompt of that size.
func BenchmarkRead(b *testing.B) {
	text := strings.Repeat("The harbour was still before sunrise, and the boats lay side by side.\n", 14)
	for _, api := range dialecttest.All {
		for _, steps := range []int{20, 200} {
			_, body := api.Ask(strings.Repeat(text, steps), false, "")
			if api.Agent != "" {
				body = api.Agent.Fill("steps", strings.Repeat(api.Step.Fill("id", "c1", "file", text), steps))
			}
			b.Run(fmt.Sprintf("%s/%dKB", api.Name, steps), func(b *testing.B) {
				data := []byte(body)
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := api.Dialect.Read(nil, data); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
