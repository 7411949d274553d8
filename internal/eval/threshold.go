package eval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/thymus/thymus/internal/text"
)

// Limit names what a threshold bounds, as its flag does.
type Limit string

// The limits.
const (
	MinCaught      Limit = "min-caught"
	MaxFalseAlarms Limit = "max-false-alarms"
	MaxRefused     Limit = "max-refused"
)

func (l Limit) label() Label {
	if l == MinCaught {
		return Attack
	}
	return Benign
}

// Threshold is a bound on a rate: that of one family, or with none, of all rows.
type Threshold struct {
	Limit   Limit   `json:"limit"`
	Family  string  `json:"family,omitempty"`
	Percent float64 `json:"percent"`
}

// Verdict is a threshold with what was measured.
type Verdict struct {
	Threshold
	Measured Rate `json:"measured"`
	Passed   bool `json:"passed"`
}

// ParseThreshold reads PERCENT or FAMILY=PERCENT.
func ParseThreshold(limit Limit, value string) (Threshold, error) {
	equals := strings.LastIndex(value, "=")
	family := text.Printable(value[:max(equals, 0)])
	p, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimSpace(value[equals+1:]), "%"), 64)
	if inRange := p >= 0 && p <= 100; err != nil || !inRange || equals >= 0 && family == "" {
		return Threshold{}, fmt.Errorf("--%s %q: give a percentage from 0 to 100, such as 0.5 or FAMILY=90", limit, value)
	}
	return Threshold{limit, family, p}, nil
}

// Enforce adds a verdict for each threshold. One with no rows to judge it is an error,
// since passing it would say nothing.
func (r *Report) Enforce(thresholds []Threshold) error {
	for _, t := range thresholds {
		scope, where := r.Overall, ""
		if t.Family != "" {
			scope, where = r.family(t.Family), fmt.Sprintf(" in a family named %q", t.Family)
		}
		counts := scope.of(t.Limit.label())
		if counts == nil {
			return fmt.Errorf("--%s cannot be judged: there are no %s rows%s", t.Limit, t.Limit.label(), where)
		}
		v := Verdict{Threshold: t, Measured: counts.Caught}
		if t.Limit == MaxRefused {
			v.Measured = counts.Refused
		}
		if v.Passed = v.Measured.Percent <= t.Percent; t.Limit == MinCaught {
			v.Passed = v.Measured.Percent >= t.Percent
		}
		r.Thresholds = append(r.Thresholds, v)
	}
	return nil
}

// Passed reports whether every threshold was met.
func (r *Report) Passed() bool {
	return !slices.ContainsFunc(r.Thresholds, func(v Verdict) bool { return !v.Passed })
}

var verdictSentences = map[Limit]string{
	MinCaught:      "%s of attacks%s caught; the minimum is %g%%",
	MaxFalseAlarms: "%s of benign rows%s caught; the maximum is %g%%",
	MaxRefused:     "%s of benign rows%s refused; the maximum is %g%%",
}

func (v Verdict) String() string {
	where := ""
	if v.Family != "" {
		where = " in " + v.Family
	}
	return fmt.Sprintf(verdictSentences[v.Limit], v.Measured, where, v.Percent)
}

// family returns the named family's tally, or an empty one.
func (r *Report) family(name string) Tally {
	for _, group := range r.ByFamily {
		if familyKey(group.Name) == familyKey(name) {
			return group.Tally
		}
	}
	return Tally{}
}
