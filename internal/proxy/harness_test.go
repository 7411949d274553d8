package proxy

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"go.uber.org/goleak"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/redact"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	completions = "/v1/chat/completions"
	hello       = `{ "model":"m", "seed":9007199254740993, "messages":[{"role":"user","content":"h\u0065llo"}] }`
	helloStream = `{"model":"m","stream":true,"messages":[{"role":"user","content":"hello"}]}`
	done        = "data: [DONE]\n\n"
	finish      = `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n"
)

func delta(members string) string {
	return `data: {"id":"c1","choices":[{"index":0,"delta":{` + members + `}}]}` + "\n\n"
}

func content(text string) string { return delta(`"content":"` + dialect.Escape(text) + `"`) }

func completion(text string) string {
	return `{"id":"c1", "choices":[{"index":0,"message":{"role":"assistant","content":"` + dialect.Escape(text) + `"},"finish_reason":"stop"}]}`
}

func swordfish(t testing.TB) *redact.Secrets {
	secrets, err := redact.NewSecrets([]string{"swordfish"})
	if err != nil {
		t.Fatal(err)
	}
	return secrets
}

// recorded is a list that a test's goroutines share.
type recorded[T any] struct {
	mu    sync.Mutex
	items []T
}

func (r *recorded[T]) add(item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(r.items, item)
}

func (r *recorded[T]) all() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.items)
}

type fakeEngine struct {
	decision chat.Decision
	leakErr  error
	checked  recorded[chat.Request]
	relayed  recorded[string]
	leaks    recorded[string]
	// judge gives the verdict on a reply. Each is noted in reviews, after the time of review.
	judge   func(ctx context.Context) bool
	reviews recorded[string]
}

func (e *fakeEngine) Resolve(_ context.Context, req chat.Request) chat.Decision {
	e.checked.add(req)
	return e.decision
}

func (e *fakeEngine) CheckReply(ctx context.Context, _ chat.Request, decision chat.Decision, reply string) bool {
	e.reviews.add(string(decision.Review) + ": " + reply)
	return e.judge(ctx)
}

func (e *fakeEngine) Relayed(reply string) { e.relayed.add(reply) }

func (e *fakeEngine) ReportLeak(ctx context.Context, _ chat.Request, decisionID string) error {
	if ctx.Done() == nil {
		e.leaks.add(decisionID)
	}
	return e.leakErr
}

type allowAll struct{}

func (allowAll) Resolve(context.Context, chat.Request) chat.Decision {
	return chat.Decision{ID: "d1", Action: chat.Allow}
}

func (allowAll) CheckReply(context.Context, chat.Request, chat.Decision, string) bool { return true }

func (allowAll) Relayed(string) {}

func (allowAll) ReportLeak(context.Context, chat.Request, string) error { return nil }

type received struct {
	target, body string
	header       http.Header
}

// rig is a proxy between a real client and a mock upstream.
type rig struct {
	*testing.T
	engine          fakeEngine
	received        recorded[received]
	log             recorded[string]
	upstream, front *httptest.Server
}

func (r *rig) Write(line []byte) (int, error) {
	r.log.add(string(line))
	return len(line), nil
}

// newRig takes cfg.Upstream as a suffix for the mock's address.
func newRig(t *testing.T, cfg Config, upstream http.HandlerFunc) *rig {
	r := &rig{T: t}
	r.engine.decision = chat.Decision{ID: "d1", Action: chat.Allow}
	r.upstream = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.received.add(received{req.RequestURI, string(body), req.Header})
		upstream(w, req)
	}))
	t.Cleanup(r.upstream.Close)
	cfg.Upstream, cfg.Log = r.upstream.URL+cfg.Upstream, slog.New(slog.NewTextHandler(r, nil))
	handler, err := New(&r.engine, cfg)
	if err != nil {
		t.Fatal(err)
	}
	r.front = httptest.NewServer(handler)
	t.Cleanup(r.front.Close)
	r.front.Client().Transport.(*http.Transport).DisableCompression = true
	r.front.Client().Timeout = 10 * time.Second
	r.front.Client().CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return r
}

// answers is an upstream with a fixed reply. Headers are pairs of name and value.
func answers(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// feeds is an upstream that sends what comes on parts, until that closes or the call ends.
func feeds(contentType string, parts <-chan string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		for {
			w.(http.Flusher).Flush()
			select {
			case part, open := <-parts:
				if !open {
					return
				}
				fmt.Fprint(w, part)
			case <-r.Context().Done():
				return
			}
		}
	}
}

type answer struct {
	status int
	header http.Header
	body   io.ReadCloser
}

// open starts a request such as "POST /path". Headers are pairs of name and value.
func (r *rig) open(route, body string, headers ...string) answer {
	r.Helper()
	method, target, _ := strings.Cut(route, " ")
	req, err := http.NewRequest(method, r.front.URL+target, strings.NewReader(body))
	if err != nil {
		r.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	reply, err := r.front.Client().Do(req)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { reply.Body.Close() })
	return answer{reply.StatusCode, reply.Header, reply.Body}
}

func (r *rig) do(route, body string, headers ...string) (answer, string) {
	r.Helper()
	a := r.open(route, body, headers...)
	text, err := io.ReadAll(a.body)
	if err != nil {
		r.Fatal(err)
	}
	return a, string(text)
}

func (r *rig) chat(body string, headers ...string) (answer, string) {
	r.Helper()
	return r.do("POST "+completions, body, headers...)
}

// expect reads want from a reply that is still open.
func (r *rig) expect(a answer, want string) {
	r.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(a.body, got); err != nil || string(got) != want {
		r.Fatalf("got %q (%v), want %q", got, err, want)
	}
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func equalLists(t testing.TB, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func contains(t testing.TB, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s: %q lacks %q", what, got, want)
	}
}
