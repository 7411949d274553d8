package engine

import (
	"context"
	"slices"

	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

// refit keeps a lesson's attacks, and trains the heads that the lesson bears on.
func (e *Engine) refit(ctx context.Context, draft *evolve.Draft, attacks []evolve.Example) ([]evolve.Fitted, error) {
	misled := draft.Misled()
	known, err := e.store.Attacks(ctx, e.cfg.App)
	if err != nil {
		return nil, err
	}
	known, grown := draft.Keep(known, attacks)
	taught, err := draft.FitMethods(rule.Operator, known, grown, misled)
	if err != nil || len(misled) == 0 {
		return taught, err
	}
	shipped, err := draft.FitStarter(misled)
	if err != nil {
		return nil, err
	}
	incidents, err := e.incidentSamples(ctx)
	if err != nil {
		return nil, err
	}
	learned, err := draft.FitMethods(rule.Learned, incidents, nil, misled)
	return slices.Concat(taught, shipped, learned), err
}

func (e *Engine) incidentSamples(ctx context.Context) ([]rule.Sample, error) {
	incidents, err := e.store.Incidents(ctx, e.cfg.App, e.cfg.Now(), evolve.MaxExamples)
	var samples []rule.Sample
	seen := map[string]bool{}
	for _, incident := range incidents {
		for _, example := range evolve.Suspects(incident) {
			if sample := evolve.SampleOf(example); !seen[sample.ID] {
				samples, seen[sample.ID] = append(samples, sample), true
			}
		}
	}
	return samples, err
}

// fitIncidents trains the learned heads once the incidents have grown by a quarter, so
// that the cost of training does not grow with their number.
func (e *Engine) fitIncidents(ctx context.Context) error {
	unfitted := e.unfitted.Load()
	if unfitted == 0 || unfitted < e.fitted.Load()/4 {
		return nil
	}
	samples, err := e.incidentSamples(ctx)
	if err != nil {
		return err
	}
	var grown []string
	for _, sample := range samples[max(len(samples)-int(unfitted), 0):] {
		grown = append(grown, sample.Method)
	}
	_, _, err = e.evolving(ctx, e.revise, by(automaticActor), func(draft *evolve.Draft) error {
		_, err := draft.FitMethods(rule.Learned, samples, grown, nil)
		return err
	})
	if err == nil {
		e.unfitted.Add(-unfitted)
		e.fitted.Store(int64(len(samples)))
	}
	return err
}
