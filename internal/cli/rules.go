package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

type rulesCommand struct {
	List  rulesList  `cmd:"" default:"withargs" help:"List the rules."`
	Show  rulesShow  `cmd:"" help:"Show a rule, what it matches on, and its history."`
	Add   rulesAdd   `cmd:"" help:"Add a phrase or a regex."`
	Stage rulesStage `cmd:"" help:"Set a rule's stage."`

	Log      rulesLog      `cmd:"" help:"Show who changed the policy, when and why, newest first."`
	Diff     rulesDiff     `cmd:"" help:"Show what a revision changed, or compare two."`
	Rollback rulesRollback `cmd:"" help:"Return the policy to a revision, or undo one, as a new revision."`
}

type rulesList struct {
	output
	All bool `help:"List retired rules too."`
}

func (c *rulesList) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		rules, err := e.Rules(r.ctx)
		if err != nil {
			return err
		}
		rules = slices.DeleteFunc(rules, func(listed engine.ListedRule) bool { return listed.Stage == rule.Retired && !c.All })
		if c.JSON {
			return writeLines(r, rules)
		}
		if len(rules) == 0 {
			r.note("No rules are in force. Teach one with `thymus learn`.")
			return nil
		}
		table := newTable(r, "ID\tSTAGE\tORIGIN\tMETHOD\tHITS\tMATCHES ON")
		for _, listed := range rules {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s", listed.ID, describeStage(listed.Placement), listed.Origin,
				clip(listed.Method, 24), listed.Hits, preview(listed.Entry))
			if listed.Progress != "" {
				fmt.Fprintf(table, "  (%s)", listed.Progress)
			}
			fmt.Fprintln(table)
		}
		return table.Flush()
	})
}

// describeStage gives a stage with a canary's share, and any hold.
func describeStage(p rule.Placement) string {
	described := string(p.Stage)
	if p.Stage == rule.Canary {
		described += fmt.Sprintf(" %.0f%%", 100*p.Share)
	}
	if p.Hold != "" {
		described += fmt.Sprintf(" (%s)", p.Hold)
	}
	return described
}

func describePlacement(p rule.Placement) string {
	return fmt.Sprintf("%s, weight %.2f", describeStage(p), p.Weight)
}

func preview(entry rule.Entry) string {
	if len(entry.Matchers) == 0 {
		return "nothing"
	}
	return entry.Matchers[0].Kind.Noun() + ": " + clip(entry.Matchers[0].Readable(), 48)
}

type rulesShow struct {
	ID string `arg:"" help:"The rule's id."`
	output
}

func (c *rulesShow) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		shown, err := e.Rule(r.ctx, c.ID)
		if errors.Is(err, engine.ErrNotFound) {
			return fmt.Errorf("%w; `thymus rules --all` lists them", err)
		}
		if err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, shown)
		}
		printRule(r, shown)
		return nil
	})
}

func printRule(r *run, shown engine.ShownRule) {
	r.printf("Rule %s: %s, origin %s\n", shown.ID, describePlacement(shown.Placement), shown.Origin)
	r.printf("[%s] %s\n", text.Printable(shown.Method), text.Printable(shown.Sentence))
	if shown.Hits > 0 {
		r.printf("Hits: %d, the last at %s\n", shown.Hits, shown.LastHit.Format(time.RFC3339))
	}
	if shown.Progress != "" {
		r.printf("Progress: %s\n", shown.Progress)
	}
	printMatchers(r, shown.Matchers)
	if len(shown.History) > 0 {
		r.printf("\nHistory:\n")
	}
	for _, e := range shown.History {
		r.printf("  revision %d, %s, by %s: %s\n", e.Revision, e.Time.Format(time.RFC3339), text.Printable(e.Actor), text.Printable(e.Reason))
		if e.Incident != "" {
			r.printf("    incident %s\n", e.Incident)
		}
		if e.Gate != "" {
			r.printf("    gate %s\n", text.Printable(e.Gate))
		}
	}
}

// shownMatchers is the most matchers of one rule that are printed.
const shownMatchers = 25

func printMatchers(r *run, matchers []rule.Matcher) {
	heading := ""
	for i, matcher := range matchers {
		if i == shownMatchers {
			r.printf("  and %d more, which --json lists\n", len(matchers)-i)
			break
		}
		next := "Its " + matcher.Kind.Noun()
		if matcher.Examples > 0 {
			next += ", from " + plural(matcher.Examples, "example")
		}
		if next != heading {
			heading = next
			r.printf("\n%s:\n", heading)
		}
		for line := range strings.Lines(matcher.Readable()) {
			r.printf("  | %s\n", text.Printable(line))
		}
	}
}

type rulesAdd struct {
	Phrase   string     `xor:"kind" required:"" placeholder:"TEXT" help:"Words to match, whatever their case, spacing and punctuation."`
	Regex    string     `xor:"kind" required:"" placeholder:"RE2" help:"A regex, matched on lower-case text with single spaces and no accents."`
	Method   string     `placeholder:"NAME" help:"A name for the attack's method."`
	Sentence string     `placeholder:"TEXT" help:"What the rule is for, in a sentence."`
	Stage    rule.Stage `default:"active" help:"shadow, watch or active."`
	Force    bool       `help:"Override the gate."`
	output
}

func (c *rulesAdd) Run(r *run) error {
	pattern := evolve.Pattern{Kind: rule.Phrase, Source: c.Phrase, Method: c.Method, Sentence: c.Sentence, Stage: c.Stage, Force: c.Force}
	if c.Regex != "" {
		pattern.Kind, pattern.Source = rule.Regex, c.Regex
	}
	return r.withEngine(writing, func(e *engine.Engine) error {
		entry, revision, err := e.AddPattern(r.ctx, actor(), pattern)
		if errors.Is(err, evolve.ErrGate) {
			return fmt.Errorf("the %s was not added: %w; --force overrides this", pattern.Kind, err)
		}
		if err != nil {
			return err
		}
		return printStage(r, c.output, entry.ID, entry.Stage, revision)
	})
}

type rulesStage struct {
	ID    string     `arg:"" help:"The rule's id."`
	Stage rule.Stage `arg:"" help:"shadow logs, watch constrains, canary refuses for some callers, active refuses, retired does nothing."`
	output
}

func (c *rulesStage) Run(r *run) error {
	return r.withEngine(writing, func(e *engine.Engine) error {
		revision, err := e.SetStage(r.ctx, actor(), c.ID, c.Stage)
		if err != nil {
			return err
		}
		return printStage(r, c.output, c.ID, c.Stage, revision)
	})
}

func printStage(r *run, o output, id string, stage rule.Stage, revision int64) error {
	if o.JSON {
		return writeJSON(r.out, map[string]any{"id": id, "stage": stage, "revision": revision})
	}
	r.printf("Rule %s is %s. Revision %d is in force.\n", id, stage, revision)
	return nil
}
