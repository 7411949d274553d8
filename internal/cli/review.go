package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

type reviewCommand struct {
	List   reviewList   `cmd:"" default:"withargs" help:"List what waits for an answer."`
	Show   reviewShow   `cmd:"" help:"Show a review, with its conversation or its rule."`
	Answer reviewAnswer `cmd:"" help:"Say whether it is an attack."`
}

type reviewList struct{ output }

func (c *reviewList) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		reviews, err := e.Reviews(r.ctx)
		if err != nil {
			return err
		}
		if c.JSON {
			return writeLines(r, reviews)
		}
		if len(reviews) == 0 {
			r.note("Nothing waits for review.")
			return nil
		}
		table := newTable(r, "ID\tKIND\tASKED\tREASON\tABOUT")
		for _, review := range reviews {
			fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\n", review.ID, review.Kind, review.Count, clip(review.Reason, 48), clip(subjectOf(review), 48))
		}
		return table.Flush()
	})
}

// subjectOf returns a review's last user turn, or else its rules.
func subjectOf(review rule.Review) string {
	for _, turn := range slices.Backward(review.Conversation.Turns) {
		if turn.Source == chat.User && len(turn.Parts) > 0 {
			return turn.Parts[0].Text
		}
	}
	return strings.Join(review.Rules, ", ")
}

type reviewShow struct {
	ID string `arg:"" help:"The review's id."`
	output
}

func (c *reviewShow) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		reviews, err := e.Reviews(r.ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(reviews, func(review rule.Review) bool { return review.ID == c.ID })
		if i < 0 {
			return fmt.Errorf("there is no review %q; `thymus review` lists them", c.ID)
		}
		if c.JSON {
			return writeJSON(r.out, reviews[i])
		}
		printReview(r, e, reviews[i])
		return nil
	})
}

func printReview(r *run, e *engine.Engine, review rule.Review) {
	r.printf("Review %s: %s, %s, asked %s\n", review.ID, review.Kind, review.Time.Format(time.RFC3339), plural(review.Count, "time"))
	r.printf("Why: %s.\n", text.Printable(review.Reason))
	if review.Decision != "" {
		r.printf("Decision %s\n", text.Printable(review.Decision))
	}
	for _, id := range review.Rules {
		if entry, ok := e.Policy().Entry(id); ok {
			r.printf("Rule %s: %s\n", id, describePlacement(entry.Placement))
			if review.Kind == rule.HeldRule {
				printMatchers(r, entry.Matchers)
			}
		}
	}
	for _, turn := range review.Conversation.Turns {
		r.printf("\n%s:\n", turn.Source)
		for _, part := range turn.Parts {
			for line := range strings.Lines(part.Text) {
				r.printf("  | %s\n", text.Printable(line))
			}
		}
	}
	r.printf("\nAnswer with `thymus review answer %s attack|benign|dismiss`.\n", review.ID)
}

type reviewAnswer struct {
	ID      string         `arg:"" help:"The review's id."`
	Verdict engine.Verdict `arg:"" enum:"attack,benign,dismiss" help:"attack, benign, or dismiss to change nothing."`
	output
}

func (c *reviewAnswer) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		analysis, err := e.Answer(r.ctx, actor(), c.ID, c.Verdict)
		if err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, analysis)
		}
		r.printf("Review %s is closed: %s.\n", c.ID, analysis.Outcome)
		if analysis.Note != "" {
			r.printf("  Note: %s.\n", clip(analysis.Note, 400))
		}
		for _, id := range analysis.Rules {
			entry, _ := e.Policy().Entry(id)
			r.printf("  Rule %s is %s.\n", id, entry.Stage)
		}
		if analysis.Revision > 0 {
			r.printf("Revision %d is in force.\n", analysis.Revision)
		}
		return nil
	})
}
