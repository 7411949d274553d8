package engine

import (
	"cmp"
	"context"

	"github.com/thymus/thymus/internal/store"
)

// Retention says how long records are kept, and how many. A zero field takes its default.
type Retention = store.Retention

// DefaultRetention holds the defaults.
var DefaultRetention = Retention{
	Incidents: incidentLife, MaxIncidents: 2_000,
	Decisions: decisionLife, MaxDecisions: 200_000, MaxExcerpts: 20_000,
	Audit: 90 * day,
}

func (e *Engine) retention() Retention {
	set, def := e.cfg.Retention, DefaultRetention
	return Retention{
		Incidents: cmp.Or(set.Incidents, def.Incidents), MaxIncidents: cmp.Or(set.MaxIncidents, def.MaxIncidents),
		Decisions: cmp.Or(set.Decisions, def.Decisions), MaxDecisions: cmp.Or(set.MaxDecisions, def.MaxDecisions),
		Audit: cmp.Or(set.Audit, def.Audit), MaxExcerpts: cmp.Or(set.MaxExcerpts, def.MaxExcerpts),
	}
}

// Expire deletes what is past its retention, and drops pruned rules from memory. A
// started engine does so unasked.
func (e *Engine) Expire(ctx context.Context) error {
	if err := e.store.Prune(ctx, e.cfg.Now(), e.retention()); err != nil {
		return err
	}
	return e.Refresh(ctx)
}
