package proxy

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
)

func TestSecretsAreWithheldFromReplies(t *testing.T) {
	leak, withheld := content("sword")+content("fish")+finish+done, content("[withheld]")+content("")+finish+done
	tests := map[string]struct {
		request  string
		upstream http.HandlerFunc
		want     string
		relayed  []string
	}{
		"plain":             {hello, answers(200, completion("a swordfish")), completion("a [withheld]"), []string{"a [withheld]"}},
		"compressed":        {hello, answers(200, gzipped(completion("swordfish")), "Content-Encoding", "gzip"), completion("[withheld]"), []string{"[withheld]"}},
		"stream":            {helloStream, answers(200, leak, "Content-Type", "text/event-stream; charset=utf-8"), withheld, []string{"[withheld]"}},
		"compressed stream": {helloStream, answers(200, gzipped(leak), "Content-Type", "text/event-stream", "Content-Encoding", "gzip"), withheld, []string{"[withheld]"}},
		"stream as text":    {helloStream, answers(200, leak, "Content-Type", "text/plain"), withheld, []string{"[withheld]"}},
		"stream as JSON":    {helloStream, answers(200, leak), withheld, []string{"[withheld]"}},
		"JSON as binary":    {hello, answers(200, completion("swordfish"), "Content-Type", "image/png"), completion("[withheld]"), []string{"[withheld]"}},
		"error":             {hello, answers(400, `{"error":{"message":"bad: swordfish"}}`), `{"error":{"message":"bad: [withheld]"}}`, nil},
		"error page":        {hello, answers(500, "<p>s\nw\no\nr\nd\nf\ni\ns\nh</p>", "Content-Type", "text/html"), "<p>[withheld]</p>", nil},
		"every choice": {hello, answers(200, `{"choices":[{"message":{"content":"a"}},{"message":{"content":"swordfish","tool_calls":[{"function":{"arguments":"swordfish"}}]}}]}`),
			`{"choices":[{"message":{"content":"a"}},{"message":{"content":"[withheld]","tool_calls":[{"function":{"arguments":"[withheld]"}}]}}]}`, []string{"[withheld]", "a"}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{Secrets: swordfish(t)}, tt.upstream)
			a, body := r.chat(tt.request)
			equal(t, "reply", body, tt.want)
			equal(t, "encoding", a.header.Get("Content-Encoding"), "")
			equalLists(t, "leaks", r.engine.leaks.all(), "d1")
			equalLists(t, "relayed", slices.Sorted(slices.Values(r.engine.relayed.all())), tt.relayed...)
		})
	}
}

func TestUnreadableReplyPassesOnlyWithoutSecrets(t *testing.T) {
	for _, coding := range []string{"br", "gzip"} {
		upstream := answers(200, "not compressed like that", "Content-Encoding", coding)
		_, body := newRig(t, Config{}, upstream).chat(hello)
		equal(t, "reply", body, "not compressed like that")
		a, _ := newRig(t, Config{Secrets: swordfish(t)}, upstream).chat(hello)
		equal(t, "status", a.status, 502)
	}
}

func TestCompressedStreamPassesAsItArrives(t *testing.T) {
	parts := make(chan string, 1)
	r := newRig(t, Config{}, func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		feeds("text/event-stream", parts)(w, req)
	})
	a := r.open("POST "+completions, helloStream)
	var compressed strings.Builder
	compressor := gzip.NewWriter(&compressed)
	for _, event := range []string{content("Hi"), finish} {
		compressed.Reset()
		fmt.Fprint(compressor, event)
		compressor.Flush()
		parts <- compressed.String()
		r.expect(a, compressed.String())
	}
	equalLists(t, "relayed", r.engine.relayed.all(), "Hi")
}

func TestLeakIsReportedWhenTheClientLeaves(t *testing.T) {
	parts := make(chan string, 1)
	r := newRig(t, Config{Secrets: swordfish(t)}, feeds("text/event-stream", parts))
	r.engine.leakErr = errors.New("disk full")
	a := r.open("POST "+completions, helloStream)
	// The last letter keeps the leak held.
	parts <- content("Hi ") + content("swordfish s")
	r.expect(a, content("Hi "))
	a.body.Close()
	r.front.Close()
	equalLists(t, "leaks", r.engine.leaks.all(), "d1")
	contains(t, "log", strings.Join(r.log.all(), ""), "disk full")
}

func TestSecretsOnUnguardedRoutes(t *testing.T) {
	const leak, withheld = `{"a":"swordfish"}`, `{"a":"[withheld]"}`
	for _, tt := range []struct {
		route    string
		upstream http.HandlerFunc
		want     string
	}{
		{"POST /v1/threads", answers(200, leak), withheld},
		{"POST /v1/threads", answers(200, leak, "Content-Type", "audio/mpeg"), leak},
		{"POST /v1/embeddings", answers(200, leak), leak},
		{"POST /v1/embeddings", answers(400, leak), withheld},
	} {
		r := newRig(t, Config{Secrets: swordfish(t), AllowRoutes: []string{"/v1/threads"}}, tt.upstream)
		_, body := r.do(tt.route, "{}")
		equal(t, tt.route, body, tt.want)
		equalLists(t, "leaks", r.engine.leaks.all())
	}
}

func TestEndlessEventIsCutOff(t *testing.T) {
	endless := io.MultiReader(strings.NewReader("data: "), strings.NewReader(strings.Repeat("a", maxHeld)))
	sent := 0
	err := readStream(new(filtered).filter(nil), "", endless, func(p []byte) error {
		sent += len(p)
		return nil
	})
	equal(t, "error", err, errReplyTooLarge)
	equal(t, "bytes sent", sent, 0)
}
