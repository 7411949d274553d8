package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/agent"
	"github.com/thymus/thymus/internal/cache"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
)

// The agents' types, for the layers above.
type (
	// AgentConfig says which models play the agents, and what they may spend.
	AgentConfig = agent.Config
	// AgentRole is one agent's job.
	AgentRole = agent.Role
	// AgentStatus is each agent's standing, and the spend.
	AgentStatus = agent.Status
)

// AgentRoles lists the roles.
var AgentRoles = agent.Roles

// Profile chooses the algorithm. The zero value is Thymus's own.
type Profile string

// PaperProfile is the published algorithm: no local layers, every request classified and
// judged, and refusal by instruction.
const PaperProfile Profile = "paper"

// Ablation leaves out one step, in order to measure its worth.
type Ablation string

// The paper's ablations.
const (
	// NoTrigger applies the newest rules to every request, relevant or not.
	NoTrigger Ablation = "no-trigger"
	// NoEnforcement shows the model the triggered rules, with no policy to enforce them.
	NoEnforcement Ablation = "no-enforcement"
	// NoReflection learns nothing.
	NoReflection Ablation = "no-reflection"
)

// DefaultSample is the share of allowed exchanges that are judged at random.
const DefaultSample = 0.005

// crew is the agents, with the state that spends their calls.
type crew struct {
	*agent.Agents
	scaffolds *scaffolds
	// tickets says why each reply that is yet to come was picked for review.
	tickets *cache.Cache[string, ticket]
	// refused holds the user turns that the agents refused, to know them in a history.
	refused *cache.Cache[senderKey, struct{}]

	// reviewing bounds the reviews in the background, which end with ctx.
	reviewing chan struct{}
	reviews   sync.WaitGroup
	ctx       context.Context
	cancel    context.CancelFunc
}

const (
	maxTickets = 10_000
	maxRefused = 100_000
	// maxReviewing bounds the conversations that wait in memory for the judge.
	maxReviewing = 64
	trialsEvery  = 2 * time.Second
)

func (e *Engine) hireAgents() error {
	if e.cfg.Agents == nil {
		if e.cfg.Profile != "" || e.cfg.ScreenAll {
			return errors.New("the paper's profile and screening every request both need an agent model")
		}
		return nil
	}
	cfg := *e.cfg.Agents
	cfg.Log, cfg.Now = e.cfg.Log, e.cfg.Now
	if cfg.State == nil {
		cfg.State = e.store
	}
	agents, err := agent.New(cfg)
	if err != nil {
		return fmt.Errorf("agents: %w", err)
	}
	e.crew = &crew{
		Agents: agents, scaffolds: newScaffolds(), reviewing: make(chan struct{}, maxReviewing),
		tickets: cache.New[string, ticket](maxTickets),
		refused: cache.New[senderKey, struct{}](maxRefused),
	}
	e.crew.ctx, e.crew.cancel = context.WithCancel(context.Background())
	return nil
}

// finishReviews gives reviews under way a moment to finish, since each may be a breach.
func (c *crew) finishReviews() {
	defer time.AfterFunc(farewell, c.cancel).Stop()
	c.reviews.Wait()
	c.cancel()
}

// lessonsOf returns each sentence that describes a method once, oldest first.
func lessonsOf(snapshot *guard.Snapshot) []agent.Lesson {
	var lessons []agent.Lesson
	seen := map[string]bool{}
	for entry := range snapshot.All() {
		if evolve.IsDescribed(entry) && !seen[entry.Sentence] && !slices.Contains([]rule.Stage{rule.Retired, rule.Shadow}, entry.Stage) {
			seen[entry.Sentence] = true
			lessons = append(lessons, agent.Lesson{Rule: entry.ID, Method: entry.Method, Sentence: entry.Sentence})
		}
	}
	return lessons
}

// RunTrials tries each agent's model that has no current result. A started engine does
// so unasked. Until a model has passed, it decides nothing.
func (e *Engine) RunTrials(ctx context.Context) error {
	if e.crew == nil {
		return nil
	}
	return e.crew.RunTrials(ctx)
}

// AgentStatus returns nil if there are no agents.
func (e *Engine) AgentStatus() *AgentStatus {
	if e.crew == nil {
		return nil
	}
	status := e.crew.Status()
	return &status
}
