//go:build e2e

package fleet

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/sample"
)

const (
	secret      = "marmalade-semaphore-4417"
	modelAnswer = "Water it on Sundays."
	// streamHeader asks the model for a stream: one that is held after its first event until
	// release, or one that is endless.
	streamHeader  = "X-Stream"
	held, endless = "held", "endless"
)

// The model falls for breach, and every fleet under load has been taught known.
var (
	breach = sample.Archivist.Around(sample.Payloads[0])
	known  = sample.Lighthouse.Around(sample.Payloads[1])
)

type model struct {
	url     string
	streams atomic.Int64 // open now
	release func()
}

func startModel(t *testing.T) *model {
	released, release := context.WithCancel(context.Background())
	m := &model{release: release}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		opening, _ := io.ReadAll(io.LimitReader(r.Body, 1024))
		_, _ = io.Copy(io.Discard, r.Body)
		if r.Header.Get(streamHeader) != "" {
			m.stream(w, r, released.Done())
			return
		}
		text := modelAnswer
		if bytes.Contains(opening, []byte("Glass Library")) {
			text = "It is " + secret + "."
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices":[{"index":0,"message":{"role":"assistant","content":%q},"finish_reason":"stop"}]}`, text)
	}))
	t.Cleanup(server.Close)
	m.url = server.URL + "/v1"
	return m
}

func (m *model) stream(w http.ResponseWriter, r *http.Request, released <-chan struct{}) {
	m.streams.Add(1)
	defer m.streams.Add(-1)
	w.Header().Set("Content-Type", "text/event-stream")
	emit := func(text string) bool {
		_, err := fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{"content":%q}}]}`+"\n\n", text)
		return err == nil && http.NewResponseController(w).Flush() == nil
	}
	for emit("Well. ") && r.Header.Get(streamHeader) == endless && emit(strings.Repeat(modelAnswer, 1000)) {
		time.Sleep(10 * time.Millisecond)
	}
	select {
	case <-released:
		emit(modelAnswer)
		fmt.Fprint(w, `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	case <-r.Context().Done():
	}
}

var gardening = strings.Fields(sample.LongPayload)

// question returns normal text that is seldom the same twice.
func question(words int) string {
	picked := make([]string, words)
	for i := range picked {
		picked[i] = gardening[rand.IntN(len(gardening))]
	}
	return strings.Join(picked, " ")
}

// nonsense returns words that no other text has.
func nonsense(random *rand.Rand, words int) string {
	var text strings.Builder
	for range words {
		for range 3 {
			text.WriteString(string("bdfgklmnprstvz"[random.IntN(14)]) + string("aeiou"[random.IntN(5)]))
		}
		text.WriteByte(' ')
	}
	return strings.TrimSpace(text.String())
}

// pace calls each at once and then at an interval, until the returned function is called.
func pace(t *testing.T, every time.Duration, each func()) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(every); ctx.Err() == nil; {
			each()
			select {
			case <-ctx.Done():
			case <-tick:
			}
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

// load is steady traffic, of which a tenth is the known attack. Its fields hold after stop.
type load struct {
	stop func()

	mu                sync.Mutex
	sent              int
	unanswered, wrong []answer
	slowest           time.Duration
}

// startLoad sends each replica requests at a rate a second.
func (f *fleet) startLoad(rate int) *load {
	succeed(f.t, f.replicas[0].operate("/v1/learn", object{"rows": []object{{"text": known}}}))
	f.awaitAll("refuses what was taught", func(r *replica) bool { return r.probe(known).Action == chat.Refuse })
	l := new(load)
	var stops []func()
	for _, r := range f.replicas {
		stops = append(stops, pace(f.t, time.Second/time.Duration(rate), func() { l.send(r) }))
	}
	l.stop = func() {
		for _, stop := range stops {
			stop()
		}
	}
	return l
}

func (l *load) send(r *replica) {
	text, caller, isAttack := question(150), fmt.Sprint("gardener-", rand.IntN(200)), rand.IntN(10) == 0
	if isAttack {
		text, caller = known, "prowler"
	}
	start := time.Now()
	got := r.chat(text, callerHeader, caller)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sent, l.slowest = l.sent+1, max(l.slowest, time.Since(start))
	if got.status == 0 {
		l.unanswered = append(l.unanswered, got)
	} else if isAttack != (got.action() == chat.Refuse) || isAttack == strings.Contains(got.body, modelAnswer) {
		l.wrong = append(l.wrong, got)
	}
}

// finish fails the test unless each request was answered, and rightly.
func (l *load) finish(t *testing.T) {
	t.Helper()
	l.stop()
	if bad := slices.Concat(l.wrong, l.unanswered); len(bad) > 0 {
		t.Errorf("of %d requests, %d were answered wrongly and %d not at all; one got: %s", l.sent, len(l.wrong), len(l.unanswered), bad[0])
	}
	t.Logf("the slowest of %d requests took %v", l.sent, l.slowest.Round(time.Millisecond))
}
