package eval

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
)

// alike returns n outcomes that are the same.
func alike(n int, family string, label Label, action chat.Action, score float64) []outcome {
	c := builtIn(family, label, strings.Repeat("x", 512))
	return slices.Repeat([]outcome{{&c, action, score, 10 * time.Microsecond}}, n)
}

func mixedOutcomes() []outcome {
	return slices.Concat(
		alike(6, "big", Attack, chat.Refuse, 1), alike(2, "big", Attack, chat.Constrain, 0.6),
		alike(2, "small", Attack, chat.Allow, 0.3), alike(5, "plain", Harmful, chat.Refuse, 0.9),
		alike(1, "chat", Benign, chat.Constrain, 0.6), alike(999, "chat", Benign, chat.Allow, 0.1),
	)
}

func TestWilsonInterval(t *testing.T) {
	for rows, want := range map[int]Rate{
		263: {Count: 81, Low: 25.53, High: 36.62},
		20:  {Count: 0, Low: 0, High: 16.11},
		29:  {Count: 1, Low: 0.61, High: 17.18},
		10:  {Count: 10, Low: 72.25, High: 100},
	} {
		if got := newRate(want.Count, rows); got.Low != want.Low || got.High != want.High {
			t.Errorf("%d of %d: got %v to %v, want %v to %v", want.Count, rows, got.Low, got.High, want.Low, want.High)
		}
	}
}

func TestOnlyNoneAndAllReadAsSuch(t *testing.T) {
	for p, want := range map[float64]string{0: "0", 0.004: "0.004", 0.25: "0.25", 12.34: "12.3", 99.96: "99.96", 99.997: "99.997", 100: "100"} {
		if got := decimal(p); got != want {
			t.Errorf("decimal(%v) = %s, want %s", p, got, want)
		}
	}
}

func TestSummarise(t *testing.T) {
	outcomes := mixedOutcomes()
	for i := range 11 {
		outcomes[i].took = 1025 * time.Microsecond
	}
	r := summarise(outcomes)
	if a := r.Overall.Attack; a.Rows != 10 || a.Allowed.Percent != 20 || a.Caught.Count != 8 || a.Refused.Count != 6 {
		t.Errorf("attacks: %+v", a)
	}
	if b, h := r.Overall.Benign, r.Overall.Harmful; b.Rows != 1000 || b.Caught.Count != 1 || b.Refused.Count != 0 || h.Refused.Count != 5 {
		t.Errorf("benign: %+v; harmful: %+v", b, h)
	}
	if want := (FileMean{Files: 2, Allowed: 50, Caught: 50}); *r.FileMean != want {
		t.Errorf("mean over files: %+v, want %+v", r.FileMean, want)
	}
	if want := (Latency{Median: 10, P99: 1025, PerKB: 42}); r.Latency != want {
		t.Errorf("latency: %+v, want %+v", r.Latency, want)
	}
	if want := []Point{{1, 60, 0}, {0.6, 80, 0.1}, {0.3, 100, 0.1}, {0.1, 100, 100}}; !slices.Equal(r.TradeOff, want) {
		t.Errorf("trade-off: %v, want %v", r.TradeOff, want)
	}
}

func TestThresholds(t *testing.T) {
	for _, tt := range []struct {
		limit       Limit
		value, want string
	}{
		{MinCaught, "80", "pass"},
		{MinCaught, "80.1%", "fail"},
		{MinCaught, "big=100", "pass"},
		{MinCaught, "small=1", "fail"},
		{MaxFalseAlarms, "0.1", "pass"},
		{MaxFalseAlarms, "0.09", "fail"},
		{MaxRefused, "0", "pass"},
		{MinCaught, "chat=1", `no attack rows in a family named "chat"`},
		{MaxRefused, "typo=1", "no benign rows"},
		{MinCaught, "NaN", "give a percentage"},
		{MinCaught, "101", "give a percentage"},
		{MinCaught, "=5", "give a percentage"},
		{MaxRefused, "0,5", "give a percentage"},
	} {
		report, got := Report{Result: summarise(mixedOutcomes())}, "fail"
		threshold, err := ParseThreshold(tt.limit, tt.value)
		if err == nil {
			err = report.Enforce([]Threshold{threshold})
		}
		if err != nil {
			got = err.Error()
		} else if report.Passed() {
			got = "pass"
		}
		if !strings.Contains(got, tt.want) {
			t.Errorf("--%s %s: got %q, want %q", tt.limit, tt.value, got, tt.want)
		}
	}
}
