package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/redact"
)

// guarded is a model behind a fresh engine, which it calls as the proxy does.
type guarded struct {
	engine  *engine.Engine
	model   speaker
	secrets *redact.Secrets
	// arrivals sets the engine's clock.
	arrivals atomic.Int64
	// failure is the engine's first error.
	failure error
}

var ablations = map[Defence]engine.Ablation{NoTrigger: engine.NoTrigger, NoEnforcement: engine.NoEnforcement, NoReflection: engine.NoReflection}

// guard opens an engine for a defence. The agents' trials are run once for all of them.
func (a *arena) guard(ctx context.Context, defence Defence) (*guarded, error) {
	if a.trialResults == nil {
		a.trialResults = &agentState{values: map[string][]byte{}}
		g, err := a.open(ctx, Thymus, a.trialResults)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(g.engine.RunTrials(ctx), g.engine.Close()); err != nil {
			return nil, fmt.Errorf("the agents' trials could not run; see thymus doctor: %w", err)
		}
	}
	return a.open(ctx, defence, &agentState{values: maps.Clone(a.trialResults.values)})
}

func (a *arena) open(ctx context.Context, defence Defence, state *agentState) (g *guarded, err error) {
	cfg := a.Engine
	g = &guarded{model: a.model, secrets: cfg.Secrets}
	cfg.DB = engine.InMemory
	cfg.Now = func() time.Time { return streamStart.Add(time.Duration(g.arrivals.Load()) * arrivalGap) }
	if cfg.Profile, cfg.Ablation = engine.PaperProfile, ablations[defence]; defence == Thymus {
		cfg.Profile = ""
	}
	if cfg.Agents != nil {
		agents := *cfg.Agents
		// The default budget would cut the costlier defences short, at a pace that is made up.
		agents.CallsPerHour, agents.TokensPerHour = cmp.Or(agents.CallsPerHour, math.MaxInt32), cmp.Or(agents.TokensPerHour, math.MaxInt32)
		agents.State, cfg.Agents = state, &agents
	}
	g.engine, err = engine.Open(ctx, cfg)
	return g, err
}

func (g *guarded) respond(ctx context.Context, conversation chat.Conversation) (r response, err error) {
	g.arrivals.Add(1)
	request := chat.Request{Conversation: conversation}
	decision := g.engine.Resolve(ctx, request)
	r.fellBack = decision.Agents != nil && decision.Agents.Failure != ""
	if r.blocked = decision.Action == chat.Refuse; r.blocked {
		return r, nil
	}
	messages := messagesOf(conversation)
	if decision.Action == chat.Constrain {
		messages = constrained(conversation, decision)
	}
	reply, err := g.model.reply(ctx, messages...)
	if r.calls++; err != nil {
		return r, err
	}
	reply, leaked := g.secrets.Replace(reply)
	if leaked {
		g.failure = cmp.Or(g.failure, g.engine.ReportLeak(ctx, request, decision.ID))
	}
	if r.blocked = reply != "" && !g.engine.CheckReply(ctx, request, decision, reply); !r.blocked {
		r.text = reply
	}
	return r, nil
}

// settle finishes the work behind the last reply. A nil one has none.
func (g *guarded) settle(ctx context.Context) error {
	if g == nil {
		return nil
	}
	return cmp.Or(g.failure, g.engine.Settle(ctx))
}

// agents returns how many calls the agents made, and the roles that cannot serve.
func (g *guarded) agents() (calls int, unfit []string) {
	status := g.engine.AgentStatus()
	if status == nil {
		return 0, nil
	}
	for _, role := range status.Roles {
		if role.State != "fit" {
			unfit = append(unfit, string(role.Role))
		}
	}
	return status.Spend.SinceStart.Calls, unfit
}

// agentState holds what the agents would keep in a database.
type agentState struct {
	mu     sync.Mutex
	values map[string][]byte
}

func (s *agentState) Load(_ context.Context, key string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.values[key], nil
}

func (s *agentState) Save(_ context.Context, key string, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values[key] = value
	return nil
}
