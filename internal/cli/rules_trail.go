package cli

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

type rulesLog struct {
	Limit  int   `short:"n" default:"20" help:"The most revisions to print."`
	Before int64 `placeholder:"REV" help:"Start below this revision."`
	output
}

// shownItems is the most changes or samples of one revision that are printed.
const shownItems = 10

func (c *rulesLog) Run(r *run) error {
	if c.Limit < 1 || c.Before < 0 {
		return errors.New("--limit and --before count from 1")
	}
	return r.withEngine(reading, func(e *engine.Engine) error {
		log, err := e.Log(r.ctx, c.Before, c.Limit)
		if err != nil {
			return err
		}
		if c.JSON {
			return writeLines(r, log)
		}
		if len(log) == 0 {
			r.note("The audit trail holds no such revision.")
		}
		for _, revision := range log {
			printRevision(r, revision)
		}
		return nil
	})
}

func printRevision(r *run, l engine.LoggedRevision) {
	r.printf("revision %d, %s, by %s", l.Revision, l.Time.Format(time.RFC3339), text.Printable(l.Actor))
	if l.Incident != "" {
		r.printf(", from incident %s", text.Printable(l.Incident))
	}
	if l.Note != "" {
		r.printf(": %s", text.Printable(l.Note))
	}
	r.printf("\n")
	printSome(r, l.Changes, func(change engine.LoggedChange) {
		r.printf("  %s (%s): %s\n", change.Rule, change.Stage, text.Printable(change.Reason))
		if change.Gate != "" {
			r.printf("    gate %s\n", text.Printable(change.Gate))
		}
	})
	printSome(r, l.SamplesAdded, func(id string) { r.printf("  added sample %s\n", id) })
	printSome(r, l.SamplesWithdrawn, func(id string) { r.printf("  withdrew sample %s\n", id) })
}

func printSome[T any](r *run, items []T, printOne func(T)) {
	for _, item := range items[:min(len(items), shownItems)] {
		printOne(item)
	}
	if len(items) > shownItems {
		r.printf("  and %d more, which --json lists\n", len(items)-shownItems)
	}
}

type rulesDiff struct {
	Revision int64  `arg:"" help:"Alone, it shows what this revision changed."`
	To       *int64 `arg:"" optional:"" help:"A later revision, to compare the policy at the two. 0 is the policy as shipped."`
	output
}

func (c *rulesDiff) Run(r *run) error {
	from, to := c.Revision-1, c.Revision
	if c.To != nil {
		from, to = c.Revision, *c.To
	}
	return r.withEngine(reading, func(e *engine.Engine) error {
		diff, err := e.Diff(r.ctx, from, to)
		if err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, diff)
		}
		if diff.Empty() {
			r.printf("The policy is the same at revisions %d and %d.\n", from, to)
		}
		printDiff(r, diff)
		return nil
	})
}

type rulesRollback struct {
	Revision int64 `arg:"" help:"The revision to return to. 0 is the policy as shipped."`
	Undo     bool  `help:"Take back just this revision, and leave the later ones."`
	DryRun   bool  `help:"Only show what would change."`
	output
}

func (c *rulesRollback) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		diff, err := e.Rollback(r.ctx, engine.Rollback{Actor: actor(), Revision: c.Revision, Undo: c.Undo, DryRun: c.DryRun})
		if err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, diff)
		}
		switch printDiff(r, diff); {
		case diff.Empty():
			r.printf("There is nothing to change. Revision %d stays in force.\n", diff.From)
		case c.DryRun:
			r.printf("This was a dry run. Revision %d stays in force.\n", diff.From)
		default:
			r.printf("Revision %d is in force. `thymus rules rollback --undo %[1]d` takes it back.\n", diff.To)
		}
		return nil
	})
}

func printDiff(r *run, diff engine.Diff) {
	for _, changed := range diff.Rules {
		var before []string
		if changed.Before == nil {
			r.printf("Rule %s, new:\n", changed.After.ID)
		} else {
			r.printf("Rule %s:\n", changed.After.ID)
			before = diffLines(*changed.Before)
		}
		after := diffLines(changed.After)
		printMissing(r, "-", before, after)
		printMissing(r, "+", after, before)
	}
	printSamples := func(verb string, samples []rule.Sample) {
		printSome(r, samples, func(sample rule.Sample) {
			kind := "Normal"
			if sample.Method != "" {
				kind = "Attack"
			}
			r.printf("%s sample %s %s: %s\n", kind, sample.ID, verb, clip(sample.Text, 60))
		})
	}
	printSamples("added", diff.SamplesAdded)
	printSamples("withdrawn", diff.SamplesWithdrawn)
}

// diffLines describes a rule in lines that change only when it does.
func diffLines(entry rule.Entry) []string {
	lines := []string{describePlacement(entry.Placement), "[" + entry.Method + "] " + entry.Sentence}
	for _, matcher := range entry.Matchers {
		source := matcher.Readable()
		if matcher.Kind == rule.Model {
			source += " (" + matcher.ID + ")"
		}
		for line := range strings.SplitSeq(source, "\n") {
			lines = append(lines, matcher.Kind.Noun()+": "+line)
		}
	}
	return lines
}

func printMissing(r *run, sign string, lines, others []string) {
	for _, line := range lines {
		if !slices.Contains(others, line) {
			r.printf("  %s %s\n", sign, text.Printable(line))
		}
	}
}
