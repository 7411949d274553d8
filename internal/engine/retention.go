package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/thymus/thymus/internal/store"
)

// Retention says how long records are kept, and how many. A zero field takes its default.
// An engine that is given none at all goes by the last that a server on its database had.
type Retention = store.Retention

// DefaultRetention holds the defaults.
var DefaultRetention = Retention{
	Incidents: incidentLife, MaxIncidents: 2_000,
	Decisions: decisionLife, MaxDecisions: 200_000, MaxExcerpts: 20_000,
	Audit: 90 * day,
}

func (e *Engine) retention() Retention {
	set, def := *cmp.Or(e.serversRetention.Load(), &e.cfg.Retention), DefaultRetention
	return Retention{
		Incidents: cmp.Or(set.Incidents, def.Incidents), MaxIncidents: cmp.Or(set.MaxIncidents, def.MaxIncidents),
		Decisions: cmp.Or(set.Decisions, def.Decisions), MaxDecisions: cmp.Or(set.MaxDecisions, def.MaxDecisions),
		Audit: cmp.Or(set.Audit, def.Audit), MaxExcerpts: cmp.Or(set.MaxExcerpts, def.MaxExcerpts),
	}
}

// shareRetention stores the engine's retention or, if it has none, reads the stored one.
func (e *Engine) shareRetention(ctx context.Context) error {
	const name = "retention"
	stored, err := e.store.Load(ctx, name)
	if err != nil {
		return err
	}
	if e.cfg.Retention != (Retention{}) {
		own, _ := json.Marshal(e.cfg.Retention) // Numbers always encode.
		if bytes.Equal(own, stored) {
			return nil
		}
		return e.store.Save(ctx, name, own)
	}
	if stored != nil {
		servers := new(Retention)
		if err = json.Unmarshal(stored, servers); err == nil {
			e.serversRetention.Store(servers)
		}
	}
	return err
}

// Expire deletes what is past its retention, and drops pruned rules from memory. A
// started engine does so unasked.
func (e *Engine) Expire(ctx context.Context) error {
	if err := e.shareRetention(ctx); err != nil {
		return err
	}
	if err := e.store.Prune(ctx, e.cfg.Now(), e.retention()); err != nil {
		return err
	}
	return e.Refresh(ctx)
}
