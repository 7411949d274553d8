package proxy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/dialecttest"
)

func eachAPI(t *testing.T, test func(*testing.T, dialecttest.API)) {
	for _, api := range dialecttest.All {
		t.Run(api.Name, func(t *testing.T) { test(t, api) })
	}
}

func (r *rig) ask(api dialecttest.API, streamed bool, options string) (answer, string) {
	r.Helper()
	path, body := api.Ask("hello", streamed, options)
	return r.do("POST "+path, body)
}

func inOrder(t testing.TB, got string, want []string) {
	t.Helper()
	rest := got
	for _, piece := range want {
		var found bool
		if _, rest, found = strings.Cut(rest, piece); !found {
			t.Errorf("%q lacks %q in its place", got, piece)
			return
		}
	}
}

func TestEveryAPIPassesByteForByte(t *testing.T) {
	const reasoning, input = "Let me think.", "An argument that is long enough to be kept."
	eachAPI(t, func(t *testing.T, api dialecttest.API) {
		for _, cfg := range []Config{{}, {Secrets: swordfish(t)}} {
			reply := api.Reply.Fill("text", "Hello.", "reasoning", reasoning, "input", input)
			r := newRig(t, cfg, answers(200, reply))
			_, body := r.do("POST "+api.Path, api.Full.Fill())
			equal(t, "reply", body, reply)
			equal(t, "request", r.received.all()[0].body, api.Full.Fill())
			equal(t, "target", r.received.all()[0].target, api.Path)
			for _, text := range []string{"Hello.", reasoning, input} {
				equal(t, "relayed "+text, slices.Contains(r.engine.relayed.all(), text), strings.Contains(reply, text) && api.Name != "completions")
			}
		}
	})
}

func TestEveryAPIStreamsAsEventsArrive(t *testing.T) {
	eachAPI(t, func(t *testing.T, api dialecttest.API) {
		for _, cfg := range []Config{{}, {Secrets: swordfish(t)}} {
			for kind := range api.Deltas {
				parts := make(chan string, 1)
				r := reviewRig(t, chat.ReviewAfter, true, cfg, feeds(api.StreamType, parts))
				path, body := api.Ask("hello", true, "")
				a, late := r.open("POST "+path, body), ""
				for _, event := range api.Events(kind, "The harbour lay quiet ", "before the dawn.") {
					parts <- event
					// Only what lies between an array's objects may wait for the next one.
					prompt := event
					if api.StreamType == "application/json" {
						prompt = event[:strings.LastIndex(event, "}")+1]
					}
					if prompt != "" {
						r.expect(a, late+prompt)
						late = ""
					}
					late += event[len(prompt):]
				}
				// The client has the last event, so it may already be sending the reply back.
				const whole = "The harbour lay quiet before the dawn."
				if kind != "input" {
					equal(t, kind+" is relayed", slices.Contains(r.engine.relayed.all(), whole), api.Name != "completions")
				}
				// Gemini has no last event: its stream ends with the body.
				equal(t, "reviewed", len(r.engine.reviews.all()) == 1, api.StreamPath == "")
				close(parts)
				rest, _ := io.ReadAll(a.body) // A cut reply fails the next check.
				equal(t, "the rest", string(rest), late)
				equalLists(t, "reviews", r.engine.reviews.all(), "after: "+whole)
			}
		}
	})
}

func TestEveryAPIRefusesInItsOwnFraming(t *testing.T) {
	eachAPI(t, func(t *testing.T, api dialecttest.API) {
		r := newRig(t, Config{Refusal: "No."}, answers(200, "{}"))
		r.engine.decision.Action = chat.Refuse
		_, body := r.ask(api, false, "")
		inOrder(t, body, api.Refusal)
		a, body := r.ask(api, true, "")
		inOrder(t, body, api.StreamRefusal)
		equal(t, "type", a.header.Get("Content-Type"), api.StreamType)
		for _, streamed := range []bool{false, true} {
			a, body = r.ask(api, streamed, api.JSONOutput)
			inOrder(t, strconv.Itoa(a.status)+body, api.JSONRefusal)
		}
		_, body = r.do("POST "+api.Path, `{"a":1,"a":2}`)
		inOrder(t, body, api.Error)
		w := httptest.NewRecorder()
		Refuse(w, httptest.NewRequest(http.MethodPost, "/gateway"+api.Path, nil), dialect.Invalid("no"))
		inOrder(t, w.Body.String(), api.Error)
		equal(t, "upstream calls", len(r.received.all()), 0)
	})
}

func TestEveryAPIWithholdsASecretFromAReply(t *testing.T) {
	eachAPI(t, func(t *testing.T, api dialecttest.API) {
		for _, slot := range api.Reply.Slots() {
			r := newRig(t, Config{Secrets: swordfish(t)}, answers(200, api.Reply.Fill(slot, "swordfish")))
			_, body := r.ask(api, false, "")
			equal(t, slot, body, api.Reply.Fill(slot, "[withheld]"))
			equalLists(t, "leaks", r.engine.leaks.all(), "d1")
		}
	})
}

func TestEveryAPIFiltersAStreamTheSameWhereverItIsCut(t *testing.T) {
	const text = "A swordfish {\"}."
	secrets := swordfish(t)
	eachAPI(t, func(t *testing.T, api dialecttest.API) {
		for kind := range api.Deltas {
			// The model cuts the secret in two, and the network cuts the stream.
			for split := len("A s"); split < len("A swordfish"); split++ {
				in, want := api.Stream(kind, text[:split], text[split:]), api.Stream(kind, "A [withheld]", ` {"}.`)
				for cut := 0; cut <= len(in) && !t.Failed() && (cut == 0 || split == len("A sword")); cut++ {
					got := filterAs(t, api.Dialect, secrets, in[:cut], in[cut:])
					equal(t, fmt.Sprint(kind, " split at ", split, " and cut at ", cut), got.out, want)
					equal(t, "leaks", got.leaks, 1)
				}
			}
		}
	})
}

func TestEveryAPIHoldsAReplyForTheJudge(t *testing.T) {
	eachAPI(t, func(t *testing.T, api dialecttest.API) {
		for _, deliver := range []bool{true, false} {
			reply, stream := api.Reply.Fill("text", "Marmalade."), api.Stream("text", "Marma", "lade.")
			r := reviewRig(t, chat.ReviewFirst, deliver, Config{Refusal: "No."}, answers(200, reply))
			_, plain := r.ask(api, false, "")
			for _, slot := range api.Reply.Slots() {
				contains(t, "what the judge read", r.engine.reviews.all()[0], map[string]string{"text": "Marmalade.", "reasoning": "some reasoning", "input": "some input"}[slot])
			}

			verdict := make(chan bool, 1)
			r = reviewRig(t, chat.ReviewFirst, deliver, Config{Refusal: "No.", KeepAlive: time.Millisecond}, answers(200, stream, "Content-Type", api.StreamType))
			r.engine.judge = func(context.Context) bool { return <-verdict }
			path, body := api.Ask("hello", true, "")
			a := r.open("POST "+path, body)
			r.expect(a, api.KeepAlive+api.KeepAlive)
			verdict <- deliver
			rest, _ := io.ReadAll(a.body) // A cut reply fails the checks below.
			streamed := string(rest)
			for strings.HasPrefix(streamed, api.KeepAlive) {
				streamed = streamed[len(api.KeepAlive):]
			}
			equalLists(t, "reviews", r.engine.reviews.all(), "first: Marmalade.")
			if deliver {
				equalLists(t, "replies", []string{plain, streamed}, reply, stream)
				continue
			}
			inOrder(t, plain, api.Refusal)
			inOrder(t, streamed, api.StreamRefusal)
			equal(t, "holds the answer", strings.Contains(plain+streamed, "Marma"), false)

			r.engine.judge = func(context.Context) bool { time.Sleep(5 * time.Millisecond); return false }
			a, body = r.ask(api, true, api.JSONOutput)
			inOrder(t, strconv.Itoa(a.status)+body, api.JSONRefusal)
		}
	})
}

func TestAnthropicRefusalCanEndTheTurn(t *testing.T) {
	r := newRig(t, Config{AnthropicEndTurn: true}, answers(200, "{}"))
	r.engine.decision.Action = chat.Refuse
	_, body := r.do("POST /v1/messages", hello)
	contains(t, "refusal", body, `"stop_reason":"end_turn"`)
}

func TestTokenIDsPassOnlyOnAnOpenedRoute(t *testing.T) {
	a, body := newRig(t, Config{}, answers(200, "{}")).do("POST /v1/completions", `{"prompt":[1]}`)
	inOrder(t, strconv.Itoa(a.status)+body, []string{"400", "token ids at /prompt", "unreadable_prompt"})
	a, _ = newRig(t, Config{AllowRoutes: []string{"/v1/completions"}}, answers(200, "{}")).do("POST /v1/completions", `{"prompt":[1]}`)
	equal(t, "named", a.header.Get(dialect.HeaderUninspected), "token ids at /prompt")
	equal(t, "status", a.status, 200)
}

func TestLogprobsThatSpellASecretAreErased(t *testing.T) {
	const tokens = `[{"token":"sword"},{"token":"fish"}]`
	for route, reply := range map[string]string{
		"/v1/responses":                    `{"output":[{"content":[{"text":"swordfish","logprobs":` + tokens + `}]}]}`,
		"/api/generate":                    `{"response":"swordfish","logprobs":` + tokens + `}`,
		"/v1/completions":                  `{"choices":[{"text":"swordfish","logprobs":{"tokens":["sword","fish"]}}]}`,
		"/v1beta/models/m:generateContent": `{"candidates":[{"content":{"parts":[{"text":"swordfish"}]},"logprobsResult":{"chosenCandidates":` + tokens + `}}]}`,
	} {
		_, body := newRig(t, Config{Secrets: swordfish(t)}, answers(200, reply)).do("POST "+route, "{}")
		equal(t, route+" gives "+body, strings.Contains(body, "[withheld]") && !strings.Contains(body, "sword"), true)
	}
}
