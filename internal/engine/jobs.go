package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/agent"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

const (
	// A job that crashed or failed is run again when its lease is over. One that waits
	// for a model needs longer.
	jobLease      = 5 * time.Second
	agentJobLease = 3 * time.Minute
	maxAttempts   = 20
	// fitEvery is how often any of an application's servers may train its heads.
	fitEvery = 10 * time.Second
)

// errUndescribed means that an attack is stopped, and its rule still lacks a sentence.
var errUndescribed = errors.New("the reflector gave no sentence")

// RunJobs learns from every incident that is waiting. A started engine does so unasked.
func (e *Engine) RunJobs(ctx context.Context) error {
	lease := jobLease
	if e.crew != nil {
		lease = agentJobLease
	}
	for {
		job, found, err := e.store.ClaimJob(ctx, e.cfg.App, e.cfg.Now(), lease)
		if err != nil {
			return err
		}
		if !found {
			return e.fitInTurn(ctx)
		}
		if job.Attempt == 1 && e.cfg.Profile != PaperProfile {
			e.unfitted.Add(1)
		}
		switch err := e.learnFrom(ctx, job.Incident, job.Attempt > 1); {
		case err != nil && job.Attempt >= maxAttempts && !errors.Is(err, ErrUnavailable):
			e.cfg.Log.Error("gave up on an incident", "incident", job.Incident.ID, "error", err)
		case errors.Is(err, errUndescribed):
			e.cfg.Log.Warn("will describe an incident later", "incident", job.Incident.ID, "error", err)
			continue
		case err != nil:
			return err
		}
		if err := e.store.FinishJob(ctx, job.Incident.ID); err != nil {
			return err
		}
	}
}

// fitInTurn keeps a burst of breaches from having every server train at once.
func (e *Engine) fitInTurn(ctx context.Context) error {
	if e.unfitted.Load() < max(e.fitted.Load()/4, 1) {
		return nil
	}
	return e.inTurn("fit "+e.cfg.App, fitEvery, e.fitIncidents)(ctx)
}

// learnFrom may run twice for one incident: the second time, the attack is known.
func (e *Engine) learnFrom(ctx context.Context, incident rule.Incident, repeat bool) error {
	ids, err := e.compile(ctx, incident, repeat)
	if err != nil || e.crew == nil {
		return err
	}
	undescribed := slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		entry, _ := e.Policy().Entry(id)
		return entry.Origin != rule.Learned || evolve.IsDescribed(entry)
	})
	if len(ids) > 0 && len(undescribed) == 0 {
		return nil
	}
	reflection, err := e.crew.Reflect(ctx, agent.Evidence{Conversation: incident.Conversation}, incident.Reply)
	if err != nil {
		return fmt.Errorf("%w: %w", errUndescribed, err)
	}
	_, err = e.revise(ctx, because(incident), func(draft *evolve.Draft) error {
		return draft.Describe(undescribed, evolve.Description{Method: reflection.Method, Sentence: e.redact(reflection.Sentence), Replaces: reflection.Replaces})
	})
	for i := 0; i < len(undescribed) && err == nil; i++ {
		// The rule works without these variants, so they are not tried again.
		if err = e.WidenLearned(ctx, undescribed[i], incident); errors.Is(err, ErrUnreworded) {
			e.cfg.Log.Warn("a rule was not tried on rewordings", "rule", undescribed[i], "error", err)
			err = nil
		}
	}
	return err
}

// compile makes or sharpens an incident's signatures, and returns their rules. It needs
// no model, so the method is stopped before it has been described. For each incident, one
// call is no repeat, and counts as a confirmed hit.
func (e *Engine) compile(ctx context.Context, incident rule.Incident, repeat bool) (ids []string, err error) {
	if e.cfg.Profile == PaperProfile {
		return nil, nil
	}
	if e.live != nil {
		// Another server may have observed the attack, or have just taken its like out of the baseline.
		e.unobserve(incident.Decision)
		e.traffic.stale.Store(true)
	}
	var outcomes []evolve.Outcome
	revision, _, err := e.evolving(ctx, e.revise, because(incident), func(draft *evolve.Draft) error {
		outcomes = nil
		for _, example := range evolve.Suspects(incident) {
			example.Repeat = repeat
			outcome, err := draft.Teach(example)
			if err != nil {
				return err
			}
			outcomes = append(outcomes, outcome)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, outcome := range outcomes {
		if ids = append(ids, outcome.Rules...); outcome.Effect != evolve.Known {
			e.cfg.Log.Info("learned from an incident", "incident", incident.ID, "decision", incident.Decision,
				"effect", outcome.Effect, "rules", outcome.Rules, "revision", revision, "note", outcome.Note)
		}
	}
	return ids, nil
}
