package monitor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
)

// scrapePatience is how long a scrape waits for the database.
const scrapePatience = 2 * time.Second

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"app"}, labels...), nil)
}

var (
	rulesDesc    = describe("thymus_rules", "Rules in the policy that this server enforces.", "stage", "origin")
	revisionDesc = describe("thymus_revision", "The revision that this server enforces.")
	waitingDesc  = describe("thymus_decisions_waiting", "Decisions that wait in memory to be stored.")
	droppedDesc  = describe("thymus_decisions_dropped_total", "Decisions that were enforced, but could not be stored.")
	databaseDesc = describe("thymus_database_up", "1 if the database answered this scrape in time.")
	reviewsDesc  = describe("thymus_reviews_waiting", "Reviews that wait for an operator. The same on every server.")
	breachesDesc = describe("thymus_breaches_total", "Attacks that got through any server and became incidents. Rises alike on every server.")
	withheldDesc = describe("thymus_withheld_replies_total", "Replies that any server withheld. Rises alike on every server.")
	callsDesc    = describe("thymus_agent_calls_total", "Calls that this server made to the agents' models.")
	tokensDesc   = describe("thymus_agent_tokens_total", "Tokens that those calls used.")
	agentDesc    = describe("thymus_agent_up", "1 if a role's model has passed its trial and can be reached.", "role")
)

// state reads the followed engines at each scrape.
type state struct {
	mu   sync.Mutex
	apps []*followed
}

// followed is an application, with what has been read of it. That outlives its engine.
type followed struct {
	engine  atomic.Pointer[engine.Engine]
	reading singleflight.Group
	agents  atomic.Pointer[engine.AgentStatus]

	// since is when the counting began. Stored counts go by the hour, and are pruned, so
	// the counters add up their rises.
	since              time.Time
	mu                 sync.Mutex
	last               *engine.Vitals
	breaches, withheld int64
}

func (s *state) follow(engines []*engine.Engine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := map[string]*followed{}
	for _, f := range s.apps {
		known[f.engine.Load().App()] = f
	}
	s.apps = nil
	for _, e := range engines {
		f := known[e.App()]
		if f == nil {
			f = &followed{since: time.Now()}
		}
		f.engine.Store(e)
		s.apps = append(s.apps, f)
	}
}

// Describe names nothing, since the agents' metrics come and go with the settings.
func (*state) Describe(chan<- *prometheus.Desc) {}

func (s *state) Collect(out chan<- prometheus.Metric) {
	s.mu.Lock()
	apps := s.apps
	s.mu.Unlock()
	var all sync.WaitGroup
	for _, f := range apps {
		all.Go(func() { f.collect(out) })
	}
	all.Wait()
}

func (f *followed) collect(out chan<- prometheus.Metric) {
	e := f.engine.Load()
	emit := func(kind prometheus.ValueType, desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, kind, float64(value), append([]string{e.App()}, labels...)...)
	}
	policy := e.Policy()
	rules := map[[2]string]int64{}
	for entry := range policy.All() {
		rules[[2]string{string(entry.Stage), string(entry.Origin)}]++
	}
	for _, stage := range rule.Stages {
		for _, origin := range []rule.Origin{rule.Starter, rule.Operator, rule.Learned, rule.Shared, rule.Pack} {
			labels := [2]string{string(stage), string(origin)}
			emit(prometheus.GaugeValue, rulesDesc, rules[labels], labels[:]...)
		}
	}
	emit(prometheus.GaugeValue, revisionDesc, policy.Revision)
	waiting, dropped := e.UnstoredDecisions()
	emit(prometheus.GaugeValue, waitingDesc, waiting)
	emit(prometheus.CounterValue, droppedDesc, dropped)
	emit(prometheus.GaugeValue, databaseDesc, oneIf(f.read(e)))

	if status := f.agents.Load(); status != nil {
		emit(prometheus.CounterValue, callsDesc, int64(status.Spend.SinceStart.Calls))
		emit(prometheus.CounterValue, tokensDesc, int64(status.Spend.SinceStart.Tokens))
		for _, role := range status.Roles {
			emit(prometheus.GaugeValue, agentDesc, oneIf(role.State == engine.AgentFit), string(role.Role))
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	emit(prometheus.CounterValue, breachesDesc, f.breaches)
	emit(prometheus.CounterValue, withheldDesc, f.withheld)
	if f.last != nil {
		emit(prometheus.GaugeValue, reviewsDesc, f.last.Reviews)
	}
}

// read takes in what needs the database, and reports whether it answered in time. A read
// that hangs is not started again, and the last values stand.
func (f *followed) read(e *engine.Engine) (up bool) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapePatience)
	defer cancel()
	vitals := f.reading.DoChan("vitals", func() (any, error) { return nil, f.readVitals(ctx, e) })
	agents := f.reading.DoChan("agents", func() (any, error) {
		f.agents.Store(e.AgentStatus())
		return nil, nil
	})
	for range 2 {
		select {
		case result := <-vitals:
			up = result.Err == nil
		case <-agents:
		case <-ctx.Done():
		}
	}
	return up
}

func (f *followed) readVitals(ctx context.Context, e *engine.Engine) error {
	now, err := e.Vitals(ctx, f.since)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last != nil {
		f.breaches += max(now.Breaches-f.last.Breaches, 0)
		f.withheld += max(now.Withheld-f.last.Withheld, 0)
	}
	f.last = &now
	return nil
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
