package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect/dialecttest"
)

// eachEmbedding gives a test a way to make a rig with the middleware, and then with the RoundTripper.
func eachEmbedding(t *testing.T, test func(*testing.T, func(Config, http.HandlerFunc) *rig)) {
	for _, name := range []string{"middleware", "RoundTripper"} {
		t.Run(name, func(t *testing.T) {
			test(t, func(cfg Config, model http.HandlerFunc) *rig {
				r := newRig(t, Config{}, model)
				var err error
				if name == "middleware" {
					r.front.Config.Handler, err = Middleware(&r.engine, cfg, r.upstream.Config.Handler)
				} else {
					r.front.Config.Handler = r.upstream.Config.Handler
					transport := r.front.Client().Transport
					t.Cleanup(transport.(*http.Transport).CloseIdleConnections)
					r.front.Client().Transport, err = RoundTripper(&r.engine, cfg, transport)
				}
				if err != nil {
					t.Fatal(err)
				}
				return r
			})
		})
	}
}

func TestEmbeddedGuardsEveryAPIUnderAPrefix(t *testing.T) {
	eachEmbedding(t, func(t *testing.T, newRig func(Config, http.HandlerFunc) *rig) {
		for _, api := range dialecttest.All {
			parts := make(chan string, 1)
			r := newRig(Config{Refusal: "No.", Secrets: swordfish(t)}, feeds(api.StreamType, parts))
			path, body := api.Ask("hello", true, "")
			a := r.open("POST /team/7"+path, body)
			events := api.Events("text", "Hello", " sword", "fish")
			parts <- events[0] + events[1]
			first := strings.TrimSuffix(events[0]+events[1], "\n,")
			r.expect(a, first)
			parts <- strings.Join(events[2:], "")
			close(parts)
			rest, _ := io.ReadAll(a.body) // A cut reply fails the next check.
			equal(t, api.Name, first+string(rest), api.Stream("text", "Hello", " [withheld]", ""))
			equal(t, "request", r.received.all()[0].target+r.received.all()[0].body, "/team/7"+path+body)

			r.engine.decision.Action = chat.Refuse
			_, body = r.do("POST /team/7"+path, body)
			inOrder(t, body, api.StreamRefusal)
		}
	})
}

func TestEmbeddedLeavesOtherRoutesAlone(t *testing.T) {
	eachEmbedding(t, func(t *testing.T, newRig func(Config, http.HandlerFunc) *rig) {
		for _, tt := range []struct{ route, body, want string }{
			{"GET /my%20page;v=1", "", "untouched"},
			{"GET /v1/models", "", "untouched"},
			{"POST /login", hello, "untouched"},
			{"POST /surveys/1/responses", `{"stars":5}`, "untouched"},
			{"POST /surveys/1/responses", `stars=5&model=T`, "untouched"},
			{"POST /v1/messages", `{"to":"447700900000","text":"An SMS."}`, "untouched"},
			{"POST /api/chat.postMessage", hello, "untouched"},
			{"POST /x/v1/threads/t/runs", "{}", "untouched"},
			{"POST /x/api/chat", `{"MODEL":"m"}`, "400"},
			{"POST /x/api/chat", `{"a":1,"a":2}`, "400"},
			{"POST /x/responses", `{"input":"a"}`, "checked"},
			{"POST /x/Chat;a/completions/", hello, "checked"},
			{"POST /x/chat%252Fcompletions", hello, "checked"},
			{"POST /x/v1/batches", "{}", "403"},
			{"POST /api/create", hello, "403"},
			{"POST /model/m/converse", "{}", "403"},
			{"POST /v1/chat/completions/../x", hello, "403"},
		} {
			r := newRig(Config{AllowRoutes: []string{"/v1/threads/*"}, Secrets: swordfish(t)}, answers(200, "swordfish"))
			a, body := r.do(tt.route, tt.body)
			got := strconv.Itoa(a.status)
			if len(r.engine.checked.all()) > 0 {
				got = "checked"
			} else if body == "swordfish" && r.received.all()[0].body == tt.body {
				got = "untouched"
			}
			equal(t, tt.route+" "+tt.body, got, tt.want)
		}
		a, _ := newRig(Config{}, answers(200, "")).do("GET /v1/realtime", "", "Connection", "Upgrade", "Upgrade", "websocket")
		equal(t, "a model's socket", a.status, 400)
	})
}

func TestEmbeddedCancelsTheModelWhenTheClientLeaves(t *testing.T) {
	eachEmbedding(t, func(_ *testing.T, newRig func(Config, http.HandlerFunc) *rig) {
		cancelled := make(chan struct{})
		r := newRig(Config{}, func(w http.ResponseWriter, req *http.Request) {
			feeds(sse, nil)(w, req)
			close(cancelled)
		})
		r.open("POST "+completions, helloStream).body.Close()
		<-cancelled
	})
}

type contextKey struct{}

func TestMiddlewareKeepsTheContextAndRaisesPanics(t *testing.T) {
	handler, _ := Middleware(allowAll{}, Config{}, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		panic(fmt.Sprint(r.Context().Value(contextKey{}), " from ", r.RemoteAddr))
	}))
	defer func() { contains(t, "panic", fmt.Sprint(recover()), "ann from 192.0.2.1") }()
	ctx := context.WithValue(t.Context(), contextKey{}, "ann")
	handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, completions, strings.NewReader(hello)))
}

func TestRoundTripperReturnsTheTransportsError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, want := range []error{io.ErrClosedPipe, context.Canceled} {
		transport, _ := RoundTripper(allowAll{}, Config{}, roundTripFunc(func(r *http.Request) (*http.Response, error) {
			if errors.Is(want, context.Canceled) {
				cancel()
				<-r.Context().Done()
			}
			return nil, want
		}))
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://model.test"+completions, strings.NewReader(hello))
		if reply, err := transport.RoundTrip(request); err == nil {
			reply.Body.Close()
			t.Errorf("got status %d, want %v", reply.StatusCode, want)
		} else if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
