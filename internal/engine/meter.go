package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/store"
)

// countEvery is how often a started engine stores its counts.
const countEvery = time.Second

// The names of the stored counters, beside those of actionCounter.
const (
	checksCounter     = "checks"
	checkNanosCounter = "check-nanoseconds"
	judgedCounter     = "judged"
	withheldCounter   = "withheld"
	callsCounter      = "agent-calls"
	tokensCounter     = "agent-tokens"
	// These two count the verdicts in which an operator contradicted Thymus.
	missesCounter      = "misses"
	falseAlarmsCounter = "false-alarms"
)

var breachesCounter = store.BreachCounter.Name

func actionCounter(action chat.Action, observed bool) string {
	if observed {
		return "observed-" + string(action)
	}
	return string(action)
}

// meter counts traffic until it is stored. The zero value is ready.
type meter struct {
	allowed, constrained, refused atomic.Int64
	checks, checkNanos            atomic.Int64
	judged, withheld              atomic.Int64
	latency                       [latencyClasses]atomic.Int64

	// mu guards pending, which only a flagged request touches.
	mu      sync.Mutex
	pending map[store.Counter]int64

	// storing guards the agents' spend that has been counted.
	storing       sync.Mutex
	calls, tokens int
}

// count counts a request, and the rules that called for its action.
func (m *meter) count(d chat.Decision, observed bool) {
	m.checks.Add(1)
	m.checkNanos.Add(int64(d.Timing.Local()))
	m.latency[latencyClass(d.Timing.Local()+d.Timing.Agents)].Add(1)
	switch d.Action {
	case chat.Allow:
		m.allowed.Add(1)
		return
	case chat.Constrain:
		m.constrained.Add(1)
	case chat.Refuse:
		m.refused.Add(1)
	}
	rules := map[store.Counter]int64{}
	for _, match := range d.Matches {
		// The agents may have made a refusal of an escalation.
		if match.Action == d.Action || match.Escalated && d.Agents != nil {
			rules[store.Counter{Name: actionCounter(d.Action, observed), Rule: match.Rule}] = 1
		}
	}
	m.add(rules)
}

func (m *meter) countJudgement(j *chat.Judgement) {
	if j != nil && j.Failure == "" {
		m.judged.Add(1)
	}
	if j != nil && j.Withheld {
		m.withheld.Add(1)
	}
}

func (m *meter) add(counts map[store.Counter]int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pending == nil {
		m.pending = map[store.Counter]int64{}
	}
	for counter, n := range counts {
		if n != 0 {
			m.pending[counter] += n
		}
	}
}

// take returns all that was counted, and starts again from zero.
func (m *meter) take(observed bool) map[store.Counter]int64 {
	taken := map[store.Counter]int64{
		{Name: actionCounter(chat.Allow, observed)}:     m.allowed.Swap(0),
		{Name: actionCounter(chat.Constrain, observed)}: m.constrained.Swap(0),
		{Name: actionCounter(chat.Refuse, observed)}:    m.refused.Swap(0),
		{Name: checksCounter}:                           m.checks.Swap(0),
		{Name: checkNanosCounter}:                       m.checkNanos.Swap(0),
		{Name: judgedCounter}:                           m.judged.Swap(0),
		{Name: withheldCounter}:                         m.withheld.Swap(0),
	}
	for class := range m.latency {
		taken[store.Counter{Name: latencyCounter(class)}] = m.latency[class].Swap(0)
	}
	m.add(taken)
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := m.pending
	m.pending = nil
	return counts
}

// storeCounts adds the counts to the current rows. If that fails, they wait for the next try.
func (e *Engine) storeCounts(ctx context.Context) error {
	m := &e.meter
	m.storing.Lock()
	defer m.storing.Unlock()
	if status := e.AgentStatus(); status != nil {
		spent := status.Spend.SinceStart
		m.add(map[store.Counter]int64{{Name: callsCounter}: int64(spent.Calls - m.calls), {Name: tokensCounter}: int64(spent.Tokens - m.tokens)})
		m.calls, m.tokens = spent.Calls, spent.Tokens
	}
	counts := m.take(e.cfg.Observe)
	if len(counts) == 0 {
		return nil
	}
	// A commit that is cancelled may still have gone through, and would count twice.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	err := e.store.AddCounts(ctx, e.cfg.App, e.cfg.Now(), counts)
	if err != nil {
		m.add(counts)
	}
	return err
}

func (e *Engine) storeLastCounts(ctx context.Context) {
	if err := e.storeCounts(ctx); err != nil {
		e.cfg.Log.Error("could not store the last counts", "error", err)
	}
}
