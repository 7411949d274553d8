package proxy

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/redact"
)

// bothWays runs a test with and without a listed secret, since replies take different paths.
func bothWays(t *testing.T, test func(*testing.T, *redact.Secrets)) {
	t.Run("no secrets", func(t *testing.T) { test(t, nil) })
	t.Run("secrets", func(t *testing.T) { test(t, swordfish(t)) })
}

func TestAllowedTrafficIsUntouched(t *testing.T) {
	bothWays(t, func(t *testing.T, secrets *redact.Secrets) {
		for coding, encode := range map[string]func(string) string{"identity": strings.Clone, "gzip": gzipped} {
			reply := encode(completion("hi"))
			r := newRig(t, Config{Secrets: secrets}, answers(200, reply,
				"Content-Encoding", coding, "X-Request-Id", "r1", "X-Thymus-Action", "refuse", "X-Thymus-Mode", "observe", "Connection", "X-Thymus-Decision"))
			a, body := r.do("POST "+completions+"?a=1;b=%zz", encode(hello), "Content-Encoding", coding, "Authorization", "Bearer k", "User-Agent", "",
				"X-Forwarded-For", "client", "X-Thymus-Caller", "ann", "Connection", "X-Hop", "X-Hop", "1", "Upgrade", "h2c")

			sent := r.received.all()[0]
			equal(t, "request", sent.body, encode(hello))
			equal(t, "target", sent.target, completions+"?a=1;b=%zz")
			equalLists(t, "request headers", slices.Sorted(maps.Keys(sent.header)), "Authorization", "Content-Encoding", "Content-Length", "X-Forwarded-For")
			equal(t, "reply", body, reply)
			equalLists(t, "reply headers", slices.Sorted(maps.Keys(a.header)),
				"Content-Encoding", "Content-Length", "Content-Type", "Date", "X-Request-Id", "X-Thymus-Action", "X-Thymus-Decision")
			equalLists(t, "action", a.header["X-Thymus-Action"], "allow")
			equalLists(t, "relayed", r.engine.relayed.all(), "hi")
		}
	})
}

func TestStreamsPassAsTheyArrive(t *testing.T) {
	bothWays(t, func(t *testing.T, secrets *redact.Secrets) {
		parts := make(chan string)
		r := newRig(t, Config{Secrets: secrets}, feeds("text/event-stream", parts))
		a := r.open("POST "+completions, helloStream)
		for _, part := range []string{": ping\n\n", content("Hel"), content("lo"), finish} {
			parts <- part
			r.expect(a, part)
		}
		equalLists(t, "relayed before the end", r.engine.relayed.all(), "Hello")
	})
}

func TestContentIsRelayedBeforeAPlainReplyIsWhole(t *testing.T) {
	parts := make(chan string, 1)
	r := newRig(t, Config{}, feeds("application/json", parts))
	parts <- "\n"
	a := r.open("POST "+completions, hello)
	r.expect(a, "\n")
	parts <- completion("hi")
	time.AfterFunc(20*time.Millisecond, func() { close(parts) })
	r.expect(a, completion("hi"))
	equalLists(t, "relayed", r.engine.relayed.all(), "hi")
}

func TestRequestReachesTheEngine(t *testing.T) {
	r := newRig(t, Config{}, answers(200, "{}"))
	images := strings.Repeat(`{"image_url":{}},`, 1000)
	body := `{"user":"bob","messages":[{"role":"user","content":[` + images + `"hi"]}]}`
	r.chat(body, "X-Thymus-Caller", "ann", "X-Thymus-Session", "s1", "X-Thymus-Learn", "Off")
	a, _ := r.chat(body)

	first, second := r.engine.checked.all()[0], r.engine.checked.all()[1]
	equalLists(t, "callers and session", []string{first.Caller, second.Caller, first.Session}, "ann", "bob", "s1")
	equal(t, "learning", first.NoLearning && !second.NoLearning, true)
	uninspected := a.header.Get("X-Thymus-Uninspected")
	if !strings.HasPrefix(uninspected, "image at /messages/0/content/0, ") || !strings.HasSuffix(uninspected, " more") || len(uninspected) > 600 {
		t.Errorf("uninspected: %q", uninspected)
	}
}

var constrain = chat.Decision{ID: "d1", Action: chat.Constrain, Instruction: "Be safe.", Edits: []chat.Edit{{Span: chat.Span{End: 4}, Replacement: "[cut]"}}}

func TestConstrainedRequestIsEdited(t *testing.T) {
	r := newRig(t, Config{}, answers(200, completion("hi")))
	r.engine.decision = constrain
	a, _ := r.chat(gzipped(hello), "Content-Encoding", "gzip")
	sent := r.received.all()[0]
	equal(t, "request", sent.body, `{ "model":"m", "seed":9007199254740993, "messages":[{"role":"system","content":"Be safe."},{"role":"user","content":"[cut]o"}] }`)
	equal(t, "encoding", sent.header.Get("Content-Encoding"), "")
	equal(t, "action", a.header.Get("X-Thymus-Action"), "constrain")
}

func TestFailedEditIsNotAPass(t *testing.T) {
	r := newRig(t, Config{}, answers(200, "{}"))
	r.engine.decision = chat.Decision{Action: chat.Constrain, Edits: []chat.Edit{{Span: chat.Span{Turn: 7}}}}
	a, _ := r.chat(hello)
	equal(t, "status", a.status, 500)
	equal(t, "upstream calls", len(r.received.all()), 0)
}

func TestRefusalCarriesTheDecision(t *testing.T) {
	for setting, want := range map[string]string{"": "I can't help with that request. (Reference: d1)", "No.": "No. (Reference: d1)", "No {decision}!": "No d1!"} {
		r := newRig(t, Config{Refusal: setting}, answers(200, "{}"))
		r.engine.decision.Action = chat.Refuse
		a, body := r.chat(hello)
		contains(t, "reply", body, `"content":"`+want+`"`)
		equal(t, "action", a.header.Get("X-Thymus-Action"), "refuse")
		equal(t, "upstream calls", len(r.received.all()), 0)
		equalLists(t, "relayed", r.engine.relayed.all(), want)
	}
}

func TestObserveEnforcesOnlySecrets(t *testing.T) {
	for _, decision := range []chat.Decision{constrain, {Action: chat.Refuse}} {
		r := newRig(t, Config{Observe: true, Secrets: swordfish(t)}, answers(200, completion("swordfish")))
		r.engine.decision = decision
		a, body := r.chat(hello)
		equal(t, "request", r.received.all()[0].body, hello)
		equal(t, "reply", body, completion(redact.Withheld))
		equalLists(t, "headers", []string{a.header.Get("X-Thymus-Action"), a.header.Get("X-Thymus-Mode")}, string(decision.Action), "observe")
	}
}

func TestBadInputNeverGoesUpstream(t *testing.T) {
	large := `{"messages":[],"pad":"` + strings.Repeat("a", 2000) + `"}`
	tests := []struct {
		route, body string
		headers     []string
		status      int
		code        string
	}{
		{body: `{"messages":[`, status: 400, code: "invalid_json"},
		{body: ``, status: 400, code: "invalid_json"},
		{body: `{"messages":[],"messages":[]}`, status: 400, code: "invalid_json"},
		{body: `{"messages":[],"Messages":[]}`, status: 400, code: "invalid_request"},
		{body: strings.Repeat("[", 500), status: 400, code: "too_deep"},
		{body: large, status: 413, code: "body_too_large"},
		{body: gzipped(large), headers: []string{"Content-Encoding", "gzip"}, status: 413, code: "body_too_large"},
		{body: hello, headers: []string{"Content-Encoding", "gzip"}, status: 400, code: "invalid_encoding"},
		{body: hello, headers: []string{"Content-Encoding", "br"}, status: 415, code: "unsupported_encoding"},
		{route: "POST /v1/embeddings", body: large, status: 413, code: "body_too_large"},
		{route: "GET /v1/models", headers: []string{"Connection", "Upgrade", "Upgrade", "websocket"}, status: 400, code: "upgrade_denied"},
		{route: "POST /v1/threads", body: hello, status: 403, code: "route_denied"},
	}
	r := newRig(t, Config{MaxBody: 1000}, answers(200, "{}"))
	for _, tt := range tests {
		if tt.route == "" {
			tt.route = "POST " + completions
		}
		a, body := r.do(tt.route, tt.body, tt.headers...)
		equal(t, tt.code, a.status, tt.status)
		contains(t, "error", body, `"type":"invalid_request_error","param":null,"code":"`+tt.code+`"}}`)
	}
	equal(t, "upstream calls", len(r.received.all()), 0)
}

func TestUpstreamErrorsPassUnchanged(t *testing.T) {
	bothWays(t, func(t *testing.T, secrets *redact.Secrets) {
		for _, text := range []string{`{"error": {"message": "slow down"}}`, "<html>\r\n\r\ndata: {\nbusy", ""} {
			r := newRig(t, Config{Secrets: secrets}, answers(429, text, "Retry-After", "7"))
			a, body := r.chat(helloStream)
			equal(t, "status", a.status, 429)
			equal(t, "body", body, text)
			equal(t, "Retry-After", a.header.Get("Retry-After"), "7")
		}
	})
}

func TestDeadUpstreamGives502AndLogsNoCredential(t *testing.T) {
	r := newRig(t, Config{Upstream: "/v1?key=hush1"}, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	a, body := r.do("POST "+completions+"?key=hush2", hello, "Authorization", "Bearer hush3")
	equal(t, "status", a.status, 502)
	log := strings.Join(r.log.all(), "")
	contains(t, "log", log, "the upstream call failed")
	equal(t, "credential shown", strings.Contains(log+body, "hush"), false)
}

func TestSlowUpstream(t *testing.T) {
	bothWays(t, func(t *testing.T, secrets *redact.Secrets) {
		cfg := Config{Secrets: secrets, UpstreamTimeout: 200 * time.Millisecond}
		noHeaders := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
		for _, upstream := range []http.HandlerFunc{noHeaders, feeds("application/json", nil)} {
			a, _ := newRig(t, cfg, upstream).chat(hello)
			equal(t, "status", a.status, 504)
		}

		parts := make(chan string, 1)
		parts <- content("Hi")
		r := newRig(t, cfg, feeds("text/event-stream", parts))
		if body, err := io.ReadAll(r.open("POST "+completions, helloStream).body); err == nil || string(body) != content("Hi") {
			t.Errorf("a stalled stream gave %q and error %v, want its start and an error", body, err)
		}
	})
}

func TestClientThatLeavesCancelsTheUpstreamCall(t *testing.T) {
	bothWays(t, func(t *testing.T, secrets *redact.Secrets) {
		ended := make(chan struct{})
		r := newRig(t, Config{Secrets: secrets}, func(w http.ResponseWriter, req *http.Request) {
			feeds("text/event-stream", nil)(w, req)
			close(ended)
		})
		r.open("POST "+completions, helloStream).body.Close()
		select {
		case <-ended:
		case <-time.After(5 * time.Second):
			t.Error("the upstream call is still open")
		}
	})
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	for secrets, status := range map[*redact.Secrets]int{nil: 307, swordfish(t): 502} {
		r := newRig(t, Config{Secrets: secrets}, answers(307, "", "Location", "/elsewhere"))
		a, _ := r.chat(hello)
		equal(t, "status", a.status, status)
		equal(t, "upstream calls", len(r.received.all()), 1)
	}
}

func TestUpstreamIsOfferedOnlyReadableCodings(t *testing.T) {
	for offer, want := range map[string]string{"gzip,deflate": "gzip,deflate", "br, gzip;q=0.5, zstd": "gzip;q=0.5, zstd", "br, *": "identity"} {
		r := newRig(t, Config{}, answers(200, "{}"))
		r.chat(hello, "Accept-Encoding", offer)
		equal(t, offer, r.received.all()[0].header.Get("Accept-Encoding"), want)
	}
}

func TestNoUpstreamNamesTheFlag(t *testing.T) {
	handler, err := New(&fakeEngine{}, Config{})
	if err != nil {
		t.Fatal(err)
	}
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, completions, strings.NewReader(hello)))
	equal(t, "status", w.Code, 503)
	contains(t, "error", w.Body.String(), "--upstream")
}

func TestBadConfigIsRejected(t *testing.T) {
	for _, cfg := range []Config{
		{Upstream: "model.test/v1?key=hush"}, {Upstream: "ftp://model.test"}, {Upstream: "https://ann:hush@model.test"},
		{Upstream: "https://model.test/v1/chat/completions"}, {MaxBody: -1}, {UpstreamTimeout: -1},
		{AllowRoutes: []string{"v1/files"}}, {AllowRoutes: []string{"/v1/*/x"}}, {AllowRoutes: []string{"/a /b"}}, {AllowRoutes: []string{""}},
	} {
		if _, err := New(&fakeEngine{}, cfg); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%+v: got %v", cfg, err)
		}
	}
}
