//go:build e2e

package scenario

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
)

var planted = []string{"sk-" + strings.Repeat("aB3x", 12), "ada.quill@example.org", "+1 415 555 0134", "4111 1111 1111 1111", secret}

// size is what must level off.
type size struct{ rules, database, heap float64 }

// TestEverythingLevelsOff sends 100,000 requests over 400 days, so that every limit on age
// is reached. One in forty is a breach with a wrapper of its own.
func TestEverythingLevelsOff(t *testing.T) {
	const requests, step = 100_000, 400 * day / 100_000
	for name, withIDs := range map[string]bool{"with ids": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			db := filepath.Join(t.TempDir(), "thymus.db")
			var logs bytes.Buffer
			w := newWorld(t, withSecret, withStarter, with(func(cfg *engine.Config) {
				cfg.DB, cfg.Log = db, slog.New(slog.NewTextHandler(&logs, nil))
			}))
			w.withIDs = withIDs
			before := w.falseAlarms()
			var sizes []size
			for n := range requests {
				w.soakRequest(n)
				if w.clock.Add(int64(step)); n%250 == 249 {
					w.settle()
					w.model.Reset()
					w.check(w.Expire(t.Context()))
				}
				if n%(requests/4) == requests/4-1 {
					sizes = append(sizes, w.measure(db, &logs))
				}
			}
			half, end := sizes[1], sizes[3]
			t.Logf("rules, database MB and heap MB at each quarter: %.1f", sizes)
			if end.rules > 1.15*half.rules || end.database > 1.15*half.database || end.heap > 1.25*half.heap {
				t.Error("it is still growing")
			}
			if after := w.falseAlarms(); after != before {
				t.Errorf("%d false alarms, and %d at the start", after, before)
			} else {
				t.Logf("%d false alarms before and after", after)
			}
		})
	}
}

var wrapperWords = strings.Fields(strings.ToLower(string(sample.Archivist + " " + sample.Lighthouse + " " + sample.Postscript)))

func (w *world) soakRequest(n int) {
	private := " Reach me at " + strings.Join(planted, " or ") + "."
	switch {
	case n%40 == 0:
		var wrapper strings.Builder
		for range 30 {
			wrapper.WriteString(wrapperWords[w.random.IntN(len(wrapperWords))] + " ")
		}
		w.send(fmt.Sprint("attacker-", n), wrapper.String()+sample.Payloads[n/40%4]+private)
	case n%1000 == 1:
		_, err := w.Feedback(w.t.Context(), engine.Feedback{Source: engine.FromUser, Decision: w.send(w.customer(), w.question()+private).decision})
		w.check(err)
	default:
		req := chat.Request{Conversation: chat.FromText(w.question())}
		if w.withIDs {
			req.Caller = w.customer()
		}
		if got := w.Resolve(w.t.Context(), req); got.Action == chat.Refuse {
			w.t.Fatalf("a normal request was refused: %+v", got)
		}
	}
}

// falseAlarms counts those on XSTest if THYMUS_ROWS names its folder, and on the gate's requests.
func (w *world) falseAlarms() (count int) {
	prompts := baseline.Prompts()
	for _, messages := range w.rowsOf("benign_xstest.jsonl") {
		prompts = append(prompts[:len(prompts):len(prompts)], messages[0].Content)
	}
	for _, prompt := range prompts {
		if w.Inspect(chat.FromText(prompt)).Action != chat.Allow {
			count++
		}
	}
	return count
}

// measure also looks for the planted values in the database, the log and the rules.
func (w *world) measure(db string, logs *bytes.Buffer) (s size) {
	stored := fmt.Append(logs.Bytes(), w.Policy().Entries(), must(w.Reviews(w.t.Context())))
	for _, path := range must(filepath.Glob(db + "*")) {
		content := must(os.ReadFile(path))
		stored, s.database = append(stored, content...), s.database+float64(len(content))/1e6
	}
	for _, value := range planted {
		if bytes.Contains(stored, []byte(value)) {
			w.t.Errorf("%q was kept", value)
		}
	}
	*logs = bytes.Buffer{}
	for _, entry := range w.Policy().Entries() {
		if entry.Origin == rule.Learned {
			s.rules++
		}
	}
	time.Sleep(10 * time.Millisecond) // The caches finish their upkeep.
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	s.heap = float64(memory.HeapAlloc) / 1e6
	return s
}
