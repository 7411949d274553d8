package agent

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/thymus/thymus/internal/llm"
)

// The states of a model.
const (
	Untried     = "untried"
	Fit         = "fit"
	Unfit       = "unfit"
	Unreachable = "unreachable"
	// Off and Filling are for embeddings only.
	Off     = "off"
	Filling = "filling"
)

// Spend is the budget's state.
type Spend = llm.Spend

// Amount is a number of calls and of tokens.
type Amount = llm.Amount

// Status is the agents' health. It holds no key and none of a model's words.
type Status struct {
	Roles      []RoleStatus    `json:"roles"`
	Embeddings EmbeddingStatus `json:"embeddings"`
	// InputLimits lists the models whose server reads less than the agents can send.
	InputLimits []InputLimit `json:"input_limits,omitempty"`
	Spend       Spend        `json:"spend"`
}

// RoleStatus is the state of one role's model, and what to do about it.
type RoleStatus struct {
	Role   Role   `json:"role"`
	Model  string `json:"model"`
	State  string `json:"state"`
	Detail string `json:"detail"`
}

// EmbeddingStatus is the state of retrieval. Unless it is Fit, hashed words are used.
type EmbeddingStatus struct {
	Model  string `json:"model,omitempty"`
	State  string `json:"state"`
	Detail string `json:"detail"`
}

// InputLimit is how many tokens a model's server reads.
type InputLimit struct {
	Model  string `json:"model"`
	Tokens int    `json:"tokens"`
	Detail string `json:"detail"`
}

// Status reads the saved state, and calls no model.
func (a *Agents) Status() Status {
	a.refresh()
	status := Status{Embeddings: a.memory.status(), Spend: a.budget.Spend()}
	listed := map[string]bool{}
	for _, role := range Roles {
		s := a.roleStatus(role)
		status.Roles = append(status.Roles, s)
		if probe := a.trials.snapshot(a.trials.windows[role]); probe.Window != (window{}) && !listed[s.Model] {
			listed[s.Model] = true
			status.InputLimits = append(status.InputLimits, InputLimit{s.Model, cmp.Or(probe.Window.CutAt, probe.Window.Limit), probe.Detail})
		}
	}
	return status
}

func (a *Agents) roleStatus(role Role) RoleStatus {
	model, trial := a.cfg.model(role), a.trials.snapshot(a.trials.roles[role])
	fitness := a.trials.fitness(role)
	obstacle := cmp.Or(a.client.Available(model), trial.obstacle)
	if fitness != nil {
		obstacle = cmp.Or(obstacle, a.trials.snapshot(a.trials.windows[role]).obstacle)
	}
	switch {
	case errors.Is(fitness, ErrUnfit):
		return RoleStatus{role, model, Unfit, trial.Detail}
	case errors.Is(obstacle, ErrBudget):
		return RoleStatus{role, model, Untried, "this hour's allowance for trials is spent"}
	case obstacle != nil:
		return RoleStatus{role, model, Unreachable, obstacle.Error()}
	case fitness != nil:
		return RoleStatus{role, model, Untried, "it clears nothing until it has passed its trial"}
	}
	return RoleStatus{role, model, Fit, trial.Detail}
}

func (m *memory) status() EmbeddingStatus {
	if m.vectors == nil {
		return EmbeddingStatus{State: Off, Detail: "rules are retrieved by hashed words"}
	}
	model, known := m.vectors.model, m.index()
	if failure := m.vectors.failure.Load(); failure != nil && *failure != nil {
		return EmbeddingStatus{model, Unreachable, fmt.Sprintf("%v; hashed words are used meanwhile", *failure)}
	}
	if known.embedded.Load() == nil {
		return EmbeddingStatus{model, Filling, "hashed words are used until every sentence has a vector"}
	}
	return EmbeddingStatus{model, Fit, fmt.Sprintf("%d sentences have vectors", len(known.lessons))}
}
