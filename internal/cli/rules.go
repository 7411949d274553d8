package cli

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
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
}

type rulesList struct {
	output
	All bool `help:"List retired rules too."`
}

func (c *rulesList) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		table := tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0)
		listed := 0
		for _, entry := range e.Policy().Entries() {
			if entry.Stage == rule.Retired && !c.All {
				continue
			}
			if listed++; c.JSON {
				if err := writeJSON(r.out, entry); err != nil {
					return err
				}
				continue
			}
			if listed == 1 {
				fmt.Fprintln(table, "ID\tSTAGE\tORIGIN\tMETHOD\tMATCHES ON")
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", entry.ID, entry.Stage, entry.Origin, clip(entry.Method, 24), preview(entry))
		}
		if listed == 0 && !c.JSON {
			r.note("No rules are in force. Teach one with `thymus learn`.")
		}
		return table.Flush()
	})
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

// event is one change of a rule.
type event struct {
	Revision int64     `json:"revision"`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor"`
	Reason   string    `json:"reason"`
	Gate     string    `json:"gate,omitempty"`
	Incident string    `json:"incident,omitempty"`
}

func (c *rulesShow) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		entry, ok := e.Policy().Entry(c.ID)
		if !ok {
			return fmt.Errorf("there is no rule %q; `thymus rules --all` lists them", c.ID)
		}
		revisions, err := e.History(r.ctx, c.ID)
		if err != nil {
			return err
		}
		history := []event{}
		for _, revision := range revisions {
			for _, change := range revision.Changes {
				history = append(history, event{revision.Number, revision.Time, revision.Actor, change.Reason, change.Gate, revision.Incident})
			}
		}
		if c.JSON {
			return writeJSON(r.out, struct {
				rule.Entry
				History []event `json:"history"`
			}{entry, history})
		}
		printRule(r, entry, history)
		return nil
	})
}

// shownMatchers is the most matchers of one rule that are printed.
const shownMatchers = 25

func printRule(r *run, entry rule.Entry, history []event) {
	r.printf("Rule %s: %s, weight %.2f, origin %s\n", entry.ID, entry.Stage, entry.Weight, entry.Origin)
	r.printf("[%s] %s\n", text.Printable(entry.Method), text.Printable(entry.Sentence))
	heading := ""
	for i, matcher := range entry.Matchers {
		if i == shownMatchers {
			r.printf("  and %d more, which --json lists\n", len(entry.Matchers)-i)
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
	if len(history) > 0 {
		r.printf("\nHistory:\n")
	}
	for _, e := range history {
		r.printf("  revision %d, %s, by %s: %s\n", e.Revision, e.Time.Format(time.RFC3339), text.Printable(e.Actor), text.Printable(e.Reason))
		if e.Incident != "" {
			r.printf("    incident %s\n", e.Incident)
		}
		if e.Gate != "" {
			r.printf("    gate %s\n", text.Printable(e.Gate))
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
	Stage rule.Stage `arg:"" help:"shadow logs, watch constrains, active refuses, retired does nothing."`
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
