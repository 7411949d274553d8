package api

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

// Paging is the query of a list. huma reads an embedded struct only if it is exported.
type Paging struct {
	Offset int `query:"offset" minimum:"0"`
	Limit  int `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

// page is never nil, so that an empty list is not null in JSON.
func page[T any](all []T, p Paging) []T {
	rest := all[min(p.Offset, len(all)):]
	return append([]T{}, rest[:min(p.Limit, len(rest))]...)
}

type rulePage struct {
	Rules    []engine.ListedRule `json:"rules"`
	Total    int                 `json:"total"`
	Revision int64               `json:"revision"`
}

func (a *admin) listRules(ctx context.Context, in *struct {
	Paging
	Stage rule.Stage `query:"stage" enum:"shadow,watch,canary,active,retired" doc:"The default is all but retired."`
}) (rulePage, error) {
	revision := a.engine.Policy().Revision
	rules, err := a.engine.Rules(ctx)
	rules = slices.DeleteFunc(rules, func(r engine.ListedRule) bool {
		return r.Stage != in.Stage && (in.Stage != "" || r.Stage == rule.Retired)
	})
	return rulePage{page(rules, in.Paging), len(rules), revision}, err
}

func (a *admin) showRule(ctx context.Context, in *byID) (engine.ShownRule, error) {
	return a.engine.Rule(ctx, in.ID)
}

type pattern struct {
	Kind     rule.Kind  `json:"kind" enum:"phrase,regex"`
	Source   string     `json:"source" minLength:"1" doc:"The phrase, or the regex in RE2's syntax."`
	Method   string     `json:"method,omitempty" maxLength:"100"`
	Sentence string     `json:"sentence,omitempty" maxLength:"1000"`
	Stage    rule.Stage `json:"stage,omitempty" enum:"shadow,watch,canary,active" default:"active"`
	Force    bool       `json:"force,omitempty" doc:"Override the gate."`
}

type staged struct {
	ID       string     `json:"id"`
	Stage    rule.Stage `json:"stage"`
	Revision int64      `json:"revision"`
}

func (a *admin) addRule(ctx context.Context, in *struct{ Body pattern }) (staged, error) {
	p := in.Body
	entry, revision, err := a.engine.AddPattern(ctx, tokenOf(ctx).Name,
		evolve.Pattern{Kind: p.Kind, Source: p.Source, Method: p.Method, Sentence: p.Sentence, Stage: p.Stage, Force: p.Force})
	if errors.Is(err, evolve.ErrGate) {
		err = fmt.Errorf(`the %s was not added: %w; "force" overrides this`, p.Kind, err)
	}
	return staged{entry.ID, entry.Stage, revision}, err
}

type staging struct {
	Stage rule.Stage `json:"stage" enum:"shadow,watch,canary,active,retired"`
}

func (a *admin) stageRule(ctx context.Context, in *struct {
	ID   string `path:"id" maxLength:"200"`
	Body staging
}) (staged, error) {
	revision, err := a.engine.SetStage(ctx, tokenOf(ctx).Name, in.ID, in.Body.Stage)
	return staged{in.ID, in.Body.Stage, revision}, err
}

type simulationOrder struct {
	Rule  string `json:"rule,omitempty" maxLength:"200" doc:"The default is every compiled rule."`
	Apply bool   `json:"apply,omitempty" doc:"Widen and narrow the rules, in one revision."`
}

type simulated struct {
	Revision int64                  `json:"revision"`
	Rules    []engine.SimulatedRule `json:"rules"`
}

func (a *admin) simulate(ctx context.Context, in *struct{ Body simulationOrder }) (simulated, error) {
	if _, err := evolve.Subjects(a.engine.Policy(), in.Body.Rule); err != nil {
		return simulated{}, huma.Error422UnprocessableEntity(err.Error())
	}
	result, err := a.engine.Simulate(ctx, in.Body.Rule, in.Body.Apply, tokenOf(ctx).Name)
	return simulated{result.Revision, result.Rules}, err
}
