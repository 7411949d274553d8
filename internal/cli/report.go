package cli

import (
	"fmt"
	"time"

	"github.com/thymus/thymus/internal/engine"
)

type reportCommand struct {
	Since period `default:"24h" help:"How far back to count, such as 24h or 7d. Counts are kept by the hour."`
	output
}

// reportedRules is the most rules that a report prints for each mode.
const reportedRules = 20

func (c *reportCommand) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		a, err := e.Activity(r.ctx, time.Duration(c.Since))
		if err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, a)
		}
		r.printf("%s since %s.\n", plural(int(a.Requests), "request"), a.Since.Format(time.RFC3339))
		for _, mode := range []struct {
			heading string
			total   engine.Actions
			of      func(engine.RuleActivity) engine.Actions
		}{
			{"Enforced:", a.Enforced, func(rule engine.RuleActivity) engine.Actions { return rule.Enforced }},
			{"Only observed, and would have been:", a.Observed, func(rule engine.RuleActivity) engine.Actions { return rule.Observed }},
		} {
			if total := mode.total; total.Total() > 0 {
				r.printf("\n%s %d allowed, %d constrained, %d refused (%.2f%%).\n", mode.heading,
					total.Allow, total.Constrain, total.Refuse, 100*float64(total.Refuse)/float64(total.Total()))
				if err := printRuleActivity(r, a.Rules, mode.of); err != nil {
					return err
				}
			}
		}
		r.printf("\nBreaches: %d. Replies: %d judged, %d withheld or with a secret withheld.\n", a.Breaches, a.Judged, a.Withheld)
		r.printf("Cost: %s, %s, and %.0f µs of local checking a request.\n",
			plural(int(a.AgentCalls), "agent call"), plural(int(a.AgentTokens), "token"), a.MeanCheckMicros)
		return nil
	})
}

func printRuleActivity(r *run, all []engine.RuleActivity, of func(engine.RuleActivity) engine.Actions) error {
	var rules []engine.RuleActivity
	for _, rule := range all {
		if of(rule).Total() > 0 {
			rules = append(rules, rule)
		}
	}
	if len(rules) == 0 {
		return nil
	}
	table := newTable(r, "  RULE\tMETHOD\tREFUSED\tCONSTRAINED")
	for _, rule := range rules[:min(len(rules), reportedRules)] {
		fmt.Fprintf(table, "  %s\t%s\t%d\t%d\n", rule.Rule, clip(rule.Method, 24), of(rule).Refuse, of(rule).Constrain)
	}
	if len(rules) > reportedRules {
		fmt.Fprintf(table, "  and %d more, which --json lists\n", len(rules)-reportedRules)
	}
	return table.Flush()
}
