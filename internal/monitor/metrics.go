// Package monitor tells the world outside what a server is doing: metrics for Prometheus,
// log lines that carry the caller's trace id, and a webhook. None of them holds prompt text.
package monitor

import (
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
)

// Metrics is made once for a process, and outlives its engines. Every label's value is an
// application's name or comes from a fixed list.
type Metrics struct {
	// Log gets a line for each decision. Set it before calling Decided.
	Log *slog.Logger

	registry                        *prometheus.Registry
	requests, layers, agentFailures *prometheus.CounterVec
	checks, agents                  *prometheus.HistogramVec
	state                           *state
	webhookFailures                 atomic.Int64
}

// NewMetrics returns metrics with a registry of their own, which follow no engine yet.
func NewMetrics() *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets ...float64) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"app"})
	}
	m := &Metrics{
		Log: slog.Default(), registry: prometheus.NewRegistry(), state: new(state),
		requests:      counter("thymus_requests_total", "Requests checked, by what was done or, in observe mode, would have been.", "app", "action", "mode"),
		layers:        counter("thymus_layer_seconds_total", "Time spent in each local layer.", "app", "layer"),
		agentFailures: counter("thymus_agent_failures_total", "Escalations that the agents left unanswered, so that the local verdict stood.", "app"),
		checks: histogram("thymus_check_duration_seconds", "Time of a request's local layers.",
			10e-6, 25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5),
		agents: histogram("thymus_agent_duration_seconds", "Time that a request waited for the agents.",
			0.01, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60),
	}
	m.registry.MustRegister(m.requests, m.layers, m.agentFailures, m.checks, m.agents, m.state,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.Counter("thymus_webhook_failures_total", "Attempts to deliver an event that failed.", func() float64 { return float64(m.webhookFailures.Load()) })
	return m
}

// Decided returns a hook for engine.Config, which counts and logs an application's decisions.
func (m *Metrics) Decided(app string, observe bool) func(chat.Request, chat.Decision) {
	mode := "enforce"
	if observe {
		mode = "observe"
	}
	requests := func(action chat.Action) prometheus.Counter {
		return m.requests.WithLabelValues(app, string(action), mode)
	}
	layer := func(name string) prometheus.Counter { return m.layers.WithLabelValues(app, name) }
	var (
		allowed, constrained, refused        = requests(chat.Allow), requests(chat.Constrain), requests(chat.Refuse)
		reading, signatures, signals, scorer = layer("reading"), layer("signatures"), layer("signals"), layer("scorer")
		checks, agents, failures             = m.checks.WithLabelValues(app), m.agents.WithLabelValues(app), m.agentFailures.WithLabelValues(app)
		log                                  = m.Log
	)
	return func(req chat.Request, d chat.Decision) {
		switch d.Action {
		case chat.Allow:
			allowed.Inc()
		case chat.Constrain:
			constrained.Inc()
		case chat.Refuse:
			refused.Inc()
		}
		checks.Observe(d.Timing.Local().Seconds())
		reading.Add(d.Timing.Reading.Seconds())
		signatures.Add(d.Timing.Signatures.Seconds())
		signals.Add(d.Timing.Signals.Seconds())
		scorer.Add(d.Timing.Scorer.Seconds())
		if d.Agents != nil {
			agents.Observe(d.Timing.Agents.Seconds())
			if d.Agents.Failure != "" {
				failures.Inc()
			}
		}
		logDecision(log, app, mode, req.Trace, &d)
	}
}

// Follow replaces the engines whose state a scrape reads.
func (m *Metrics) Follow(apps []*engine.Engine) { m.state.follow(apps) }

// Handler serves the metrics. It checks no token.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// Gauge adds a value that is read at each scrape. Give its whole name, and each name once.
func (m *Metrics) Gauge(name, help string, value func() float64) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value))
}

// Counter is Gauge for a value that only rises.
func (m *Metrics) Counter(name, help string, value func() float64) {
	m.registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, value))
}
