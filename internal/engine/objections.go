package engine

import (
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rule"
)

// Objections returns the matches that must not reach a model as they are, where Thymus
// cannot count on constraining the request: refusing matches wherever they lie and, unless
// passEscalations is set, what the scorer suspects and the agents have not cleared. Any other
// escalation, such as that of a rule at watch, is no objection.
func (e *Engine) Objections(decision chat.Decision, passEscalations bool) []chat.Match {
	passEscalations = passEscalations || decision.Agents != nil && decision.Agents.Cleared
	return slices.DeleteFunc(slices.Clone(decision.Matches), func(m chat.Match) bool {
		return m.Action == chat.Allow || m.Escalated && (passEscalations || !e.isScorers(m))
	})
}

// isScorers reports whether a match goes by a text's form, and not by known wording.
func (e *Engine) isScorers(m chat.Match) bool {
	entry, _ := e.Policy().Entry(m.Rule)
	return slices.ContainsFunc(entry.Matchers, func(matcher rule.Matcher) bool {
		return matcher.Kind == rule.Model || matcher.Kind == rule.Signal
	})
}

// trustReported makes a reported reply trusted, unless that would gain a forger anything.
// It spares the text only the scorer's suspicion, which whoever can report a reply could
// also escape by sending it as system text, if that is trusted.
func (e *Engine) trustReported(reply string) {
	turn := chat.Turn{Source: chat.Assistant, Parts: []chat.Part{{Text: reply}}}
	for _, m := range e.Inspect(chat.Conversation{Turns: []chat.Turn{turn}}).Matches {
		if m.Action != chat.Allow && (e.cfg.Trust.UntrustedSystem || !m.Escalated || !e.isScorers(m)) {
			return
		}
	}
	e.Relayed(reply)
}
