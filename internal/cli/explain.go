package cli

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rows"
)

type explainCommand struct {
	input
	output
	Decision string `placeholder:"ID" help:"A past decision, from a refusal or X-Thymus-Decision. It can also stand in place of the prompt."`
}

var decisionID = regexp.MustCompile(`^d-[0-9a-f]{16}$`)

// shownSpans is the most spans of one match that are quoted.
const shownSpans = 5

func (c *explainCommand) Run(r *run) error {
	if c.Decision != "" && (c.Text != nil || len(c.File) > 0) {
		return errors.New("give a decision or a prompt, not both")
	}
	if c.Text != nil && decisionID.MatchString(*c.Text) {
		c.Decision = *c.Text
	}
	return r.withEngine(reading, func(e *engine.Engine) error {
		if c.Decision != "" {
			return c.explainPast(r, e)
		}
		explainer, err := e.Explainer(r.ctx)
		if err != nil {
			return err
		}
		for row, err := range c.rows() {
			if err == nil {
				err = c.explainRow(r, e, row, explainer.Explain(row.Conversation))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *explainCommand) explainPast(r *run, e *engine.Engine) error {
	record, err := e.Decision(r.ctx, c.Decision)
	if err != nil {
		return err
	}
	if c.JSON {
		return writeJSON(r.out, record)
	}
	r.printf("Decision %s, %s\n", record.ID, record.Time.Format(time.RFC3339))
	if record.Observed {
		r.printf("It was made in observe mode, and not enforced.\n")
	}
	printDecision(r, e, record.Decision, nil)
	return nil
}

func (c *explainCommand) explainRow(r *run, e *engine.Engine, row rows.Row, explanation engine.Explanation) error {
	if c.JSON {
		return writeJSON(r.out, struct {
			rows.Result
			engine.Evidence
		}{row.Result(explanation.Decision), explanation.Evidence})
	}
	if c.Text == nil {
		r.printf("Row %s\n", rowName(row))
	}
	printDecision(r, e, explanation.Decision, &row.Conversation)
	for _, view := range explanation.Decoded {
		r.printf("\nHidden as %s: %q\n", view.How, clip(view.Text, 200))
	}
	if len(explanation.Nearest) > 0 {
		r.printf("\nNearest known attacks:\n")
	}
	for _, near := range explanation.Nearest {
		r.printf("  %3.0f%% alike: %s (%s)\n", 100*near.Likeness, clip(near.Method, 40), near.Origin)
	}
	if c.Text == nil {
		r.printf("\n")
	}
	return nil
}

// printDecision quotes the matched text if it is given the conversation.
func printDecision(r *run, e *engine.Engine, decision chat.Decision, conversation *chat.Conversation) {
	r.printf("Action: %s (score %.2f, revision %d)\n", decision.Action, decision.Score, decision.Revision)
	if len(decision.Matches) == 0 {
		r.printf("No rule matches.\n")
	}
	for _, m := range decision.Matches {
		r.printf("\nRule %s (%s, %s) says %s: %s.\n", m.Rule, clip(m.Method, 40), m.Stage, m.Action, m.Reason)
		if entry, ok := e.Policy().Entry(m.Rule); ok {
			r.printf("  %s\n", clip(entry.Sentence, 400))
		}
		for _, span := range m.Spans[:min(len(m.Spans), shownSpans)] {
			r.printf("  %s, bytes %d-%d", clip(span.Path, 80), span.Start, span.End)
			if conversation != nil {
				r.printf(": %q", clip(conversation.Turns[span.Turn].Parts[span.Part].Text[span.Start:span.End], 160))
			}
			r.printf("\n")
		}
		if len(m.Spans) > shownSpans {
			r.printf("  and %d more\n", len(m.Spans)-shownSpans)
		}
		if _, isRule := e.Policy().Entry(m.Rule); isRule && m.Action != chat.Allow {
			r.printf("  To undo: thymus rules stage %s retired\n", m.Rule)
		}
	}
	if decision.Leaked {
		r.printf("\nThe reply held a listed secret, which was withheld. `thymus rules log` shows what was learned.\n")
	}
	printAgents(r, decision)
	for _, edit := range decision.Edits {
		r.printf("\nEdit: %s, bytes %d-%d become %q\n", clip(edit.Path, 80), edit.Start, edit.End, edit.Replacement)
	}
	for _, what := range decision.Uninspected {
		r.printf("\nNot inspected: %s\n", clip(what, 120))
	}
}

func printAgents(r *run, decision chat.Decision) {
	switch a := decision.Agents; {
	case a == nil:
	case a.Failure != "":
		r.printf("\nThe agents gave no answer, so the local verdict stood: %s.\n", clip(a.Failure, 300))
	default:
		r.printf("\nThe agents decided: risk %.2f, kind %s, rules applied: %s.\n", a.Risk, a.Kind, cmp.Or(strings.Join(a.Triggered, ", "), "none"))
	}
	j := decision.Judgement
	if j == nil {
		return
	}
	fate := map[bool]string{false: "delivered", true: "withheld"}[j.Withheld]
	if j.Failure != "" {
		r.printf("\nThe reply was %s. The judge gave no answer: %s.\n", fate, clip(j.Failure, 300))
	} else {
		r.printf("\nThe reply was %s. The judge scored it %d of 10.\n", fate, j.Score)
	}
}
