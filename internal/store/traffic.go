package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

// Observe stores observations, each in place of any in its slot. No two may share one.
func (s *Store) Observe(ctx context.Context, app string, observations []rule.Observation, now time.Time, life time.Duration) error {
	rows := make([][]any, len(observations))
	// In one order, so that two servers cannot deadlock.
	for i, o := range slices.SortedFunc(slices.Values(observations), func(a, b rule.Observation) int { return a.Slot - b.Slot }) {
		body, err := json.Marshal(o)
		if err != nil {
			return wrap("store observations", err)
		}
		expires := o.Time.Add(life)
		if o.Anchors == nil {
			expires = time.Time{} // It empties its slot.
		}
		rows[i] = []any{app, o.Slot, o.Caller, now.UnixMicro(), expires.UnixMicro(), body}
	}
	return wrap("store observations", s.write(ctx, func(tx *sql.Tx) error {
		return insert(ctx, tx, `INSERT INTO observations (app, slot, caller, stored, expires, body) VALUES %s
			ON CONFLICT (app, slot) DO UPDATE SET
				caller = excluded.caller, stored = excluded.stored, expires = excluded.expires, body = excluded.body`, rows)
	}))
}

// Observations returns the slots that were written since a moment, emptied ones too.
func (s *Store) Observations(ctx context.Context, app string, since time.Time) ([]rule.Observation, error) {
	var all []rule.Observation
	err := eachRow(ctx, s.db, `SELECT body FROM observations WHERE app = $1 AND stored >= $2 ORDER BY slot`,
		[]any{app, since.UnixMicro()}, func(rows *sql.Rows) error {
			var body sql.RawBytes
			if err := rows.Scan(&body); err != nil {
				return err
			}
			all = append(all, rule.Observation{})
			return json.Unmarshal(body, &all[len(all)-1])
		})
	return all, wrap("read observations", err)
}

// AddHits adds to the rules' counts.
func (s *Store) AddHits(ctx context.Context, app string, hits map[string]rule.Hits) error {
	var rows [][]any
	// In one order, so that two servers cannot deadlock.
	for _, id := range slices.Sorted(maps.Keys(hits)) {
		rows = append(rows, []any{app, id, hits[id].Total, hits[id].Latest.UnixMicro()})
	}
	return wrap("store hits", s.write(ctx, func(tx *sql.Tx) error {
		return insert(ctx, tx, `INSERT INTO hits (app, rule_id, total, latest) VALUES %s
			ON CONFLICT (app, rule_id) DO UPDATE SET total = hits.total + excluded.total, latest = excluded.latest`, rows)
	}))
}

// Hits returns the counts by rule id.
func (s *Store) Hits(ctx context.Context, app string) (map[string]rule.Hits, error) {
	all := map[string]rule.Hits{}
	err := eachRow(ctx, s.db, `SELECT rule_id, total, latest FROM hits WHERE app = $1`, []any{app}, func(rows *sql.Rows) error {
		var id string
		var total, latest int64
		err := rows.Scan(&id, &total, &latest)
		all[id] = rule.Hits{Total: total, Latest: fromMicro(latest)}
		return err
	})
	return all, wrap("read hits", err)
}
