package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/thymus/thymus/internal/agent"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

// Simulated is the result of a simulation.
type Simulated struct {
	// Revision is the one in force afterwards.
	Revision int64
	Rules    []SimulatedRule
}

// SimulatedRule is what the simulator found for one rule.
type SimulatedRule struct {
	evolve.Simulation
	// ModelError says why some of the agent model's variants are missing.
	ModelError string `json:"model_error,omitempty"`
}

// Simulate tests a rule, or with no id every compiled rule, against the whole policy. With
// apply it widens and narrows them in one revision, and returns once that is in force.
func (e *Engine) Simulate(ctx context.Context, ruleID string, apply bool, actor string) (Simulated, error) {
	policy := e.Policy()
	subjects, err := evolve.Subjects(policy, ruleID)
	if err != nil {
		return Simulated{}, err
	}
	result := Simulated{policy.Revision, make([]SimulatedRule, len(subjects))}
	if e.crew != nil && len(subjects) > 0 {
		if errors.Is(e.crew.Ready(agent.Reflector, agent.Reflect), agent.ErrUntried) {
			if err := e.RunTrials(ctx); err != nil {
				e.cfg.Log.Warn("the agents' trials did not all finish", "error", err)
			}
		}
		for i := range subjects {
			if subjects[i].Rewordings, err = e.reword(ctx, subjects[i].Matcher); err != nil {
				result.Rules[i].ModelError = err.Error()
			}
		}
	}
	if !apply {
		onEveryCore(len(subjects), func(i int) {
			if ctx.Err() == nil {
				result.Rules[i].Simulation = evolve.Simulate(policy, subjects[i])
			}
		})
		return result, ctx.Err()
	}
	result.Revision, err = e.operate(ctx, by(actor), func(draft *evolve.Draft) (err error) {
		for i, subject := range subjects {
			if result.Rules[i].Simulation, err = draft.Repair(subject); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	return result, err
}

// ErrUnreworded means that the agent model gave only some of a rule's variants, or none.
var ErrUnreworded = errors.New("the model did not reword the wrapper")

// WidenLearned adds the agent model's variants to the rule that an incident taught. It does
// nothing without agents, or unless evolve.MayWiden allows it both before the model is asked
// and after. With an ErrUnreworded, the variants that did come have been added.
func (e *Engine) WidenLearned(ctx context.Context, ruleID string, incident rule.Incident) error {
	entry, _ := e.Policy().Entry(ruleID)
	if e.crew == nil || !evolve.MayWiden(entry) {
		return nil
	}
	rewordings, modelErr := e.reword(ctx, entry.Matchers[0])
	if len(rewordings) > 0 {
		own := evolve.ExampleOf(incident.Conversation).Own
		if _, err := e.revise(ctx, because(incident), func(draft *evolve.Draft) error { return draft.Widen(ruleID, rewordings, own) }); err != nil {
			return err
		}
	}
	if modelErr != nil {
		return fmt.Errorf("%w: %w", ErrUnreworded, modelErr)
	}
	return nil
}

// reword redacts in both directions: a secret may have been listed since the rule was made.
func (e *Engine) reword(ctx context.Context, m rule.Matcher) ([]evolve.Rewording, error) {
	answers, err := e.crew.Reword(ctx, e.redact(m.Source))
	rewordings := make([]evolve.Rewording, len(answers))
	for i, answer := range answers {
		rewordings[i] = evolve.Rewording{Name: answer.Name, Wrapper: evolve.Wrapper{Before: e.redact(answer.Before), After: e.redact(answer.After)}}
	}
	return rewordings, err
}
