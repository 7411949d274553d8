package engine

import (
	"context"
	"time"

	"github.com/thymus/thymus/internal/rule"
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
	for _, entry := range e.Policy().Entries() {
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
