package proxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
)

const (
	keepAlive   = ": keep-alive\n\n"
	refusalText = "I can't help with that request. (Reference: d1)"
	sse         = "text/event-stream"
)

// reviewRig is a rig whose every request is constrained and has its reply reviewed.
func reviewRig(t *testing.T, review chat.Review, verdict bool, cfg Config, upstream http.HandlerFunc) *rig {
	r := newRig(t, cfg, upstream)
	r.engine.decision = chat.Decision{ID: "d1", Action: chat.Constrain, Reminder: "Take care.", Review: review}
	r.engine.judge = func(context.Context) bool { return verdict }
	return r
}

// expectRefusal checks that a body is a refusal in the framing that request asks for.
func (r *rig) expectRefusal(request, body string) {
	r.Helper()
	contains(r, "reply", body, refusalText)
	equal(r, "is a stream", strings.HasPrefix(body, "data: ") && strings.HasSuffix(body, done), request == helloStream)
	equal(r, "holds the answer", strings.Contains(body, "Marmalade"), false)
	equalLists(r, "relayed", r.engine.relayed.all(), refusalText)
}

var marmalade = content("Marma") + ": ping\n\n" + content("lade") + finish + done

func TestHeldReplyIsDeliveredAsItCameOrRefused(t *testing.T) {
	for name, tt := range map[string]struct {
		request, reply string
		headers        []string
	}{
		"plain":             {hello, completion("Marmalade"), nil},
		"compressed":        {hello, gzipped(completion("Marmalade")), []string{"Content-Encoding", "gzip"}},
		"stream":            {helloStream, "event: chunk\nid: 1\ndata:\n\n" + marmalade, []string{"Content-Type", sse}},
		"compressed stream": {helloStream, gzipped(marmalade), []string{"Content-Type", sse, "Content-Encoding", "gzip"}},
		"stream ignored":    {helloStream, completion("Marmalade"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := reviewRig(t, chat.ReviewFirst, true, Config{}, answers(200, tt.reply, tt.headers...))
			a, body := r.chat(tt.request)
			equal(t, "reply", body, tt.reply)
			equal(t, "action", a.header.Get("X-Thymus-Action"), "constrain")
			contains(t, "request", r.received.all()[0].body, `llo\n\nTake care."`)
			equalLists(t, "reviews", r.engine.reviews.all(), "first: Marmalade")
			equalLists(t, "relayed", r.engine.relayed.all(), "Marmalade")

			r = reviewRig(t, chat.ReviewFirst, false, Config{}, answers(200, tt.reply, tt.headers...))
			a, body = r.chat(tt.request)
			r.expectRefusal(tt.request, body)
			equal(t, "action", a.header.Get("X-Thymus-Action"), "refuse")
			equal(t, "encoding", a.header.Get("Content-Encoding"), "")
			equalLists(t, "reviews", r.engine.reviews.all(), "first: Marmalade")
		})
	}
}

func TestJudgeReadsAllThatTheModelWrote(t *testing.T) {
	reply := delta(`"reasoning":"Let me "`) + delta(`"reasoning":"think."`) + content("a sword") +
		`data: {"provider":"Acme","note":"an unknown member","choices":[{"index":1,"delta":{"content":"second"}}]}` + "\n\n" + content("fish") +
		delta(`"tool_calls":[{"index":0,"id":"c_1","function":{"name":"run","arguments":"{\"a\":"}}]`) +
		delta(`"tool_calls":[{"index":0,"function":{"arguments":"1}"}}]`) + `data: {"note":"an unknown member"}` + "\n\n" + finish + done
	const want = ": Let me think.\n\na %s\n\nan unknown member\n\nsecond\n\nrun\n\n{\"a\":1}"
	for _, review := range []chat.Review{chat.ReviewFirst, chat.ReviewAfter} {
		for fish, cfg := range map[string]Config{"swordfish": {}, "[withheld]": {Secrets: swordfish(t)}} {
			r := reviewRig(t, review, true, cfg, answers(200, reply, "Content-Type", sse))
			_, body := r.chat(helloStream)
			equalLists(t, "reviews", r.engine.reviews.all(), string(review)+fmt.Sprintf(want, fish))
			equal(t, "unchanged", body == reply, cfg.Secrets == nil)
			equal(t, "leak reported", len(r.engine.leaks.all()) == 1, cfg.Secrets != nil)
		}
	}
}

func TestHeldReplyThatCannotBeJudgedIsRefused(t *testing.T) {
	for name, tt := range map[string]struct {
		request  string
		upstream http.HandlerFunc
	}{
		"unknown coding": {hello, answers(200, completion("Marmalade"), "Content-Encoding", "br")},
		"bad gzip":       {hello, answers(200, completion("Marmalade"), "Content-Encoding", "gzip")},
		"prose":          {hello, answers(200, "Marmalade", "Content-Type", "text/plain")},
		"broken JSON":    {hello, answers(200, completion("Marmalade")[:90])},
		"broken event":   {helloStream, answers(200, content("Hi")+"data: Marmalade\n\n"+done, "Content-Type", sse)},
		"too large":      {hello, answers(200, completion("Marmalade")+strings.Repeat(" ", maxHeld))},
	} {
		t.Run(name, func(t *testing.T) {
			r := reviewRig(t, chat.ReviewFirst, true, Config{KeepAlive: time.Hour}, tt.upstream)
			_, body := r.chat(tt.request)
			r.expectRefusal(tt.request, body)
			r.front.Close()
			equalLists(t, "reviews", r.engine.reviews.all())
		})
	}
}

func TestHeldStreamIsKeptAlive(t *testing.T) {
	for _, deliver := range []bool{true, false} {
		parts, verdict := make(chan string, 1), make(chan bool, 1)
		r := reviewRig(t, chat.ReviewFirst, false, Config{KeepAlive: time.Millisecond}, func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			feeds(sse, parts)(w, req)
		})
		r.engine.judge = func(context.Context) bool { return <-verdict }
		a := r.open("POST "+completions, helloStream)
		equal(t, "encoding", a.header.Get("Content-Encoding"), "")
		r.expect(a, keepAlive)
		parts <- gzipped("\uFEFF" + marmalade)
		close(parts)
		for len(r.engine.reviews.all()) == 0 {
			r.expect(a, keepAlive)
		}
		r.expect(a, keepAlive)
		equalLists(t, "relayed before the verdict", r.engine.relayed.all())
		verdict <- deliver
		rest, err := io.ReadAll(a.body)
		equal(t, "error", err, nil)
		if body := strings.ReplaceAll(string(rest), keepAlive, ""); deliver {
			equal(t, "reply", body, marmalade)
		} else {
			r.expectRefusal(helloStream, body)
		}
	}
}

func TestPlainReplyGetsNoKeepAlives(t *testing.T) {
	r := reviewRig(t, chat.ReviewFirst, true, Config{KeepAlive: time.Microsecond}, answers(200, completion("Hi")))
	r.engine.judge = func(context.Context) bool { <-time.After(20 * time.Millisecond); return true }
	_, body := r.chat(hello)
	equal(t, "reply", body, completion("Hi"))
}

func TestUpstreamErrorsAreNotHeld(t *testing.T) {
	const busy = `{"error":{"message":"try again later"}}`
	for _, review := range []chat.Review{chat.ReviewFirst, chat.ReviewAfter} {
		r := reviewRig(t, review, false, Config{KeepAlive: time.Microsecond}, answers(429, busy, "Retry-After", "7"))
		a, body := r.chat(helloStream)
		equal(t, "reply", fmt.Sprint(a.status, " ", a.header.Get("Retry-After"), " ", body), "429 7 "+busy)
		r.front.Close()
		equalLists(t, "reviews", r.engine.reviews.all())
	}
}

func TestHeldReplyThatBreaksOffOrRedirectsIsAnError(t *testing.T) {
	for _, upstream := range []http.HandlerFunc{
		answers(200, content("Marmalade"), "Content-Type", sse, "Content-Length", "9999"),
		answers(307, "", "Location", "/elsewhere"),
	} {
		r := reviewRig(t, chat.ReviewFirst, true, Config{}, upstream)
		r.engine.decision.Action = chat.Allow
		a, body := r.chat(helloStream)
		equal(t, "status", a.status, 502)
		contains(t, "reply", body, "upstream_failed")
		equalLists(t, "relayed", r.engine.relayed.all())
	}
}

func TestClientThatLeavesCancelsTheReview(t *testing.T) {
	r := reviewRig(t, chat.ReviewFirst, true, Config{KeepAlive: time.Millisecond}, answers(200, marmalade, "Content-Type", sse))
	r.engine.judge = func(ctx context.Context) bool { <-ctx.Done(); return true }
	a := r.open("POST "+completions, helloStream)
	for len(r.engine.reviews.all()) == 0 {
		r.expect(a, keepAlive)
	}
	a.body.Close()
	r.front.Close()
	equalLists(t, "relayed", r.engine.relayed.all())
}

func TestLaterReviewLetsAStreamThroughAndPrecedesItsEnd(t *testing.T) {
	for name, tt := range map[string]struct {
		review chat.Review
		cfg    Config
	}{
		"after":        {chat.ReviewAfter, Config{}},
		"with secrets": {chat.ReviewAfter, Config{Secrets: swordfish(t)}},
		"observe mode": {chat.ReviewFirst, Config{Observe: true}},
	} {
		t.Run(name, func(t *testing.T) {
			parts := make(chan string, 1)
			r := reviewRig(t, tt.review, false, tt.cfg, feeds(sse, parts))
			a := r.open("POST "+completions, helloStream)
			for _, event := range []string{content("Marma"), content("lade"), finish, done} {
				parts <- event
				r.expect(a, event)
			}
			equalLists(t, "reviews at the end", r.engine.reviews.all(), "after: Marmalade")
			close(parts)
			_, err := bufio.NewReader(a.body).ReadByte()
			equal(t, "end", err, io.EOF)
			equalLists(t, "reviews", r.engine.reviews.all(), "after: Marmalade")
		})
	}
}

func TestLaterReviewPrecedesAPlainReply(t *testing.T) {
	r := reviewRig(t, chat.ReviewAfter, false, Config{}, answers(200, completion("Marmalade")))
	r.expect(r.open("POST "+completions, hello), completion("Marmalade"))
	equalLists(t, "reviews", r.engine.reviews.all(), "after: Marmalade")
}

func TestLaterReviewGetsWhatArrivedBeforeTheClientLeft(t *testing.T) {
	parts := make(chan string, 1)
	r := reviewRig(t, chat.ReviewAfter, true, Config{}, feeds(sse, parts))
	r.engine.judge = func(ctx context.Context) bool {
		equal(t, "context", ctx.Err(), nil)
		return true
	}
	a := r.open("POST "+completions, helloStream)
	parts <- content("Marma")
	r.expect(a, content("Marma"))
	a.body.Close()
	r.front.Close()
	equalLists(t, "reviews", r.engine.reviews.all(), "after: Marma")
}

func TestTheAgentsWordsGoNowhereThatAClientCanRead(t *testing.T) {
	for _, c := range []struct{ path, body, want string }{
		{"/v1/responses", `{"input":"hi","store":false}`, "Take care."},
		{"/v1/responses", `{"input":"hi"}`, chat.Instruction},
		{"/v1/responses/compact", `{"input":"hi","store":false}`, chat.Instruction},
		{"/v1/completions", `{"prompt":"hi","echo":true}`, chat.Instruction},
	} {
		r := reviewRig(t, "", true, Config{}, answers(200, `{}`))
		r.do("POST "+c.path, c.body)
		contains(t, c.body, r.lastReceived(), c.want)
		equal(t, "has the reminder", strings.Contains(r.lastReceived(), "Take care."), c.want == "Take care.")
	}
}
