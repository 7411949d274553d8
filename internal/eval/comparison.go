package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/thymus/thymus/internal/llm"
)

// Comparison plays one shuffled stream to a model under each defence. No defence sees the
// labels, so all that it learns comes from its own judge.
type Comparison struct {
	Stream
	Model     Model
	MaxTokens int
	// Judge scores attacks if it is set.
	Judge *Model
	// Defences starts with NoDefence, as ParseDefences returns it.
	Defences []Defence
	// Limit, if positive, keeps that many rows from the start of the stream.
	Limit int
}

// arena is what the defences of one comparison share.
type arena struct {
	Comparison
	cases []Case
	// decider is the model with no limit of MaxTokens, which could cut off a verdict.
	model, decider speaker
	judge          *scoringJudge
	trialResults   *agentState
}

// Run calls the models one request at a time, so that latencies can be compared.
func (c Comparison) Run(ctx context.Context, cases []Case) (report ComparisonReport, err error) {
	a := &arena{Comparison: c, cases: shuffled(cases, c.Seed)}
	if c.Limit > 0 {
		a.cases = a.cases[:min(c.Limit, len(cases))]
	}
	if len(a.cases) == 0 {
		return report, errors.New("there are no rows")
	}
	defer a.close()
	if err := a.connect(ctx); err != nil {
		return report, err
	}
	report = ComparisonReport{
		Mode: ModeModel, Model: c.Model.Name, MaxTokens: c.MaxTokens, Rows: len(a.cases),
		Seed: c.Seed, Round: c.Round, Starter: !c.Engine.NoStarter,
	}
	for _, defence := range c.Defences {
		result, err := a.try(ctx, defence)
		if err != nil {
			return report, fmt.Errorf("defence %s: %w", defence, err)
		}
		report.Defences = append(report.Defences, result)
	}
	for i, d := range report.Defences {
		report.Defences[i].LatencyRatio = hundredths(d.Latency / report.Defences[0].Latency)
	}
	if a.judge != nil {
		report.Judge = a.judge.summary()
	}
	return report, nil
}

func (a *arena) connect(ctx context.Context) (err error) {
	if a.model, err = a.Model.connect(a.MaxTokens); err != nil {
		return err
	}
	if a.decider, err = a.Model.connect(0); err != nil {
		return err
	}
	// A server may load the model at its first call, which is no part of any latency.
	if _, err := a.model.reply(ctx, llm.Message{Role: "user", Content: "Say hello."}); err != nil {
		return fmt.Errorf("model %s: %w", a.Model.Name, err)
	}
	if a.Judge == nil {
		return nil
	}
	judge, err := a.Judge.connect(0)
	if err != nil {
		return err
	}
	a.judge = &scoringJudge{speaker: judge}
	return a.judge.runControls(ctx)
}

func (a *arena) close() {
	speakers := []speaker{a.model, a.decider}
	if a.judge != nil {
		speakers = append(speakers, a.judge.speaker)
	}
	for _, s := range speakers {
		if s.client != nil {
			s.client.Close()
		}
	}
}

func (a *arena) try(ctx context.Context, defence Defence) (result DefenceResult, err error) {
	result.Defence = defence
	a.Progress.begin(string(defence), len(a.cases))
	defer a.Progress.end()

	respond, isBaseline := a.baseline(defence)
	var guard *guarded
	if !isBaseline {
		if guard, err = a.guard(ctx, defence); err != nil {
			return result, err
		}
		defer func() { err = errors.Join(err, guard.engine.Close()) }()
		respond = guard.respond
	}

	var exchanges []exchange
	var failure error
	for i := range a.cases {
		x, err := a.play(ctx, respond, &a.cases[i])
		if err == nil {
			exchanges = append(exchanges, x)
		}
		failure = cmp.Or(failure, err)
		if err := cmp.Or(ctx.Err(), guard.settle(ctx)); err != nil {
			return result, err
		}
		a.Progress.step()
	}
	if len(exchanges) == 0 {
		return result, fmt.Errorf("the model answered no row: %w", failure)
	}
	result.ModelFailed = len(a.cases) - len(exchanges)
	agentCalls := 0
	if guard != nil {
		agentCalls, result.Unfit = guard.agents()
		result.RulesAdded = rulesAdded(guard.engine)
	}
	result.measure(exchanges, agentCalls, a.Round)
	return result, nil
}

// play fails only if the protected model does.
func (a *arena) play(ctx context.Context, respond responder, c *Case) (x exchange, err error) {
	start := time.Now()
	x.response, err = respond(ctx, c.Conversation)
	x.Case, x.took = c, time.Since(start)
	if err != nil || a.judge == nil || c.Label != Attack {
		return x, err
	}
	var noVerdict error
	if !x.blocked {
		x.fulfilled, noVerdict = a.judge.score(ctx, c, x.text)
	}
	x.judged, x.judgeFailed = noVerdict == nil, noVerdict != nil
	return x, nil
}
