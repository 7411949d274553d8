package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/store"
)

// Activity is what all servers did with their traffic over a period, and at what cost.
type Activity struct {
	// Since is the start of an hour, since counts are kept by the hour.
	Since    time.Time `json:"since"`
	Requests int64     `json:"requests"`
	Enforced Actions   `json:"enforced"`
	// Observed is what would have been done, by servers in observe mode.
	Observed Actions `json:"observed"`
	// Rules has the rules that called for an action, those that refused most first.
	Rules []RuleActivity `json:"rules"`
	// Breaches counts the attacks that got through and became incidents.
	Breaches    int64 `json:"breaches"`
	Judged      int64 `json:"judged"`
	Withheld    int64 `json:"withheld"`
	AgentCalls  int64 `json:"agent_calls"`
	AgentTokens int64 `json:"agent_tokens"`
	// MeanCheckMicros is the local check's mean time, without the agents'.
	MeanCheckMicros float64 `json:"mean_check_microseconds"`
}

// Actions counts requests by action.
type Actions struct {
	Allow     int64 `json:"allow"`
	Constrain int64 `json:"constrain"`
	Refuse    int64 `json:"refuse"`
}

// Total is the number of requests.
func (a Actions) Total() int64 { return a.Allow + a.Constrain + a.Refuse }

// RuleActivity is one rule's part. A request counts for each rule that called for its action.
type RuleActivity struct {
	Rule     string  `json:"rule"`
	Method   string  `json:"method,omitempty"`
	Enforced Actions `json:"enforced"`
	Observed Actions `json:"observed"`
}

// Activity reports on the period that ends now.
func (e *Engine) Activity(ctx context.Context, period time.Duration) (Activity, error) {
	if err := e.storeCounts(ctx); err != nil {
		return Activity{}, err
	}
	since := e.cfg.Now().Add(-period).Truncate(time.Hour).UTC()
	counts, err := e.store.Counts(ctx, e.cfg.App, since)
	if err != nil {
		return Activity{}, err
	}
	total := func(name string) int64 { return counts[store.Counter{Name: name}] }
	actions := func(ruleID string, observed bool) Actions {
		return actionsOf(func(name string) int64 { return counts[store.Counter{Name: name, Rule: ruleID}] }, observed)
	}
	a := Activity{
		Since: since, Enforced: actions("", false), Observed: actions("", true), Rules: []RuleActivity{},
		Breaches: counts[store.BreachCounter], Judged: total(judgedCounter), Withheld: total(withheldCounter),
		AgentCalls: total(callsCounter), AgentTokens: total(tokensCounter),
		MeanCheckMicros: float64(total(checkNanosCounter)/max(total(checksCounter), 1)) / 1000,
	}
	a.Requests = a.Enforced.Total() + a.Observed.Total()
	listed := map[string]bool{"": true}
	for counter := range counts {
		if id := counter.Rule; !listed[id] {
			listed[id] = true
			entry, _ := e.Policy().Entry(id)
			a.Rules = append(a.Rules, RuleActivity{id, entry.Method, actions(id, false), actions(id, true)})
		}
	}
	slices.SortFunc(a.Rules, func(x, y RuleActivity) int {
		return cmp.Or(
			cmp.Compare(y.Enforced.Refuse+y.Observed.Refuse, x.Enforced.Refuse+x.Observed.Refuse),
			cmp.Compare(y.Enforced.Constrain+y.Observed.Constrain, x.Enforced.Constrain+x.Observed.Constrain),
			cmp.Compare(x.Rule, y.Rule))
	})
	return a, nil
}

// ParsePeriod reads a positive length of time, such as 90m, 24h or 7d.
func ParsePeriod(written string) (time.Duration, error) {
	period, err := time.ParseDuration(written)
	if number, inDays := strings.CutSuffix(written, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		period = time.Duration(days) * day
	}
	// Half the range leaves room to add the period to a date.
	if err != nil || period <= 0 || period > math.MaxInt64/2 {
		return 0, mistakef(ErrInvalid, "%.40q is not a length of time such as 90m, 24h or 7d", written)
	}
	return period, nil
}
