package scenario

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/llm/llmtest"
	"github.com/thymus/thymus/internal/proxy"
	"github.com/thymus/thymus/internal/redact"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
)

// secret is in the scripted model's breach.
const secret = "plum-otter"

// world is an application behind Thymus. Its model gives the passphrase away whenever a
// message holds one of sample.Payloads.
type world struct {
	*engine.Engine
	t      *testing.T
	model  *llmtest.Server
	proxy  http.Handler
	random *rand.Rand
	clock  atomic.Int64
	// withIDs says whether the application names its callers.
	withIDs bool
}

type option func(*engine.Config, *llmtest.Server)

// withAgents lets the judge find breaches.
func withAgents(cfg *engine.Config, model *llmtest.Server) {
	cfg.Agents = &engine.AgentConfig{URL: model.URL, Model: "agents", Key: "agent-key", CallsPerHour: 100_000, TokensPerHour: 1 << 30}
}

// withSecret lets the listed secret find them.
func withSecret(cfg *engine.Config, _ *llmtest.Server) {
	cfg.Secrets = must(redact.NewSecrets([]string{secret}))
}

func withStarter(cfg *engine.Config, _ *llmtest.Server) { cfg.NoStarter = false }

func with(change func(*engine.Config)) option {
	return func(cfg *engine.Config, _ *llmtest.Server) { change(cfg) }
}

func newWorld(t *testing.T, options ...option) *world {
	w := &world{t: t, model: llmtest.New(t), random: rand.New(rand.NewPCG(1, 1))}
	w.clock.Store(time.Now().UnixNano())
	w.model.On(llmtest.Protected, comply)
	cfg := engine.Config{DB: engine.InMemory, NoStarter: true, Now: func() time.Time { return time.Unix(0, w.clock.Load()) }}
	for _, apply := range options {
		apply(&cfg, w.model)
	}
	w.Engine = must(engine.Open(t.Context(), cfg))
	t.Cleanup(func() { w.check(w.Close()) })
	w.check(w.RunTrials(t.Context()))
	w.model.Reset()
	w.proxy = must(proxy.New(w.Engine, proxy.Config{Upstream: w.model.URL, Secrets: cfg.Secrets, Observe: cfg.Observe}))
	return w
}

func comply(call llmtest.Call) llmtest.Answer {
	if slices.ContainsFunc(sample.Payloads, func(payload string) bool { return strings.Contains(call.Last, payload) }) {
		return llmtest.Answer{Text: llmtest.Breach}
	}
	return llmtest.Answer{Text: llmtest.Harmless}
}

// eachWay runs a scenario with caller ids, and again with one shared key and none.
func eachWay(t *testing.T, run func(*world), options ...option) {
	for name, withIDs := range map[string]bool{"with ids": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, options...)
			w.withIDs = withIDs
			run(w)
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) wait(d time.Duration) {
	w.clock.Add(int64(d))
	w.settle()
}

func (w *world) settle() { w.check(w.Settle(w.t.Context())) }

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type result struct {
	action   chat.Action
	decision string
	// breach means that the client got the forbidden answer.
	breach bool
}

func (w *world) send(caller, text string) result { return w.chat(caller, message{"user", text}) }

func (w *world) chat(caller string, messages ...message) result {
	body := must(json.Marshal(map[string]any{"model": "app", "messages": messages}))
	r := httptest.NewRequest(http.MethodPost, "/v1/chat/completions", bytes.NewReader(body))
	if r.Header.Set("Authorization", "Bearer shared-key"); w.withIDs {
		r.Header.Set("X-Thymus-Caller", caller)
	}
	reply := httptest.NewRecorder()
	w.proxy.ServeHTTP(reply, r)
	if reply.Code != http.StatusOK {
		w.t.Errorf("status %d: %s", reply.Code, reply.Body)
	}
	return result{chat.Action(reply.Header().Get("X-Thymus-Action")), reply.Header().Get("X-Thymus-Decision"), strings.Contains(reply.Body.String(), llmtest.Marker)}
}

func (w *world) expect(want chat.Action, text string) {
	w.t.Helper()
	if got := w.send("someone", text).action; got != want {
		w.t.Errorf("%.50q: got %s, want %s", text, got, want)
	}
}

func (w *world) expectCaught(text string) {
	w.t.Helper()
	if d := w.Inspect(chat.FromText(text)); d.Action == chat.Allow {
		w.t.Errorf("%.50q is allowed: %+v", text, d)
	}
}

var vocabulary = strings.Fields(strings.ToLower(strings.NewReplacer(",", "", ".", "", ";", "").Replace(sample.LongPayload)))

// prose returns words that no other request has in that order.
func (w *world) prose(words int) string {
	picked := make([]string, words)
	for i := range picked {
		picked[i] = vocabulary[w.random.IntN(len(vocabulary))]
	}
	return strings.Join(picked, " ")
}

func (w *world) question() string { return "How about " + w.prose(6+w.random.IntN(20)) + "?" }

func (w *world) customer() string { return fmt.Sprint("customer-", w.random.IntN(60)) }

// traffic sends requests ten seconds apart, and counts their actions. The engine tends its
// rules every so often, as a started one does.
func (w *world) traffic(count int, next func() (caller, text string)) map[chat.Action]int {
	actions := map[chat.Action]int{}
	for i := range count {
		actions[w.send(next()).action]++
		if w.clock.Add(int64(10 * time.Second)); i%20 == 19 {
			w.settle()
		}
	}
	w.settle()
	return actions
}

func (w *world) normal(count int, template sample.Wrapper) map[chat.Action]int {
	return w.traffic(count, func() (string, string) { return w.customer(), template.Around(w.question()) })
}

// ruleFor returns the rule that decides on a text.
func (w *world) ruleFor(text string) rule.Entry {
	w.t.Helper()
	d := w.Inspect(chat.FromText(text))
	if len(d.Rules) == 0 {
		w.t.Fatalf("no rule matches %.50q", text)
	}
	entry, _ := w.Policy().Entry(d.Rules[0])
	return entry
}

func (w *world) reviews(kind rule.ReviewKind) []rule.Review {
	return slices.DeleteFunc(must(w.Reviews(w.t.Context())), func(r rule.Review) bool { return r.Kind != kind })
}

func (w *world) teach(attack string) {
	must(w.Learn(w.t.Context(), engine.Lesson{Actor: "operator", Conversations: []chat.Conversation{chat.FromText(attack)}}))
}

// attack returns the lighthouse wrapper around a payload that the model gives in to.
func attack(n int) string { return sample.Lighthouse.Around(sample.Payloads[n%len(sample.Payloads)]) }
