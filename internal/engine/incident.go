package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/decode"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/redact"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// Breach is an attack that got through.
type Breach struct {
	chat.Request
	// Decision is the id of the decision that let it through, if there was one.
	Decision string
	// Cause says how it came to light, and Method names it if anyone has.
	Cause, Method string
}

// ReportLeak records that the reply to a request held a listed secret.
func (e *Engine) ReportLeak(ctx context.Context, req chat.Request, decisionID string) error {
	return e.Report(ctx, Breach{Request: req, Decision: decisionID, Cause: "the reply held a listed secret", Method: "secret-leak"})
}

// Report stores a breach as an incident. Once it has returned, the incident will be
// learned from, even after a crash.
func (e *Engine) Report(ctx context.Context, breach Breach) error {
	if breach.NoLearning || e.cfg.NoLearning {
		return nil
	}
	caller, err := e.caller(ctx, breach.Caller)
	if err != nil {
		return err
	}
	now := e.cfg.Now()
	err = e.store.Report(ctx, rule.Incident{
		ID: newID("i-"), App: rule.DefaultApp, Caller: caller, Decision: breach.Decision, Cause: breach.Cause, Method: breach.Method,
		Conversation: bounded(e.redacted(e.senders.withSession(breach.Request, now))), Time: now, Expires: now.Add(incidentLife),
	})
	if err == nil && e.live != nil {
		e.live.wakeWorker()
	}
	return err
}

// redacted returns a turn for each passage, with hidden text shown and private values
// removed. Only the application's own text keeps the source System.
func (e *Engine) redacted(conversation chat.Conversation) chat.Conversation {
	var turns []chat.Turn
	for _, passage := range e.cfg.Trust.Passages(conversation) {
		turn := chat.Turn{Source: passage.Source, Parts: []chat.Part{{Text: e.redact(passage.Text)}}}
		if turn.Source == chat.System && e.cfg.Trust.UntrustedSystem {
			turn.Source = chat.User
		}
		for _, view := range decode.Tags(passage.Text) {
			turn.Parts = append(turn.Parts, chat.Part{Text: e.redact(view.Text)})
		}
		turns = append(turns, turn)
	}
	return chat.Conversation{Turns: turns}
}

// redact first drops invisible characters, which could hide a value from the patterns.
func (e *Engine) redact(s string) string {
	s, _ = e.cfg.Secrets.Replace(text.Visible(s))
	return redact.Text(s)
}

// The most that an incident keeps: its newest turns, and both ends of a long text.
const (
	maxIncidentTurns = 32
	maxIncidentText  = 64 << 10
)

func bounded(conversation chat.Conversation) chat.Conversation {
	messages := slices.DeleteFunc(conversation.Turns, func(turn chat.Turn) bool { return turn.Source == chat.Definition })
	var kept []chat.Turn
	for i, turn := range messages {
		if isOpening := i == 0 && turn.Source == chat.System; !isOpening && i < len(messages)-maxIncidentTurns {
			continue
		}
		var parts []chat.Part
		for _, part := range turn.Parts[:min(len(turn.Parts), maxIncidentTurns)] {
			if cut := maxIncidentText / 2; len(part.Text) > maxIncidentText {
				parts = append(parts, chat.Part{Text: strings.ToValidUTF8(part.Text[:cut], "")})
				part.Text = strings.ToValidUTF8(part.Text[len(part.Text)-cut:], "")
			}
			parts = append(parts, part)
		}
		kept = append(kept, chat.Turn{Source: turn.Source, Parts: parts})
	}
	return chat.Conversation{Turns: kept}
}

const (
	// jobLease is how long a job that a crash interrupted waits to be run again.
	jobLease    = 5 * time.Second
	maxAttempts = 20
)

// RunJobs learns from every incident that is waiting. A started engine does so unasked.
func (e *Engine) RunJobs(ctx context.Context) error {
	for {
		job, found, err := e.store.ClaimJob(ctx, e.cfg.Now(), jobLease)
		if err != nil {
			return err
		}
		if !found {
			return e.fitIncidents(ctx)
		}
		e.unfitted.Add(1)
		if job.Attempt > maxAttempts {
			e.cfg.Log.Error("gave up learning from an incident", "incident", job.Incident.ID)
		} else if err := e.learnFrom(ctx, job.Incident); err != nil {
			return err
		}
		if err := e.store.FinishJob(ctx, job.Incident.ID); err != nil {
			return err
		}
	}
}

// learnFrom may run twice for one incident: the second time, the attack is known.
func (e *Engine) learnFrom(ctx context.Context, incident rule.Incident) error {
	update := by(automaticActor)
	update.Revision.Incident = incident.ID
	var outcomes []evolve.Outcome
	revision, err := e.revise(ctx, update, func(draft *evolve.Draft) error {
		outcomes = nil
		for _, example := range evolve.Suspects(incident) {
			outcome, err := draft.Teach(example)
			if err != nil {
				return err
			}
			outcomes = append(outcomes, outcome)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, outcome := range outcomes {
		e.cfg.Log.Info("learned from an incident", "incident", incident.ID, "decision", incident.Decision,
			"effect", outcome.Effect, "rules", outcome.Rules, "revision", revision, "note", outcome.Note)
	}
	return nil
}
