package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// ListedRule is a rule with how it is doing.
type ListedRule struct {
	rule.Entry
	Standing
}

// Rules returns every rule, retired ones too, oldest first.
func (e *Engine) Rules(ctx context.Context) ([]ListedRule, error) {
	standings, err := e.Standings(ctx)
	if err != nil {
		return nil, err
	}
	var rules []ListedRule
	for entry := range e.Policy().All() {
		rules = append(rules, ListedRule{entry, standings[entry.ID]})
	}
	return rules, nil
}

// ShownRule adds a rule's history, oldest first.
type ShownRule struct {
	ListedRule
	History []RuleEvent `json:"history"`
}

// RuleEvent is one change of a rule.
type RuleEvent struct {
	Revision int64     `json:"revision"`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor"`
	Reason   string    `json:"reason"`
	Gate     string    `json:"gate,omitempty"`
	Incident string    `json:"incident,omitempty"`
}

// Rule returns one rule, or ErrNotFound.
func (e *Engine) Rule(ctx context.Context, id string) (ShownRule, error) {
	entry, ok := e.Policy().Entry(id)
	if !ok {
		return ShownRule{}, noRule(id)
	}
	standings, err := e.Standings(ctx)
	if err != nil {
		return ShownRule{}, err
	}
	revisions, err := e.History(ctx, id)
	shown := ShownRule{ListedRule{entry, standings[id]}, []RuleEvent{}}
	for _, r := range revisions {
		for _, change := range r.Changes {
			shown.History = append(shown.History, RuleEvent{r.Number, r.Time, r.Actor, change.Reason, change.Gate, r.Incident})
		}
	}
	return shown, err
}

// KindOf says which layer a rule belongs to: Signal, Model, or else Fragments.
func (e *Engine) KindOf(ruleID string) rule.Kind {
	entry, _ := e.Policy().Entry(ruleID)
	for _, m := range entry.Matchers {
		if m.Kind == rule.Signal || m.Kind == rule.Model {
			return m.Kind
		}
	}
	return rule.Fragments
}

// EditRule rewrites a rule in one revision, and returns once that is in force.
func (e *Engine) EditRule(ctx context.Context, actor string, edit evolve.Edit) (int64, error) {
	return e.operate(ctx, by(actor), func(draft *evolve.Draft) error { return e.edit(draft, edit) })
}

func (e *Engine) edit(draft *evolve.Draft, edit evolve.Edit) error {
	entry, ok := draft.Policy().Entry(edit.Rule)
	if !ok {
		return noRule(edit.Rule)
	}
	for _, source := range edit.Sources {
		isNew := !slices.ContainsFunc(entry.Matchers, func(m rule.Matcher) bool { return m.Source == source })
		// Redaction would leave a marker, which no request repeats.
		if isNew && e.redact(source) != text.Visible(source) {
			return mistakef(ErrInvalid, "a matcher may hold no listed secret, key or personal value")
		}
	}
	edit.Method, edit.Sentence = e.redact(edit.Method), e.redact(edit.Sentence)
	return invalid(draft.Edit(edit))
}

// Approve lets a rule refuse, and closes any review of it. One that waited for approval
// goes on as a canary.
func (e *Engine) Approve(ctx context.Context, actor, ruleID string) (int64, error) {
	analysis, err := e.Answer(ctx, actor, "q-"+ruleID, IsAttack)
	if errors.Is(err, ErrNoReview) {
		return e.SetStage(ctx, actor, ruleID, rule.Active)
	}
	return analysis.Revision, err
}
