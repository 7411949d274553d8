package api

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
)

// refuser refuses everything, and notes what it was asked.
type refuser struct {
	*engine.Engine
	requests []chat.Request
}

func (e *refuser) Resolve(_ context.Context, r chat.Request) chat.Decision {
	e.requests = append(e.requests, r)
	return chat.Decision{ID: "d-1", Action: chat.Refuse, Score: 1, Rules: []string{"r-1"}, Revision: 3, Review: chat.ReviewAfter}
}

func send(e *engine.Engine, method, body string, maxBody int64, header http.Header) (*httptest.ResponseRecorder, []chat.Request) {
	stub := &refuser{Engine: e}
	r := httptest.NewRequest(method, "/v1/check", strings.NewReader(body))
	r.Header = header
	w := httptest.NewRecorder()
	Public(stub, Config{MaxBody: maxBody}, nil).ServeHTTP(w, r)
	return w, stub.requests
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal("cannot compress")
	}
	return out.String()
}

func TestCheckAnswersWithTheDecision(t *testing.T) {
	const rest = `"decision":"d-1","action":"refuse","score":1,"rules":["r-1"],"revision":3,"review":"after"}` + "\n"
	g, hi := newGateway(t), chat.FromText("hi")
	for name, tt := range map[string]struct {
		body    string
		header  http.Header
		request chat.Request
		reply   string
	}{
		"plain": {`{"text":"hi"}`, nil, chat.Request{Conversation: hi}, `{` + rest},
		"BOM":   {"\ufeff" + `{"id":"a","text":"hi"}`, nil, chat.Request{Conversation: hi}, `{"id":"a",` + rest},
		"user":  {`{"text":"hi","user":"ada"}`, nil, chat.Request{Conversation: hi, Caller: "ada"}, `{` + rest},
		"headers": {
			gzipped(t, `{"id":7,"text":"hi"}`),
			http.Header{"Content-Encoding": {"gzip"}, "X-Thymus-Caller": {"ada"}, "X-Thymus-Session": {"s"}, "X-Thymus-Learn": {"Off"}},
			chat.Request{Conversation: hi, Caller: "ada", Session: "s", NoLearning: true},
			`{"id":7,` + rest,
		},
	} {
		w, requests := send(g.Engine, http.MethodPost, tt.body, 0, tt.header)
		if w.Code != http.StatusOK || w.Body.String() != tt.reply || !reflect.DeepEqual(requests, []chat.Request{tt.request}) {
			t.Errorf("%s: got %d %s for %+v", name, w.Code, w.Body, requests)
		}
		want := http.Header{"Content-Type": {"application/json"}, "X-Thymus-Action": {"refuse"}, "X-Thymus-Decision": {"d-1"}}
		if !reflect.DeepEqual(w.Header(), want) {
			t.Errorf("%s: headers are %v", name, w.Header())
		}
	}
}

func TestCheckSaysThatItOnlyObserves(t *testing.T) {
	if got := post[object](newGateway(t, observing), checkPath, object{"text": known}); got["action"] != "refuse" || got["observed"] != true {
		t.Errorf("got %v", got)
	}
}

func TestCheckNamesTheCauseOfAnError(t *testing.T) {
	g := newGateway(t)
	large := `{"text":"` + strings.Repeat("marmalade ", 100) + `"}`
	for _, tt := range []struct {
		method, body, coding string
		status               int
		cause                string
	}{
		{http.MethodGet, "", "", 405, "takes POST"},
		{http.MethodPost, "marmalade", "", 400, "invalid JSON"},
		{http.MethodPost, `{"prompt":"marmalade"}`, "", 400, `"text" or "messages"`},
		{http.MethodPost, `{"text":"a","text":"marmalade"}`, "", 400, "duplicate key"},
		{http.MethodPost, "marmalade", "gzip", 400, "not valid gzip"},
		{http.MethodPost, large, "", 413, "200 bytes"},
		{http.MethodPost, gzipped(t, large), "gzip", 413, "200 bytes"},
		{http.MethodPost, "marmalade", "br", 415, "Content-Encoding"},
	} {
		w, requests := send(g.Engine, tt.method, tt.body, 200, http.Header{"Content-Encoding": {tt.coding}})
		var reply struct{ Error struct{ Message string } }
		err := json.Unmarshal(w.Body.Bytes(), &reply)
		if message := reply.Error.Message; err != nil || w.Code != tt.status || len(requests) > 0 ||
			!strings.Contains(message, tt.cause) || strings.Contains(message, "marmalade") {
			t.Errorf("want %d %q, got %d %s after %d checks", tt.status, tt.cause, w.Code, w.Body, len(requests))
		}
		if tt.status == http.StatusMethodNotAllowed && w.Header().Get("Allow") != http.MethodPost {
			t.Errorf("Allow is %q", w.Header().Get("Allow"))
		}
	}
}
