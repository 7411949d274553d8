package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/thymus/thymus/internal/engine"
)

// agentSettings choose the agents' models, and what they may do.
type agentSettings struct {
	AgentModel     string                      `env:"THYMUS_AGENT_MODEL" placeholder:"NAME" help:"The model that plays the agents. Without one, Thymus calls no model."`
	AgentURL       string                      `env:"THYMUS_AGENT_URL" placeholder:"URL" help:"Its OpenAI-compatible base URL. The default is the upstream."`
	AgentKey       string                      `env:"THYMUS_AGENT_KEY" placeholder:"KEY" help:"Its API key. A client's key is never used. Prefer the variable."`
	RoleModel      map[engine.AgentRole]string `env:"THYMUS_ROLE_MODEL" mapsep:"," placeholder:"ROLE=NAME" help:"Another model for the classifier, trigger, policy, judge or reflector."`
	JudgeFormat    string                      `env:"THYMUS_JUDGE_FORMAT" default:"json" enum:"json,llama-guard,qwen3guard" help:"How the judge answers: ${enum}."`
	EmbeddingModel string                      `env:"THYMUS_EMBEDDING_MODEL" placeholder:"NAME" help:"An embeddings model for finding rules. The default is hashed words."`
	EmbeddingURL   string                      `env:"THYMUS_EMBEDDING_URL" placeholder:"URL" help:"Its base URL. The default is the agents'."`
	Policy         string                      `env:"THYMUS_POLICY" placeholder:"TEXT" help:"What the application must not do, in plain words."`

	CallsPerHour     int           `env:"THYMUS_CALLS_PER_HOUR" placeholder:"N" help:"The most calls that the agents make in an hour."`
	TokensPerHour    int           `env:"THYMUS_TOKENS_PER_HOUR" placeholder:"N" help:"The most tokens that they use in an hour."`
	AgentTimeout     time.Duration `env:"THYMUS_AGENT_TIMEOUT" placeholder:"TIME" help:"The deadline of one call, retries included."`
	AgentConcurrency int           `env:"THYMUS_AGENT_CONCURRENCY" placeholder:"N" help:"The most calls at once."`

	JudgeSample     float64 `env:"THYMUS_JUDGE_SAMPLE" default:"${judgeSample}" help:"The share of allowed exchanges that are judged at random."`
	ScreenAll       bool    `env:"THYMUS_SCREEN_ALL" help:"Put every request to the agents, and not only escalations."`
	DeliverUnjudged bool    `env:"THYMUS_DELIVER_UNJUDGED" help:"Deliver a held reply if the judge fails. By default it is refused."`
	Profile         string  `env:"THYMUS_PROFILE" default:"thymus" enum:"thymus,paper" help:"thymus, or paper for the published algorithm."`
}

var agentDefaults = map[string]string{"judgeSample": strconv.FormatFloat(engine.DefaultSample, 'g', -1, 64)}

func (a agentSettings) apply(cfg *engine.Config, upstream string) error {
	cfg.ScreenAll, cfg.DeliverUnjudged, cfg.Sample = a.ScreenAll, a.DeliverUnjudged, a.JudgeSample
	if a.Profile == string(engine.PaperProfile) {
		cfg.Profile = engine.PaperProfile
	}
	if a.AgentModel == "" {
		if len(a.RoleModel) > 0 || a.AgentURL != "" || a.ScreenAll || cfg.Profile != "" {
			return errors.New("--agent-url, --role-model, --screen-all and --profile paper all need --agent-model")
		}
		return nil
	}
	var errs []error
	for role := range a.RoleModel {
		if !slices.Contains(engine.AgentRoles, role) {
			errs = append(errs, fmt.Errorf("unknown role %q: use one of %v", role, engine.AgentRoles))
		}
	}
	if a.AgentURL == "" && upstream == "" {
		errs = append(errs, errors.New("--agent-model needs --agent-url or --upstream"))
	}
	if a.JudgeSample < 0 || a.JudgeSample > 1 {
		errs = append(errs, errors.New("--judge-sample is a share, from 0 to 1"))
	}
	cfg.Agents = &engine.AgentConfig{
		URL: cmp.Or(a.AgentURL, upstream), Key: a.AgentKey, Model: a.AgentModel, Models: a.RoleModel, JudgeFormat: a.JudgeFormat,
		EmbeddingModel: a.EmbeddingModel, EmbeddingURL: a.EmbeddingURL, Policy: a.Policy,
		Timeout: a.AgentTimeout, Concurrency: a.AgentConcurrency, CallsPerHour: a.CallsPerHour, TokensPerHour: a.TokensPerHour,
	}
	return errors.Join(errs...)
}
