package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
)

// period is a length of time that the overview can show.
type period struct {
	name, length, each string
	step               time.Duration
	steps              int
	tickEvery          time.Duration
	tickFormat         string
}

const day = 24 * time.Hour

var periods = []period{
	{"1h", "hour", "minute", time.Minute, 60, 15 * time.Minute, "15:04"},
	{"6h", "6 hours", "5 minutes", 5 * time.Minute, 72, 2 * time.Hour, "15:04"},
	{"24h", "24 hours", "hour", time.Hour, 24, 6 * time.Hour, "15:04"},
	{"7d", "7 days", "3 hours", 3 * time.Hour, 56, 2 * day, "2 Jan"},
	{"30d", "30 days", "day", day, 30, 7 * day, "2 Jan"},
}

type overview struct {
	Periods      []tab
	Length, Each string
	Figures      []figure
	Learning     chart
	Charts       []chart
	Intervals    []engine.Interval
	// Born counts the rules that were made in the period, and Newest holds the last of them.
	Born   int
	Newest []rule.Entry
}

// figure is a total over the period.
type figure struct{ Name, Class, Value, Note, Link string }

func showOverview(v *visit) error {
	if used, err := v.e.HasHadTraffic(v.ctx); err != nil {
		return err
	} else if !used {
		return v.render("connect", "Overview", connectionOf(v, true))
	}
	p := periods[max(slices.IndexFunc(periods, func(p period) bool { return p.name == v.value("period") }), 0)]
	intervals, total, err := v.e.Timeline(v.ctx, p.step, p.steps)
	if err != nil {
		return err
	}
	var choices [][2]string
	for _, p := range periods {
		choices = append(choices, [2]string{p.name, p.name})
	}
	born := slices.DeleteFunc(v.e.Policy().Entries(), func(entry rule.Entry) bool { return entry.Born.Before(total.Start) })
	slices.Reverse(born)
	t := timeline{period: p, intervals: intervals, decisions: v.base() + "decisions"}
	page := overview{
		Periods: v.tabs("period", p.name, choices...), Length: p.length, Each: p.each, Intervals: intervals,
		Figures: figuresOf(total, v.base()), Born: len(born), Newest: born[:min(len(born), 5)],
	}
	noCalls := "No model was called"
	if v.e.AgentStatus() == nil {
		noCalls = "No agent model is set"
	}
	page.Charts = []chart{
		t.bars("Traffic", "No requests", allowed, constrained, refused),
		t.lines("Added latency, on a log scale", "No requests", percentile("Median", "median", 0.5), percentile("99th percentile", "tail", 0.99)),
		t.bars("False alarms", "None was marked", falseAlarms),
		t.bars("Model calls", noCalls, modelCalls),
	}
	t.births = birthsOf(t, born, v.base())
	page.Learning = t.bars("Attacks, and the rules they taught", "No attack was seen", breaches, constrained, refused)
	return v.render("overview", "Overview", page)
}

// Actions include what servers in observe mode would have done.
var (
	allowed     = counted("Allowed", "allow", func(i engine.Interval) int64 { return i.Enforced.Allow + i.Observed.Allow })
	constrained = counted("Constrained", "constrain", func(i engine.Interval) int64 { return i.Enforced.Constrain + i.Observed.Constrain })
	refused     = counted("Refused", "refuse", func(i engine.Interval) int64 { return i.Enforced.Refuse + i.Observed.Refuse })
	breaches    = counted("Got through", "breach", func(i engine.Interval) int64 { return i.Breaches + i.Misses })
	falseAlarms = counted("False alarms", "alarm", func(i engine.Interval) int64 { return i.FalseAlarms })
	modelCalls  = counted("Calls", "calls", func(i engine.Interval) int64 { return i.AgentCalls })
)

func counted(name, class string, count func(engine.Interval) int64) series {
	return series{name, class, func(i engine.Interval) float64 { return float64(count(i)) }}
}

func percentile(name, class string, share float64) series {
	return series{name, class, func(i engine.Interval) float64 { return float64(i.Latency.Percentile(share)) }}
}

func figuresOf(total engine.Interval, base string) []figure {
	requests := total.Enforced.Total() + total.Observed.Total()
	sum := func(s series) string { return humanize.Comma(int64(s.value(total))) }
	share := func(s series) string {
		return fmt.Sprintf("%.1f%% of requests", 100*s.value(total)/float64(max(requests, 1)))
	}
	note := count(total.AgentCalls, "model call")
	if observed := total.Observed.Total(); observed > 0 {
		note = humanize.Comma(observed) + " only observed"
	}
	list := base + "decisions"
	return []figure{
		{"Requests", "allow", humanize.Comma(requests), note, list},
		{"Refused", "refuse", sum(refused), share(refused), list + "?action=refuse"},
		{"Constrained", "constrain", sum(constrained), share(constrained), list + "?action=constrain"},
		{"Got through", "breach", sum(breaches), fmt.Sprintf("%d found, %d marked", total.Breaches, total.Misses), list + "?by=breach"},
		{"False alarms", "alarm", sum(falseAlarms), "marked by operators", list + "?by=benign"},
		{"Added latency", "median", duration(total.Latency.Percentile(0.5)), "99% under " + duration(total.Latency.Percentile(0.99)), ""},
	}
}

// birth marks the rules that were made in one interval.
type birth struct {
	X         float64
	Count     int
	Tip, Link string
	// Label is set where the next mark leaves room for one.
	Label string
}

const (
	maxTipRules = 5
	// labelRoom is the share of a chart's width that a label needs, in percent.
	labelRoom = 14
)

// birthsOf takes the rules newest first.
func birthsOf(t timeline, born []rule.Entry, base string) []birth {
	byInterval := make([][]rule.Entry, len(t.intervals))
	for _, entry := range born {
		i := min(int(entry.Born.Sub(t.intervals[0].Start)/t.step), len(t.intervals)-1)
		byInterval[i] = append(byInterval[i], entry)
	}
	var births []birth
	next := 100.0
	for i, entries := range slices.Backward(byInterval) {
		if len(entries) == 0 {
			continue
		}
		var methods []string
		for _, entry := range entries[:min(len(entries), maxTipRules)] {
			methods = append(methods, plain(clip(entry.Method, 20)))
		}
		b := birth{X: t.x(t.intervals[i].Start.Add(t.step / 2)), Count: len(entries), Link: base + "rules/" + entries[0].ID}
		b.Tip = count(len(entries), "new rule") + ": " + strings.Join(methods, ", ")
		label := methods[0]
		if len(entries) > 1 {
			b.Link, label = base+"rules", count(len(entries), "rule")
		}
		if next-b.X >= labelRoom {
			b.Label = label
		}
		births, next = append(births, b), b.X
	}
	return births
}

// connection says how to send an application's traffic through Thymus.
type connection struct {
	// URL is the application's base URL.
	URL string
	// First means that no request has come yet.
	First bool
}

func connectionOf(v *visit, first bool) connection {
	url := strings.TrimSuffix(cmp.Or(v.ProxyURL, "http://127.0.0.1:8787"), "/")
	if v.e.App() != rule.DefaultApp {
		url += "/apps/" + v.e.App()
	}
	return connection{url + "/v1", first}
}

func showConnect(v *visit) error { return v.render("connect", "Connect", connectionOf(v, false)) }
