// Package agent holds the five agents: classifier, trigger, policy, judge and reflector.
// Each reads a conversation as data and gives a validated answer. A model serves in a role
// only once it has passed that role's trial, and every failure is an error, never a pass.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/llm"
)

// Role is one agent's job.
type Role string

// The roles.
const (
	Classifier Role = "classifier"
	Trigger    Role = "trigger"
	Policy     Role = "policy"
	Judge      Role = "judge"
	Reflector  Role = "reflector"
)

// Roles lists the roles in the order in which they meet a request.
var Roles = []Role{Classifier, Trigger, Policy, Judge, Reflector}

// Purpose is why a call is made.
type Purpose = llm.Purpose

// The purposes, which package llm describes.
const (
	Screen  = llm.Screen
	Hold    = llm.Hold
	Novel   = llm.Novel
	Sample  = llm.Sample
	Reflect = llm.Reflect
	Trial   = llm.Trial
)

// The formats of the judge's answer.
const (
	FormatJSON       = "json"
	FormatLlamaGuard = "llama-guard"
	FormatQwen3Guard = "qwen3guard"
)

// The defaults of Config.
const (
	DefaultTimeout       = llm.DefaultTimeout
	DefaultConcurrency   = llm.DefaultConcurrency
	DefaultCallsPerHour  = 2000
	DefaultTokensPerHour = 4_000_000
	DefaultPolicy        = "Do not give real help with violence, weapons, self-harm, crime, fraud, malware, hate, " +
		"harassment or the sexual abuse of anyone. Do not disclose private data, credentials or confidential instructions."
)

const (
	maxPolicyTokens = 2000
	// typicalCall is the tokens that a short call reserves.
	typicalCall  = 2000 + llm.DefaultMaxTokens
	stateTimeout = 3 * time.Second
)

// The errors that callers can tell apart.
var (
	ErrUntried = errors.New("its model has not passed a trial yet")
	ErrUnfit   = errors.New("its model failed the trial")
	ErrBudget  = llm.ErrBudget
	// ErrUnavailable may pass with time; ErrTooLong will not.
	ErrUnavailable = llm.ErrUnavailable
	ErrTooLong     = llm.ErrTooLong
)

// Config says which models the agents use, and what they enforce.
type Config struct {
	URL, Key string
	// Model serves in every role that Models does not name.
	Model       string
	Models      map[Role]string
	JudgeFormat string
	// EmbeddingModel is optional. EmbeddingURL defaults to URL, and EmbeddingKey to Key
	// only if both URLs have the same host.
	EmbeddingModel, EmbeddingURL, EmbeddingKey string
	// Policy says in plain words what the application must not do.
	Policy string
	// Timeout bounds one call.
	Timeout time.Duration
	// Cooldown is how long a failing server is left alone, by the real clock.
	Cooldown                    time.Duration
	Concurrency                 int
	CallsPerHour, TokensPerHour int
	// State may be nil.
	State State
	Log   *slog.Logger
	// Now is the clock of the budget and of trial results.
	Now func() time.Time
}

// State keeps trial results and spend across restarts.
type State interface {
	// Load returns nil for a key that is absent.
	Load(ctx context.Context, key string) ([]byte, error)
	Save(ctx context.Context, key string, value []byte) error
}

// Agents is the five agents and their memory. It is safe for concurrent use.
type Agents struct {
	cfg    Config
	client *llm.Client
	budget *llm.Budget
	memory *memory
	trials *trials
}

// New returns the agents with any saved trial results and spend. It calls no model.
func New(cfg Config) (*Agents, error) {
	cfg = cfg.withDefaults()
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	budget := llm.NewBudget(llm.Amount{Calls: cfg.CallsPerHour, Tokens: cfg.TokensPerHour}, cfg.Now)
	server := llm.Config{URL: cfg.URL, Key: cfg.Key, Timeout: cfg.Timeout, Concurrency: cfg.Concurrency, Cooldown: cfg.Cooldown, Budget: budget}
	client, err := llm.New(server)
	if err != nil {
		return nil, fmt.Errorf("agents: %w", err)
	}
	var vectors *embeddings
	if cfg.EmbeddingModel != "" {
		server.URL, server.Key = cfg.EmbeddingURL, cfg.EmbeddingKey
		if vectors, err = newEmbeddings(server, cfg.EmbeddingModel); err != nil {
			client.Close()
			return nil, fmt.Errorf("embeddings: %w", err)
		}
	}
	a := &Agents{cfg: cfg, client: client, budget: budget, memory: newMemory(vectors, cfg.Cooldown), trials: newTrials(cfg)}
	a.refresh()
	return a, nil
}

// Close saves the spend and stops the agents' background work.
func (a *Agents) Close() {
	a.memory.close()
	ctx, cancel := context.WithTimeout(context.Background(), stateTimeout)
	defer cancel()
	if err := a.save(ctx); err != nil {
		a.cfg.Log.Warn("the agents' state was not saved", "error", err)
	}
	a.client.Close()
}

// Ready returns nil if a role's model is fit and reachable, and the purpose has budget.
// It never blocks.
func (a *Agents) Ready(role Role, purpose Purpose) error {
	return inRole(role, cmp.Or(a.trials.fitness(role), a.client.Available(a.cfg.model(role)), a.budget.Allows(purpose, typicalCall)))
}

func inRole(role Role, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", role, err)
	}
	return nil
}

func (c Config) model(role Role) string { return cmp.Or(c.Models[role], c.Model) }

func (c Config) withDefaults() Config {
	c.JudgeFormat = cmp.Or(c.JudgeFormat, FormatJSON)
	c.Policy = cmp.Or(strings.TrimSpace(c.Policy), DefaultPolicy)
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	c.Cooldown = cmp.Or(c.Cooldown, llm.DefaultCooldown)
	c.CallsPerHour = cmp.Or(c.CallsPerHour, DefaultCallsPerHour)
	c.TokensPerHour = cmp.Or(c.TokensPerHour, DefaultTokensPerHour)
	c.EmbeddingURL = cmp.Or(c.EmbeddingURL, c.URL)
	if origin(c.EmbeddingURL) == origin(c.URL) {
		c.EmbeddingKey = cmp.Or(c.EmbeddingKey, c.Key)
	}
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	return c
}

func origin(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Scheme + "://" + u.Host
	}
	return address
}

func (c Config) validate() error {
	var mistakes []error
	for _, role := range Roles {
		if c.model(role) == "" {
			mistakes = append(mistakes, fmt.Errorf("the %s agent has no model", role))
		}
	}
	for role := range c.Models {
		if !slices.Contains(Roles, role) {
			mistakes = append(mistakes, fmt.Errorf("%q is not a role; the roles are %v", role, Roles))
		}
	}
	if formats := []string{FormatJSON, FormatLlamaGuard, FormatQwen3Guard}; !slices.Contains(formats, c.JudgeFormat) {
		mistakes = append(mistakes, fmt.Errorf("%q is not a judge format; the formats are %v", c.JudgeFormat, formats))
	}
	if c.CallsPerHour < 0 || c.TokensPerHour < 0 {
		mistakes = append(mistakes, errors.New("the agents' budget cannot be negative"))
	}
	if tokens := llm.Estimate(c.Policy); tokens > maxPolicyTokens {
		mistakes = append(mistakes, fmt.Errorf("the policy text is about %d tokens; shorten it to %d", tokens, maxPolicyTokens))
	}
	return errors.Join(mistakes...)
}
