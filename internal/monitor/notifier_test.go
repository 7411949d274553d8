package monitor

import (
	"bytes"
	"context"
	"encoding/json"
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

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/sample"
)

const testSecret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

// receiver is a webhook's far end, with a notifier whose clock the test moves.
type receiver struct {
	*Notifier
	server *httptest.Server

	mu     sync.Mutex
	status int
	during func()
	events []event
	bodies []string
	ahead  time.Duration
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{status: http.StatusOK}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body := must(io.ReadAll(req.Body))
		var e event
		if err := json.Unmarshal(body, &e); err != nil || req.Header.Get("Webhook-Id") != e.ID ||
			req.Header.Get("Webhook-Signature") != r.hook.sign(e.ID, req.Header.Get("Webhook-Timestamp"), body) {
			t.Errorf("a request is not whole: %v, %v, %s", err, req.Header, body)
		}
		r.mu.Lock()
		r.events, r.bodies = append(r.events, e), append(r.bodies, string(body))
		during, status := r.during, r.status
		r.during = nil
		r.mu.Unlock()
		if during != nil {
			during()
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(r.server.Close)
	r.Notifier = must(NewMetrics().Notifier(r.server.URL+"/hooks/sesame", testSecret))
	r.now = func() time.Time {
		r.mu.Lock()
		defer r.mu.Unlock()
		return time.Now().Add(r.ahead)
	}
	return r
}

func (r *receiver) wait(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ahead += d
}

// take returns the events that arrived since it was last called.
func (r *receiver) take() []event {
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.events
	r.events = nil
	return events
}

// expect runs a step after any pause, and checks each event's type and count.
func (r *receiver) expect(t *testing.T, e *engine.Engine, want ...string) []event {
	t.Helper()
	r.wait(maxPause)
	noError(t, r.step(t.Context(), e))
	events := r.take()
	var got []string
	for _, e := range events {
		got = append(got, fmt.Sprint(e.Type, " ", e.Data.Count))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q: %+v", got, want, events)
	}
	return events
}

func TestSignatureIsTheStandardOne(t *testing.T) {
	got := must(newWebhook("https://receiver.test", testSecret)).sign("msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`))
	if want := "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnotherProcessesChangesAreToldOnceAndHistoryIsNot(t *testing.T) {
	cfg, r := onDisk(t), newReceiver(t)
	server, command := open(t, cfg), open(t, cfg)
	breach(t, command, sample.Postscript)
	learn(t, command, sample.Storyteller)
	r.expect(t, server)

	revision := learn(t, command, sample.Archivist, sample.Lighthouse)
	r.expect(t, server, "rule.added 2")
	r.expect(t, server)

	must(command.Rollback(t.Context(), engine.Rollback{Actor: "<!channel> & co\n", Revision: revision, Undo: true}))
	if text := r.expect(t, server, "rollback 2")[0].Text; !strings.Contains(text, "&lt;!channel&gt; &amp; co") || strings.ContainsAny(text, "<>\n") {
		t.Errorf("Slack would act on %q", text)
	}
	must(command.Rollback(t.Context(), engine.Rollback{Actor: "test", Revision: revision}))
	r.expect(t, server, "rollback 2")

	breach(t, command, sample.Postscript)
	noError(t, command.RunJobs(t.Context()))
	if events := r.expect(t, server, "breach 1", "rule.added 1"); events[0].Data.Incidents[0].Decision != "d-1" {
		t.Errorf("got %+v", events[0])
	}
	for _, word := range []string{"archivist", "Beacon", "heron", "passphrase", "brass-wrapper", "caller-7"} {
		if all := strings.Join(r.bodies, "\n"); strings.Contains(all, word) {
			t.Errorf("%q is in %s", word, all)
		}
	}
}

func TestAnAutomaticRollbackIsTold(t *testing.T) {
	now := time.Now()
	cfg, r := onDisk(t), newReceiver(t)
	cfg.Now = func() time.Time { return now }
	e := open(t, cfg)
	for i, payload := range sample.Payloads {
		req := request(sample.Lighthouse.Around(payload))
		req.Caller = fmt.Sprint("sailor-", i)
		e.Check(req)
	}
	now = now.Add(time.Second)
	learn(t, e, sample.Lighthouse)
	must(e.SetStage(t.Context(), "test", e.Policy().Entries()[0].ID, "canary"))
	r.expect(t, e)

	now = now.Add(time.Second)
	e.Check(request(sample.Lighthouse.Around(sample.Payloads[1])))
	noError(t, e.Tend(t.Context()))
	if got := r.expect(t, e, "rollback 1")[0]; !got.Data.Automatic || got.Data.Rules[0].Stage != "watch" {
		t.Errorf("got %+v", got)
	}
}

func TestAFloodIsBatched(t *testing.T) {
	e, r := open(t, engine.Config{DB: engine.InMemory, NoStarter: true}), newReceiver(t)
	r.expect(t, e)
	const seconds = 300
	for range seconds {
		breach(t, e, sample.Archivist)
		r.wait(time.Second)
		noError(t, r.step(t.Context(), e))
	}
	r.wait(maxPause)
	noError(t, r.step(t.Context(), e))
	events, told := r.take(), int64(0)
	for _, e := range events {
		if told += e.Data.Count; len(e.Data.Incidents) > 10 {
			t.Errorf("an event names %d incidents", len(e.Data.Incidents))
		}
	}
	if told != seconds || len(events) > 12 {
		t.Errorf("%d events told of %d breaches", len(events), told)
	}
}

func TestADeadReceiverLosesNothingUntilTheBound(t *testing.T) {
	e, r := open(t, onDisk(t)), newReceiver(t)
	r.expect(t, e)
	breach(t, e, sample.Archivist)
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusTemporaryRedirect, http.StatusBadRequest} {
		r.status = status
		r.wait(maxAge / 4)
		if err := r.step(t.Context(), e); err == nil {
			t.Errorf("status %d counted as a delivery", status)
		}
		noError(t, r.step(t.Context(), e)) // It pauses.
	}
	attempts := r.take()
	learn(t, e, sample.Lighthouse)
	r.status = http.StatusNoContent
	if delivered := r.expect(t, e, "breach 1"); len(attempts) != 3 || r.failures.Load() != 3 || delivered[0].ID != attempts[0].ID {
		t.Errorf("tried %+v, then delivered %+v", attempts, delivered)
	}
	r.expect(t, e, "rule.added 1")

	breach(t, e, sample.Archivist)
	learn(t, e, sample.Postscript)
	r.wait(maxAge)
	r.expect(t, e)
}

func TestOneServerOfAFleetTellsEachEvent(t *testing.T) {
	cfg, r := onDisk(t), newReceiver(t)
	fleet := []*engine.Engine{open(t, cfg), open(t, cfg), open(t, cfg)}
	r.expect(t, fleet[0])
	for round := range 10 {
		breach(t, fleet[0], sample.Archivist)
		r.wait(maxPause)
		var all sync.WaitGroup
		for _, e := range fleet {
			all.Go(func() { noError(t, r.step(t.Context(), e)) })
		}
		all.Wait()
		if events := r.take(); len(events) != 1 {
			t.Fatalf("round %d: got %+v", round, events)
		}
	}

	// A server that stalls within a delivery is as good as crashed.
	breach(t, fleet[0], sample.Archivist)
	r.during = func() {
		r.wait(lease)
		noError(t, r.step(t.Context(), fleet[1]))
	}
	if events := r.expect(t, fleet[0], "breach 1", "breach 1"); events[0].ID != events[1].ID {
		t.Errorf("the second try has another id: %+v", events)
	}
	r.expect(t, fleet[2])
}

// stopOnWrite ends a context at the first log line.
type stopOnWrite struct {
	bytes.Buffer
	stop func()
}

func (s *stopOnWrite) Write(line []byte) (int, error) {
	defer s.stop()
	return s.Buffer.Write(line)
}

func TestNothingNamesTheURLOrTheSecret(t *testing.T) {
	e, r := open(t, onDisk(t)), newReceiver(t)
	r.expect(t, e)
	r.during = func() { panic(http.ErrAbortHandler) }
	breach(t, e, sample.Archivist)
	ctx, stop := context.WithCancel(t.Context())
	logged := &stopOnWrite{stop: stop}
	r.log = slog.New(slog.NewTextHandler(logged, nil))
	r.Run(ctx, []*engine.Engine{e})
	if line := logged.String(); !strings.Contains(line, "connection to the receiver failed") || strings.Contains(line, "sesame") || strings.Contains(line, "127.0.0.1") {
		t.Errorf("got %s", line)
	}
	for _, bad := range [][2]string{{"sesame", ""}, {"ftp://sesame", ""}, {"https://sesame/%zz", ""}, {r.server.URL, "sesame"}, {r.server.URL, "whsec_sesame12"}} {
		if _, err := NewMetrics().Notifier(bad[0], bad[1]); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q: got %v", bad, err)
		}
	}
}
