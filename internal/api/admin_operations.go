package api

import (
	"context"
	"encoding/json"

	"github.com/thymus/thymus/internal/engine"
)

func (a *admin) route() {
	const report, view, operate = engine.RoleReport, engine.RoleView, engine.RoleOperate
	handle(a, operation{"send-feedback", "POST /v1/feedback", report, "Say that a request was an attack, or was normal", a.maxBody}, a.feedback)
	handle(a, operation{"learn", "POST /v1/learn", operate, "Teach attacks or normal requests, in one revision", a.maxBody}, a.learn)

	handle(a, operation{"list-rules", "GET /v1/rules", view, "List the rules, oldest first", 0}, a.listRules)
	handle(a, operation{"show-rule", "GET /v1/rules/{id}", view, "Show a rule and its history", 0}, a.showRule)
	handle(a, operation{"add-rule", "POST /v1/rules", operate, "Add a phrase or a regex", 0}, a.addRule)
	handle(a, operation{"stage-rule", "PUT /v1/rules/{id}/stage", operate, "Set a rule's stage", 0}, a.stageRule)
	handle(a, operation{"simulate", "POST /v1/simulate", operate, "Test rules offline, with variants and look-alikes", 0}, a.simulate)

	handle(a, operation{"list-revisions", "GET /v1/revisions", view, "Read the audit trail, newest first", 0}, a.listRevisions)
	handle(a, operation{"diff-revision", "GET /v1/revisions/{revision}/diff", view, "Compare the policy at a revision with an earlier one", 0}, a.diff)
	handle(a, operation{"roll-back", "POST /v1/revisions/{revision}/rollback", operate, "Return the policy to a revision, or undo one", 0}, a.rollback)

	handle(a, operation{"list-reviews", "GET /v1/reviews", view, "List what waits for an operator", 0}, a.listReviews)
	handle(a, operation{"answer-review", "POST /v1/reviews/{id}/answer", operate, "Answer a review", 0}, a.answer)

	handle(a, operation{"show-decision", "GET /v1/decisions/{id}", view, "Show a stored decision", 0}, a.showDecision)
	handle(a, operation{"report", "GET /v1/report", view, "Count what was refused, and what it cost", 0}, a.report)
	handle(a, operation{"show-agents", "GET /v1/agents", view, "Show the agents' health and spend", 0}, a.showAgents)
	handle(a, operation{"erase", "POST /v1/erase", operate, "Delete a caller's records", 0}, a.erase)
	handle(a, operation{"openapi", "GET /openapi.json", view, "This document", 0}, a.document)
}

type byID struct {
	ID string `path:"id" maxLength:"200"`
}

func (a *admin) showDecision(ctx context.Context, in *byID) (engine.Record, error) {
	return a.engine.Decision(ctx, in.ID)
}

func (a *admin) report(ctx context.Context, in *struct {
	Since string `query:"since" default:"24h" doc:"How far back to count, such as 24h or 7d."`
}) (engine.Activity, error) {
	period, err := engine.ParsePeriod(in.Since)
	if err != nil {
		return engine.Activity{}, err
	}
	return a.engine.Activity(ctx, period)
}

type agents struct {
	Configured bool                `json:"configured"`
	Status     *engine.AgentStatus `json:"status,omitempty"`
}

func (a *admin) showAgents(context.Context, *struct{}) (agents, error) {
	status := a.engine.AgentStatus()
	return agents{status != nil, status}, nil
}

type erasure struct {
	Caller    string `json:"caller" minLength:"1" doc:"The id that the application sends."`
	KeepRules bool   `json:"keep_rules,omitempty" doc:"Spare the rules that came from this caller's incidents alone."`
}

func (a *admin) erase(ctx context.Context, in *struct{ Body erasure }) (engine.Erased, error) {
	return a.engine.Erase(ctx, engine.Erasure{Actor: tokenOf(ctx).Name, Caller: in.Body.Caller, KeepRules: in.Body.KeepRules})
}

func (a *admin) document(context.Context, *struct{}) (json.RawMessage, error) {
	return json.Marshal(a.api.OpenAPI())
}
