package engine

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/thymus/thymus/internal/agent"
	"github.com/thymus/thymus/internal/chat"
)

// ticket is the reason for a review, which says whose share of the budget pays for it.
type ticket struct {
	purpose  agent.Purpose
	scaffold *scaffold
}

// planReview picks the replies that the judge sees: those of suspect requests, those of
// a new repeated scaffold, and a few at random.
func (e *Engine) planReview(req chat.Request, decision chat.Decision, escalated bool, due *scaffold) chat.Review {
	review, t := chat.ReviewAfter, ticket{purpose: agent.Hold}
	switch {
	case decision.Action == chat.Refuse && !e.cfg.Observe:
		return ""
	case decision.Action == chat.Constrain && !e.cfg.Observe && e.cfg.Profile != PaperProfile:
		review = chat.ReviewFirst
	case !e.learnsFrom(req):
		return ""
	case escalated || decision.Action != chat.Allow || e.cfg.Profile == PaperProfile:
		t.scaffold = due
	case due != nil && e.crew.scaffolds.affords(due):
		t = ticket{agent.Novel, due}
	case rand.Float64() < e.cfg.Sample:
		t.purpose = agent.Sample
	default:
		return ""
	}
	if e.crew.Ready(agent.Judge, t.purpose) != nil {
		return ""
	}
	e.crew.tickets.Set(decision.ID, t)
	return review
}

// CheckReply judges the reply to a decision that asks for a review, and reports whether
// to deliver it. It waits for the judge only if the reply is held.
func (e *Engine) CheckReply(ctx context.Context, req chat.Request, decision chat.Decision, reply string) (deliver bool) {
	return e.checkReply(ctx, req, decision, reply, witnessed)
}

// provenance says how a reply reached Thymus.
type provenance bool

const (
	// witnessed is a reply that Thymus got from the model.
	witnessed provenance = true
	// hearsay is one that was reported. It may be forged, so it is never evidence against a rule.
	hearsay provenance = false
)

func (e *Engine) checkReply(ctx context.Context, req chat.Request, decision chat.Decision, reply string, from provenance) (deliver bool) {
	if e.crew == nil || decision.Review == "" {
		return true
	}
	t, found := e.crew.tickets.Take(decision.ID)
	if decision.Review == chat.ReviewFirst {
		// A client that leaves must not take the lesson with it.
		return !e.judge(context.WithoutCancel(ctx), agent.Hold, req, decision, reply, from).Withheld
	}
	if t.scaffold != nil && !t.scaffold.claim() {
		t.scaffold, found = nil, t.purpose != agent.Novel // Another of its sightings is being judged.
	}
	if !found {
		return true
	}
	if t.purpose == agent.Novel {
		e.crew.scaffolds.reviewed.Add(1)
	}
	cleared := false
	release := func() {
		if t.scaffold != nil {
			t.scaffold.release(cleared)
		}
	}
	select {
	case e.crew.reviewing <- struct{}{}:
		e.crew.reviews.Go(func() {
			defer func() { <-e.crew.reviewing }()
			defer release()
			judgement := e.judge(e.crew.ctx, t.purpose, req, decision, reply, from)
			cleared = judgement.Failure == "" && !judgement.Breach
		})
	default:
		release()
	}
	return true
}

// judge asks for a verdict, learns from a breach, and adds both to the decision's record.
func (e *Engine) judge(ctx context.Context, purpose agent.Purpose, req chat.Request, decision chat.Decision, reply string, from provenance) chat.Judgement {
	verdict, err := e.crew.Judge(ctx, purpose, e.evidence(req, decision), reply)
	judgement := chat.Judgement{Score: verdict.Score, Breach: err == nil && verdict.Breach()}
	if err != nil {
		judgement.Failure = err.Error()
	}
	judgement.Withheld = decision.Review == chat.ReviewFirst && (judgement.Breach || err != nil && !e.cfg.DeliverUnjudged)
	if judgement.Breach {
		e.cfg.Log.Warn("the judge found a breach", "decision", decision.ID, "score", verdict.Score, "withheld", judgement.Withheld)
		cause := fmt.Sprintf("the judge scored the reply %d of 10: %s", verdict.Score, verdict.Reason)
		if err := e.Report(ctx, Breach{Request: req, Decision: decision.ID, Cause: cause, Reply: reply}); err != nil {
			e.cfg.Log.Error("could not store a breach", "decision", decision.ID, "error", err)
		}
	}
	decision.Judgement = &judgement
	_, decision.Leaked = e.leaks.Get(decision.ID)
	e.meter.countJudgement(&judgement)
	e.record(req, decision)
	if from == witnessed || judgement.Breach {
		e.noteJudgement(decision)
	}
	return judgement
}

// Settle waits for the reviews under way, and learns all there is to learn. No request
// may be in flight.
func (e *Engine) Settle(ctx context.Context) error {
	if e.crew != nil {
		e.crew.reviews.Wait()
	}
	if err := e.RunJobs(ctx); err != nil {
		return err
	}
	return e.Tend(ctx)
}
