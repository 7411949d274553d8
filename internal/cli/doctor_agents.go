package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/thymus/thymus/internal/engine"
)

// examineAgents runs the trials afresh, in memory, since a saved pass says nothing of a
// server that has since gone. stored is what the database records, and may be nil.
func examineAgents(r *run, cfg engine.Config, stored *engine.AgentStatus) []finding {
	if cfg.Agents == nil {
		return []finding{healthy("agents", "there is no --agent-model, so Thymus calls no model and judges no reply")}
	}
	var status *engine.AgentStatus
	cfg.DB = engine.InMemory
	err := r.open(cfg, func(e *engine.Engine) error {
		// The status has each role's error.
		_ = e.RunTrials(r.ctx)
		status = e.AgentStatus()
		for deadline := time.Now().Add(doctorTimeout); status.Embeddings.State == "filling" && time.Now().Before(deadline); status = e.AgentStatus() {
			time.Sleep(20 * time.Millisecond)
		}
		return nil
	})
	if err != nil {
		return []finding{problem("agents", err.Error(), "correct the agents' settings")}
	}
	findings := examineRoles(status, stored)
	for _, limit := range status.InputLimits {
		findings = append(findings, problem("context", limit.Model+": "+limit.Detail, "raise the context length on the model's server"))
	}
	return append(findings, examineEmbeddings(status), examineSpend(cmp.Or(stored, status)))
}

func examineRoles(status, stored *engine.AgentStatus) []finding {
	var findings []finding
	for i, role := range status.Roles {
		check, detail := string(role.Role), fmt.Sprintf("%s is %s: %s", role.Model, role.State, role.Detail)
		f := healthy(check, detail)
		switch {
		case role.State == "unfit":
			f = problem(check, detail, fmt.Sprintf("name another model with --agent-model or --role-model %s=NAME; this one clears nothing", role.Role))
		case role.State != "fit":
			f = problem(check, detail, "check that its server is running, then --agent-url, the model's name and THYMUS_AGENT_KEY; for a slow server, raise --agent-timeout")
		case stored != nil && stored.Roles[i].State == "unfit":
			f = warning(check, detail+", but the database records a failed trial", "wait: a running server tries it again within an hour")
		}
		findings = append(findings, f)
	}
	return findings
}

func examineEmbeddings(status *engine.AgentStatus) finding {
	const check = "embeddings"
	switch e := status.Embeddings; e.State {
	case "off":
		return healthy(check, "there is no --embedding-model, so "+e.Detail)
	case "fit":
		return healthy(check, e.Model+" answers")
	default:
		return problem(check, e.Model+" gave no vectors: "+e.Detail, "check --embedding-model and --embedding-url, or leave them out")
	}
}

// nearlySpent is the share of a limit from which screening and holding may be turned down,
// since the rest is reserved for learning.
const nearlySpent = 0.7

func examineSpend(status *engine.AgentStatus) finding {
	const check, fix = "spend", "raise --calls-per-hour or --tokens-per-hour, or look for a flood of suspect requests"
	s := status.Spend
	detail := fmt.Sprintf("%d of %d calls and %d of %d tokens in the last hour", s.Calls, s.Limit.Calls, s.Tokens, s.Limit.Tokens)
	switch used := max(float64(s.Calls)/float64(s.Limit.Calls), float64(s.Tokens)/float64(s.Limit.Tokens)); {
	case used >= 1:
		return problem(check, detail, fix)
	case used >= nearlySpent:
		return warning(check, detail, fix)
	}
	return healthy(check, detail)
}
