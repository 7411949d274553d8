package engine

import (
	"context"
	"math/bits"
	"strconv"
	"time"

	"github.com/thymus/thymus/internal/chat"
)

// Interval is what all servers did in one step of a timeline.
type Interval struct {
	Start              time.Time
	Enforced, Observed Actions
	// Breaches counts incidents. Misses and FalseAlarms count operators' verdicts.
	Breaches, Misses, FalseAlarms int64
	AgentCalls                    int64
	Latency                       Latency
}

// Latency counts requests by the time that their check took, with the agents'. Class n
// holds those of under 2^n microseconds that no lower class does; the last holds the rest.
type Latency [latencyClasses]int64

const latencyClasses = 28

func latencyClass(d time.Duration) int {
	return min(bits.Len64(uint64(max(d.Microseconds(), 0))), latencyClasses-1)
}

func latencyCounter(class int) string { return "latency-" + strconv.Itoa(class) }

// Percentile estimates the time that a share of requests stayed under, to within its class.
// It is 0 if there were none.
func (l Latency) Percentile(share float64) time.Duration {
	var total int64
	for _, n := range l {
		total += n
	}
	rank := share * float64(total)
	for class, n := range l {
		if n > 0 && rank <= float64(n) {
			upper := time.Microsecond << class
			return upper/2 + time.Duration(float64(upper/2)*rank/float64(n))
		}
		rank -= float64(n)
	}
	return 0
}

// Timeline returns the last steps, oldest first, and their sum. The last is under way. A
// step is whole hours, or else whole minutes, which are kept for half a day.
func (e *Engine) Timeline(ctx context.Context, step time.Duration, steps int) ([]Interval, Interval, error) {
	since := e.cfg.Now().Truncate(step).Add(-time.Duration(steps-1) * step).UTC()
	counts, all := make([]map[string]int64, steps), map[string]int64{}
	for i := range counts {
		counts[i] = map[string]int64{}
	}
	err := e.store.EachTotal(ctx, e.cfg.App, since, step%time.Hour != 0, func(start time.Time, name string, total int64) {
		// Another server's clock may be ahead.
		counts[min(int(start.Sub(since)/step), steps-1)][name] += total
		all[name] += total
	})
	intervals := make([]Interval, steps)
	for i := range intervals {
		intervals[i] = intervalOf(since.Add(time.Duration(i)*step), counts[i])
	}
	return intervals, intervalOf(since, all), err
}

func intervalOf(start time.Time, counts map[string]int64) Interval {
	of := func(name string) int64 { return counts[name] }
	interval := Interval{
		Start: start, Enforced: actionsOf(of, false), Observed: actionsOf(of, true),
		Breaches: of(breachesCounter), Misses: of(missesCounter), FalseAlarms: of(falseAlarmsCounter), AgentCalls: of(callsCounter),
	}
	for class := range interval.Latency {
		interval.Latency[class] = of(latencyCounter(class))
	}
	return interval
}

func actionsOf(count func(name string) int64, observed bool) Actions {
	of := func(action chat.Action) int64 { return count(actionCounter(action, observed)) }
	return Actions{of(chat.Allow), of(chat.Constrain), of(chat.Refuse)}
}

// HasHadTraffic reports whether any request has been counted.
func (e *Engine) HasHadTraffic(ctx context.Context) (bool, error) {
	if e.meter.checks.Load() > 0 {
		return true, nil
	}
	return e.store.HasCounted(ctx, e.cfg.App, checksCounter)
}

// Now returns the time by the engine's clock.
func (e *Engine) Now() time.Time { return e.cfg.Now() }
