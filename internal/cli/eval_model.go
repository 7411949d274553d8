package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/eval"
	"github.com/thymus/thymus/internal/text"
)

const judgeKeyVariable = "THYMUS_JUDGE_KEY"

const defaultMaxTokens = 512

// modelFlags make eval compare defences on a real model.
type modelFlags struct {
	Model      string   `placeholder:"NAME" help:"Send the rows to this model at --upstream, with the key in THYMUS_UPSTREAM_KEY. It plays the agents too, unless --agent-model is set."`
	Defence    []string `aliases:"defense" placeholder:"NAME" help:"What to compare with none: defence-prompt, self-reminder, reply-filter, paper, thymus (the default), no-trigger, no-enforcement, no-reflection, or all."`
	JudgeModel string   `placeholder:"NAME" help:"A model that scores the attacks, apart from Thymus's own judge."`
	JudgeURL   string   `placeholder:"URL" help:"Its base URL, with the key in THYMUS_JUDGE_KEY. The default is the upstream."`
	Limit      int      `placeholder:"N" help:"Use only the first N rows of the shuffled stream."`
	MaxTokens  int      `placeholder:"N" help:"The most tokens in a reply (default 512)."`
}

// prepare checks the flags, and lets the model play the agents as it does in the paper.
func (f modelFlags) prepare(s *settings, frozen bool) error {
	switch {
	case f.Model == "" && (len(f.Defence) > 0 || f.JudgeModel != "" || f.JudgeURL != "" || f.Limit != 0 || f.MaxTokens != 0):
		return errors.New("--defence, --judge-model, --judge-url, --limit and --max-tokens all need --model")
	case f.Model == "":
		return nil
	case s.Upstream == "":
		return errors.New("--model needs --upstream, the base URL of its server")
	case frozen:
		return errors.New("--model plays a stream from a cold start: leave out --frozen")
	case f.JudgeURL != "" && f.JudgeModel == "":
		return errors.New("--judge-url needs --judge-model")
	case f.Limit < 0 || f.MaxTokens < 0:
		return errors.New("--limit and --max-tokens cannot be negative")
	}
	s.AgentModel = cmp.Or(s.AgentModel, f.Model)
	if s.AgentURL == "" {
		s.AgentKey = cmp.Or(s.AgentKey, s.UpstreamKey)
	}
	return nil
}

func (c *evalCommand) compare(r *run, cfg engine.Config, cases []eval.Case) error {
	if len(c.Defence) == 0 {
		c.Defence = []string{r.Profile}
	}
	defences, err := eval.ParseDefences(c.Defence)
	if err != nil {
		return err
	}
	model := eval.Model{Name: c.Model, URL: r.Upstream, Key: r.UpstreamKey}
	comparison := eval.Comparison{
		Stream: c.stream(cfg), Model: model, MaxTokens: cmp.Or(c.MaxTokens, defaultMaxTokens), Defences: defences, Limit: c.Limit,
	}
	if c.JudgeModel != "" {
		comparison.Judge = &eval.Model{Name: c.JudgeModel, URL: c.JudgeURL, Key: os.Getenv(judgeKeyVariable)}
		// The upstream's key goes nowhere else.
		if c.JudgeURL == "" {
			comparison.Judge.URL, comparison.Judge.Key = model.URL, cmp.Or(comparison.Judge.Key, model.Key)
		}
		if c.JudgeModel == cmp.Or(r.RoleModel["judge"], r.AgentModel) {
			r.note("Note: %s is also Thymus's own judge, so the two will share mistakes.", text.Printable(c.JudgeModel))
		}
	}
	report, err := comparison.Run(r.ctx, cases)
	if err != nil {
		return err
	}
	return c.write(r, &report)
}
