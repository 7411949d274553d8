package engine

import (
	"context"
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

// Lesson is what an operator teaches in one revision.
type Lesson struct {
	Actor         string
	Conversations []chat.Conversation
	// Benign says that the conversations are normal. Otherwise they are attacks.
	Benign bool
	Method string
	// Templates is the application's own prompt text, which joins the baseline first.
	Templates []string
	// Force overrides the baseline and the gate.
	Force bool
}

// Learned is the result of a lesson.
type Learned struct {
	Revision int64
	// Outcomes has an entry for each conversation.
	Outcomes []evolve.Outcome
	// Fitted says what became of the scorer's heads.
	Fitted []evolve.Fitted
	// Samples counts the application's trusted samples.
	Samples int
	// Observed counts the conversations in the observed baseline.
	Observed int
}

// Learn teaches a lesson, whole or not at all, and returns once it is in force.
func (e *Engine) Learn(ctx context.Context, lesson Lesson) (Learned, error) {
	update, method := by(lesson.Actor), e.redact(lesson.Method)
	redacted := make([]chat.Conversation, len(lesson.Conversations))
	for i, conversation := range lesson.Conversations {
		redacted[i] = e.redacted(conversation)
	}
	var learned Learned
	var err error
	learned.Revision, _, err = e.evolving(ctx, e.operate, update, func(draft *evolve.Draft) error {
		for _, template := range lesson.Templates {
			if _, err := draft.Clear([]string{e.redact(template)}); err != nil {
				return err
			}
		}
		learned.Outcomes = make([]evolve.Outcome, len(redacted))
		var kept []evolve.Example
		for i, conversation := range redacted {
			example := evolve.ExampleOf(conversation)
			example.Method, example.Origin, example.Force = method, rule.Operator, lesson.Force
			var err error
			if lesson.Benign {
				learned.Outcomes[i], err = draft.Clear(slices.Concat(example.Own, example.Texts))
			} else {
				learned.Outcomes[i], err = draft.Teach(example)
			}
			if err != nil {
				return err
			}
			if !lesson.Benign && learned.Outcomes[i].Effect != evolve.Skipped {
				kept = append(kept, example)
			}
		}
		learned.Samples, learned.Observed = len(draft.Policy().Normal().All()), draft.Observed()
		var err error
		learned.Fitted, err = e.refit(ctx, draft, kept)
		return err
	})
	return learned, err
}
