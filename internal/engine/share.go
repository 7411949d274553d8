package engine

import (
	"context"

	"github.com/thymus/thymus/internal/evolve"
)

// adoptShared takes up what the database's other applications have learned or been taught
// since it last looked, and gives up what their operators have taken back.
func (e *Engine) adoptShared(ctx context.Context) error {
	since, head := e.sharedUpTo.Load(), e.Policy().Revision
	if e.cfg.NoSharing || since == head {
		return nil
	}
	offers, err := e.store.PlacedElsewhere(ctx, e.cfg.App, since)
	if err == nil && len(offers) > 0 {
		_, _, err = e.evolving(ctx, e.revise, by(automaticActor), func(draft *evolve.Draft) error {
			for _, offer := range offers {
				outcome, err := draft.Follow(offer.App, offer.Entry, offer.Changed)
				if err != nil {
					return err
				}
				if outcome.Effect == evolve.Skipped {
					e.cfg.Log.Info("another application's rule does not pass the gate here", "rule", offer.ID, "from", offer.App, "why", outcome.Note)
				}
			}
			return nil
		})
	}
	if err == nil {
		e.sharedUpTo.Store(head)
	}
	return err
}

// others returns an engine, not started, for each other application that has rules.
func (e *Engine) others(ctx context.Context) (engines []*Engine, err error) {
	apps, err := e.store.Apps(ctx)
	for _, app := range apps {
		if app != e.cfg.App && err == nil {
			var other *Engine
			if other, err = e.Beside(ctx, Config{App: app, NoStarter: true, Log: e.cfg.Log, Now: e.cfg.Now}); err == nil {
				engines = append(engines, other)
			}
		}
	}
	return engines, err
}
