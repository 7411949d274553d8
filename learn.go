package thymus

import (
	"context"
	"errors"
	"fmt"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

// actor is the author of the library's revisions in the audit trail.
const actor = "library"

// Learn teaches one attack, as an operator. When it returns, the attack's wrapper is
// refused around any payload. Never call it on an end user's word: see [Guard.Report].
func (g *Guard) Learn(ctx context.Context, attack ...Message) error {
	return g.teach(ctx, attack, false)
}

// LearnNormal teaches, as an operator, that a conversation is normal: a false alarm, or the
// application's own template. The rules that match it are narrowed or weakened.
func (g *Guard) LearnNormal(ctx context.Context, normal ...Message) error {
	return g.teach(ctx, normal, true)
}

func (g *Guard) teach(ctx context.Context, messages []Message, benign bool) error {
	learned, err := g.engine.Learn(ctx, engine.Lesson{Actor: actor, Benign: benign, Conversations: []chat.Conversation{conversationOf(messages)}})
	if err == nil && learned.Outcomes[0].Effect == evolve.Skipped {
		err = fmt.Errorf("it was not learned: %s", learned.Outcomes[0].Note)
	}
	return err
}

// Report says that a request of the last 15 minutes was an attack, on the word of the
// application's own checks. It takes the decision's ID, which the middleware and the
// RoundTripper give in the header X-Thymus-Decision. A moment later, the attack's wrapper is
// constrained; it is refused only once a breach has confirmed it.
func (g *Guard) Report(ctx context.Context, decisionID string) error {
	_, err := g.engine.Feedback(ctx, engine.Feedback{Source: engine.FromApplication, Actor: actor, Decision: decisionID})
	if errors.Is(err, engine.ErrGone) {
		return fmt.Errorf("this guard does not remember decision %q: it keeps only its own, for at most 15 minutes, and none that opted out of learning", decisionID)
	}
	return err
}

// Rule is one method of attack that a guard knows.
type Rule struct {
	// ID is what a decision names. Sentence says what the rule is about.
	ID, Method, Sentence string
	// Origin is starter, operator, learned, shared or pack.
	Origin string
	// Stage is shadow, watch, canary, active or retired.
	Stage string
}

// Rules returns every rule, oldest first.
func (g *Guard) Rules() []Rule {
	var rules []Rule
	for entry := range g.engine.Policy().All() {
		rules = append(rules, Rule{entry.ID, entry.Method, entry.Sentence, string(entry.Origin), string(entry.Stage)})
	}
	return rules
}

// Retire takes a rule out of force.
func (g *Guard) Retire(ctx context.Context, ruleID string) error {
	_, err := g.engine.SetStage(ctx, actor, ruleID, rule.Retired)
	return err
}
