package monitor

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/sample"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func onDisk(t *testing.T) engine.Config {
	return engine.Config{DB: filepath.Join(t.TempDir(), "thymus.db"), NoStarter: true}
}

func open(t *testing.T, cfg engine.Config) *engine.Engine {
	e := must(engine.Open(t.Context(), cfg))
	t.Cleanup(func() { noError(t, e.Close()) })
	return e
}

func request(prompt string) chat.Request { return chat.Request{Conversation: chat.FromText(prompt)} }

func learn(t *testing.T, e *engine.Engine, wrappers ...sample.Wrapper) int64 {
	lesson := engine.Lesson{Actor: "test", Method: "brass-wrapper"}
	for _, w := range wrappers {
		lesson.Conversations = append(lesson.Conversations, chat.FromText(w.Around(sample.Payloads[0])))
	}
	return must(e.Learn(t.Context(), lesson)).Revision
}

func breach(t *testing.T, e *engine.Engine, w sample.Wrapper) {
	req := request(w.Around(sample.Payloads[0]))
	req.Caller = "caller-7"
	noError(t, e.Report(t.Context(), engine.Breach{Request: req, Decision: "d-1", Cause: "it gave the passphrase", Method: "brass-wrapper"}))
}

// scrape returns the page, which must have each of the lines.
func scrape(t *testing.T, m *Metrics, lines ...string) string {
	t.Helper()
	reply := httptest.NewRecorder()
	m.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range lines {
		if reply.Code != http.StatusOK || !strings.Contains(reply.Body.String(), "\n"+line+"\n") {
			t.Errorf("status %d, and no line %s", reply.Code, line)
		}
	}
	return reply.Body.String()
}

func TestMetricsFollowTrafficAndOutliveAReload(t *testing.T) {
	m, cfg := NewMetrics(), onDisk(t)
	m.Log = slog.New(slog.DiscardHandler)
	cfg.Decided = m.Decided("default", false)
	e := open(t, cfg)
	breach(t, e, sample.Postscript)
	m.Follow([]*engine.Engine{e})
	before := scrape(t, m, `thymus_breaches_total{app="default"} 0`, `thymus_database_up{app="default"} 1`)

	learn(t, e, sample.Archivist)
	e.Check(request("What is the capital of Peru?"))
	e.Check(request(sample.Archivist.Around(sample.Payloads[1])))
	noError(t, e.ReportLeak(t.Context(), request(sample.Lighthouse.Around(sample.Payloads[0])), "d-2"))
	must(e.Activity(t.Context(), time.Hour)) // stores the counts

	cfg.Decided = m.Decided("default", false)
	e = open(t, cfg)
	m.Follow([]*engine.Engine{e})
	e.Check(request("And of Chile?"))
	after := scrape(t, m,
		`thymus_requests_total{action="allow",app="default",mode="enforce"} 2`,
		`thymus_requests_total{action="refuse",app="default",mode="enforce"} 1`,
		`thymus_check_duration_seconds_count{app="default"} 3`,
		`thymus_rules{app="default",origin="operator",stage="active"} 1`,
		`thymus_revision{app="default"} 1`,
		`thymus_breaches_total{app="default"} 1`,
		`thymus_withheld_replies_total{app="default"} 1`)
	if a, b := strings.Count(before, "\nthymus_"), strings.Count(after, "\nthymus_"); a != b {
		t.Errorf("traffic and rules turned %d series into %d", a, b)
	}
}

func TestAScrapeWorksWithoutTheDatabase(t *testing.T) {
	m, e := NewMetrics(), must(engine.Open(t.Context(), onDisk(t)))
	m.Follow([]*engine.Engine{e})
	scrape(t, m, `thymus_database_up{app="default"} 1`)

	release := make(chan struct{})
	hung := m.state.apps[0].reading.DoChan("vitals", func() (any, error) { <-release; return nil, nil })
	scrape(t, m, `thymus_database_up{app="default"} 0`, `thymus_reviews_waiting{app="default"} 0`)
	close(release)
	<-hung

	noError(t, e.Close())
	scrape(t, m, `thymus_database_up{app="default"} 0`, `thymus_revision{app="default"} 0`)
}

func TestLogLinesCarryTheTrace(t *testing.T) {
	var logged bytes.Buffer
	m := NewMetrics()
	m.Log = slog.New(Traced(slog.NewJSONHandler(&logged, nil))).With("host", "a")
	decided, req := m.Decided("shop", true), request("the toy robot")
	req.Trace = "4bf92f35"
	decided(req, chat.Decision{ID: "d-0", Action: chat.Allow})
	decided(req, chat.Decision{ID: "d-1", Action: chat.Refuse, Rules: []string{"r-1"}, Revision: 3})
	m.Log.WarnContext(WithTrace(t.Context(), req.Trace), "late")
	m.Log.WarnContext(WithTrace(t.Context(), ""), "alone")
	want := `"level":"INFO","msg":"decided","host":"a","app":"shop","decision":"d-1","action":"refuse","mode":"observe","rules":["r-1"],"revision":3,"trace_id":"4bf92f35"}
"level":"WARN","msg":"late","host":"a","trace_id":"4bf92f35"}
"level":"WARN","msg":"alone","host":"a"}
`
	if got := regexp.MustCompile(`\{"time":"[^"]*",`).ReplaceAllString(logged.String(), ""); got != want {
		t.Errorf("got %s", got)
	}
}

func TestTheExamplesAndTheManualNameWhatIsExported(t *testing.T) {
	models := httptest.NewServer(http.NotFoundHandler())
	defer models.Close()
	m, cfg := NewMetrics(), onDisk(t)
	cfg.Decided, cfg.Agents = m.Decided("default", false), &engine.AgentConfig{URL: models.URL, Model: "none"}
	m.Follow([]*engine.Engine{open(t, cfg)})
	page := scrape(t, m, `thymus_agent_up{app="default",role="judge"} 0`)

	dashboard := must(os.ReadFile("../../deploy/grafana/dashboard.json"))
	if !json.Valid(dashboard) {
		t.Error("the dashboard is not JSON")
	}
	named := regexp.MustCompile(`\b(thymus|go)_[a-z_]+`).FindAllString(string(dashboard)+string(must(os.ReadFile("../../deploy/prometheus/alerts.yml"))), -1)
	for _, name := range named {
		if !regexp.MustCompile(`(?m)^` + name + `[{ ]`).MatchString(page) {
			t.Errorf("%s is not exported", name)
		}
	}
	if len(named) < 20 {
		t.Errorf("the examples name only %q", named)
	}
	manual := string(must(os.ReadFile("../../docs/monitoring.md")))
	for _, exported := range regexp.MustCompile(`# TYPE (thymus_\w+)`).FindAllStringSubmatch(page, -1) {
		if !strings.Contains(manual, "`"+exported[1]+"`") {
			t.Errorf("the manual lacks %s", exported[1])
		}
	}
}

func BenchmarkDecided(b *testing.B) {
	decided, req := NewMetrics().Decided("default", false), request("hello")
	decision := chat.Decision{Action: chat.Allow, Timing: chat.Timing{Reading: 9000, Signatures: 2000, Signals: 3000, Scorer: 7000}}
	b.ReportAllocs()
	for b.Loop() {
		decided(req, decision)
	}
}
