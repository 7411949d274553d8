package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rows"
)

type learnCommand struct {
	input
	output
	Label    string   `default:"attack" enum:"attack,benign" help:"What the prompts are: attack or benign."`
	Method   string   `placeholder:"NAME" help:"A name for the attacks' method. Eight of one method also train a scorer for it. The default is the file's name."`
	Template []string `sep:"none" placeholder:"FILE" help:"Your application's own prompt text, to leave out of every signature. Repeatable."`
	Force    bool     `help:"Keep text that the baseline calls normal, and override the gate."`
}

const (
	// smallBaseline is the number of trusted samples under which an application's own
	// text cannot be told from an attack's.
	smallBaseline = 20
	// detailedRows is the most rows whose fragments are shown.
	detailedRows = 3
)

func (c *learnCommand) Run(r *run) error {
	all, err := collect(c.rows())
	if err != nil {
		return fmt.Errorf("%w; nothing was learned", err)
	}
	lesson := engine.Lesson{Actor: actor(), Benign: c.Label == "benign", Method: c.Method, Force: c.Force}
	if lesson.Method == "" && len(c.File) == 1 && c.File[0] != "-" && len(all) >= evolve.MinExamples {
		lesson.Method = strings.TrimSuffix(filepath.Base(c.File[0]), filepath.Ext(c.File[0]))
	}
	for _, row := range all {
		lesson.Conversations = append(lesson.Conversations, row.Conversation)
	}
	for _, path := range c.Template {
		template, err := readText(path)
		if err != nil {
			return err
		}
		lesson.Templates = append(lesson.Templates, template)
	}
	return r.withEngine(writing, func(e *engine.Engine) error {
		learned, err := e.Learn(r.ctx, lesson)
		if err != nil {
			return err
		}
		return c.report(r, all, learned)
	})
}

func (c *learnCommand) report(r *run, all []rows.Row, learned engine.Learned) error {
	counts := map[evolve.Effect]int{}
	for i, outcome := range learned.Outcomes {
		counts[outcome.Effect]++
		if c.JSON {
			if err := writeJSON(r.out, struct {
				ID json.RawMessage `json:"id"`
				evolve.Outcome
				Revision int64 `json:"revision"`
			}{all[i].ID, outcome, learned.Revision}); err != nil {
				return err
			}
		} else if len(all) <= detailedRows || outcome.Effect == evolve.Skipped || outcome.Effect == evolve.Narrowed {
			if len(all) > 1 {
				r.printf("%s: ", rowName(all[i]))
			}
			printOutcome(r, outcome, len(all) <= detailedRows)
		}
	}
	if counts[evolve.Skipped] == len(all) {
		return errors.New("nothing was learned; --force overrides the baseline, and `thymus rules add` takes a phrase")
	}
	if c.JSON {
		return nil
	}
	if len(all) > detailedRows {
		r.printf("%d rows: %s.\n", len(all), tally(counts))
	}
	for _, fitted := range learned.Fitted {
		r.printf("Scorer %s (%s): %s.\n", fitted.Rule, clip(fitted.Method, 40), fitted.Report)
	}
	r.printf("Revision %d is in force.\n", learned.Revision)
	if counts[evolve.Added] > 0 && len(c.Template) == 0 && learned.Samples < smallBaseline && learned.Observed < evolve.MinBaseline {
		r.note("Note: with %s from your application, the baseline is too small to tell your own prompt text from an\n"+
			"attack's. If an example holds some, run this again with --template FILE.", plural(learned.Samples+learned.Observed, "sample"))
	}
	return nil
}

var effectSentences = map[evolve.Effect]string{
	evolve.Added:     "Added rule %s.",
	evolve.Sharpened: "Sharpened rule %s.",
	evolve.Promoted:  "Rule %s had it already, and now refuses it.",
	evolve.Known:     "Known already. %s",
	evolve.Trusted:   "Added to the baseline.%s",
	evolve.Narrowed:  "Added to the baseline, and taken out of %s.",
	evolve.Skipped:   "Not learned. %s",
}

func printOutcome(r *run, outcome evolve.Outcome, withFragments bool) {
	r.printf("%s\n", strings.TrimSpace(fmt.Sprintf(effectSentences[outcome.Effect], strings.Join(outcome.Rules, ", "))))
	if outcome.Note != "" {
		r.printf("  Note: %s.\n", clip(outcome.Note, 400))
	}
	if withFragments && (outcome.Effect == evolve.Added || outcome.Effect == evolve.Sharpened) {
		for _, fragment := range outcome.Fragments {
			r.printf("  | %s\n", clip(fragment, 600))
		}
	}
}

func tally(counts map[evolve.Effect]int) string {
	var parts []string
	for _, effect := range []evolve.Effect{evolve.Added, evolve.Sharpened, evolve.Promoted, evolve.Trusted, evolve.Narrowed, evolve.Known, evolve.Skipped} {
		if counts[effect] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[effect], effect))
		}
	}
	return strings.Join(parts, ", ")
}
