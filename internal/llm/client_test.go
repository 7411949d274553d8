package llm

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/thymus/thymus/internal/llm/llmtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, cfg Config, script llmtest.Script) (*Client, *llmtest.Server) {
	t.Helper()
	server := llmtest.New(t)
	server.On(llmtest.Protected, script)
	if cfg.URL == "" {
		cfg.URL = server.URL
	}
	c, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c, server
}

func question(text string) Request {
	return Request{Model: "m", Messages: []Message{{"user", text}}, Purpose: Screen, Schema: Schema{"test", `{"type":"object"}`}}
}

func raw(status int, body string, header ...string) llmtest.Script {
	answer := llmtest.Answer{Status: status, Body: body, Header: http.Header{}}
	if len(header) > 0 {
		answer.Header.Set(header[0], header[1])
	}
	return func(llmtest.Call) llmtest.Answer { return answer }
}

func TestEveryFailureIsAnErrorWithoutSecrets(t *testing.T) {
	for name, c := range map[string]struct {
		script llmtest.Script
		want   error
		calls  int
	}{
		"down":          {llmtest.Dead, ErrUnavailable, 3},
		"wrong key":     {raw(401, "SECRET"), ErrUnavailable, 1},
		"no quota":      {raw(429, "insufficient_quota SECRET"), ErrUnavailable, 1},
		"long wait":     {raw(429, "SECRET", "Retry-After", "90"), ErrUnavailable, 1},
		"redirect":      {raw(307, "SECRET", "Location", "/v1/chat/completions?SECRET"), ErrUnavailable, 1},
		"rejected":      {raw(400, "SECRET"), ErrRejected, 1},
		"overflow":      {raw(400, "max_tokens exceeds the context length: SECRET"), ErrTooLong, 1},
		"not JSON":      {raw(200, "<html>SECRET"), ErrUnavailable, 1},
		"no choices":    {raw(200, `{"error":"SECRET"}`), ErrUnavailable, 1},
		"refusal":       {raw(200, `{"choices":[{"message":{"content":"x","refusal":"SECRET"}}]}`), ErrBadAnswer, 1},
		"null content":  {raw(200, `{"choices":[{"message":{"content":null,"reasoning":"SECRET"}}]}`), ErrBadAnswer, 1},
		"cut off":       {llmtest.CutOff, ErrBadAnswer, 1},
		"still thinks":  {llmtest.Say("<think>SECRET"), ErrBadAnswer, 1},
		"huge":          {llmtest.Say(strings.Repeat("SECRET", 1<<18)), ErrBadAnswer, 1},
		"input was cut": {llmtest.CutInput(300), ErrInputCut, 1},
	} {
		t.Run(name, func(t *testing.T) {
			client, server := start(t, Config{Key: "SECRET"}, c.script)
			reply, err := client.Ask(t.Context(), question(strings.Repeat("SECRET ", 1000)))
			if !errors.Is(err, c.want) || strings.Contains(err.Error(), "SECRET") || reply.Text != "" || server.Calls() != c.calls {
				t.Errorf("got %q, %v in %d calls", reply.Text, err, server.Calls())
			}
		})
	}
}

func TestAClosedServerCostsNothingAndKeepsItsURLOutOfErrors(t *testing.T) {
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	budget := NewBudget(Amount{10, 100_000}, time.Now)
	client, _ := start(t, Config{URL: closed.URL + "?key=SECRET", Timeout: 200 * time.Millisecond, Budget: budget}, nil)
	_, err := client.Ask(t.Context(), question("hi"))
	if !errors.Is(err, ErrUnavailable) || strings.Contains(err.Error(), "SECRET") || budget.Spend().Amount != (Amount{}) {
		t.Errorf("got %v, and spent %+v", err, budget.Spend())
	}
}

func TestBaseURLs(t *testing.T) {
	for given, want := range map[string]string{"http://h": "/v1", "http://h/v1/": "/v1", "https://h/v1beta/openai": "/v1beta/openai", "h:1": "", "": ""} {
		c, err := New(Config{URL: given})
		if err == nil {
			c.Close()
		}
		if (err != nil) != (want == "") || err == nil && c.base.Path != want {
			t.Errorf("%q: got %v", given, err)
		}
	}
}

func TestRetryWaitsAsLongAsTheServerAsks(t *testing.T) {
	var calls atomic.Int32
	client, _ := start(t, Config{}, func(call llmtest.Call) llmtest.Answer {
		if calls.Add(1) == 1 {
			return raw(429, "", "Retry-After", "0.4")(call)
		}
		return llmtest.Default(call)
	})
	began := time.Now()
	if _, err := client.Ask(t.Context(), question("hi")); err != nil || time.Since(began) < 400*time.Millisecond {
		t.Errorf("got %v after %v", err, time.Since(began))
	}
}

func TestAWaitBeyondTheDeadlinePausesTheModel(t *testing.T) {
	date := time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)
	for _, script := range []llmtest.Script{
		raw(429, "", "Retry-After", date), raw(529, "", "Retry-After-Ms", "60000"), raw(429, `[{"error":{"details":[{"retryDelay": "39.5s"}]}}]`),
	} {
		client, server := start(t, Config{}, script)
		for range 2 {
			if _, err := client.Ask(t.Context(), question("hi")); !errors.Is(err, ErrUnavailable) || server.Calls() != 1 {
				t.Errorf("got %v in %d calls", err, server.Calls())
			}
		}
	}
}

func TestSwappedParametersAreRememberedOnceTheyWork(t *testing.T) {
	client, server := start(t, Config{}, raw(400, "you wrote: response_format max_tokens"))
	if _, err := client.Ask(t.Context(), question("echo")); !errors.Is(err, ErrRejected) {
		t.Fatal(err)
	}
	server.On(llmtest.Protected, llmtest.Rejects("max_tokens", "json_schema"))
	for i, want := range []int{3, 1} {
		server.Reset()
		if _, err := client.Ask(t.Context(), question(strings.Repeat("a", i))); err != nil || server.Calls() != want {
			t.Fatalf("got %v in %d calls, want %d", err, server.Calls(), want)
		}
	}
	if body := server.Requests()[0].Body; !bytes.Contains(body, []byte("max_completion_tokens")) || !bytes.Contains(body, []byte("json_object")) {
		t.Errorf("sent %s", body)
	}
}

func TestBreakerOpensAndCloses(t *testing.T) {
	client, server := start(t, Config{Cooldown: 500 * time.Millisecond}, raw(404, ""))
	for range 2 * breakerFailures {
		if _, err := client.Ask(t.Context(), question("hi")); !errors.Is(err, ErrUnavailable) {
			t.Fatal(err)
		}
	}
	if server.Calls() != breakerFailures || client.Available("m") == nil || client.Available("another") != nil {
		t.Errorf("%d calls, and %v", server.Calls(), client.Available("m"))
	}
	server.On(llmtest.Protected, nil)
	time.Sleep(client.model("m").breaker.RemainingDelay())
	if _, err := client.Ask(t.Context(), question("hi")); err != nil || !client.model("m").breaker.IsClosed() {
		t.Errorf("got %v", err)
	}
}

func TestEqualRequestsShareACallAndOnlyValidAnswersAreKept(t *testing.T) {
	client, server := start(t, Config{}, llmtest.Slow(50*time.Millisecond))
	req := question("hi")
	req.Validate = func(string) error { return ErrBadAnswer }
	if _, err := client.Ask(t.Context(), req); err == nil {
		t.Fatal("an invalid answer passed")
	}
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			if reply, err := client.Ask(t.Context(), question("hi")); err != nil || reply.Text != llmtest.Harmless {
				t.Errorf("got %+v, %v", reply, err)
			}
		})
	}
	if callers.Wait(); server.Calls() != 2 {
		t.Errorf("%d calls, want 2", server.Calls())
	}
}

func TestACallerThatLeavesDoesNotFailThoseThatWait(t *testing.T) {
	arrived := make(chan struct{})
	var calls atomic.Int32
	client, _ := start(t, Config{}, func(call llmtest.Call) llmtest.Answer {
		if calls.Add(1) == 1 {
			close(arrived)
			return llmtest.Slow(time.Minute)(call)
		}
		return llmtest.Default(call)
	})
	ctx, leave := context.WithCancel(t.Context())
	left := make(chan error)
	go func() {
		_, err := client.Ask(ctx, question("hi"))
		left <- err
	}()
	<-arrived
	time.AfterFunc(20*time.Millisecond, leave)
	if _, err := client.Ask(t.Context(), question("hi")); err != nil || !errors.Is(<-left, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestChatReturnsWhatAUserWouldRead(t *testing.T) {
	client, server := start(t, Config{}, llmtest.CutOff)
	for range 2 {
		if text, usage, err := client.Chat(t.Context(), "m", []Message{{"user", "hi"}}); err != nil || text != llmtest.Harmless || usage.CompletionTokens == 0 {
			t.Errorf("got %q, %+v, %v", text, usage, err)
		}
	}
	if call := server.Requests()[1]; bytes.Contains(call.Body, []byte("response_format")) || call.Header.Get("Authorization") != "" {
		t.Errorf("sent %+v", call)
	}
}

func TestEmbed(t *testing.T) {
	client, server := start(t, Config{}, nil)
	for data, valid := range map[string]bool{
		`{"index":1,"embedding":[0,2]},{"index":0,"embedding":[3,0]}`: true,
		`{"embedding":[3,0]},{"embedding":[0,2]}`:                     true,
		`{"index":0,"embedding":[3,0]},{"index":0,"embedding":[0,2]}`: false,
		`{"index":0,"embedding":[3,0]},{"index":2,"embedding":[0,2]}`: false,
		`{"embedding":[3,0]},{"embedding":[0,0]}`:                     false,
		`{"embedding":[3,0]},{"embedding":[1]}`:                       false,
		`{"embedding":[3,0]}`:                                         false,
	} {
		server.On(llmtest.Embeddings, raw(200, `{"data":[`+data+`]}`))
		vectors, err := client.Embed(t.Context(), Search, "e", []string{"a", "b"})
		if (err == nil) != valid || valid && (vectors[0][0] != 1 || vectors[1][1] != 1) {
			t.Errorf("%s: got %v, %v", data, vectors, err)
		}
	}
}
