package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

// emptiedLife is how long an emptied slot keeps its row, for other servers to read.
const emptiedLife = 10 * time.Minute

const putObservations = `INSERT INTO observations (app, slot, caller, stored, expires, body) VALUES %s
	ON CONFLICT (app, slot) DO UPDATE SET
		caller = excluded.caller, stored = excluded.stored, expires = excluded.expires, body = excluded.body`

// observationRows sorts the observations, so that two servers cannot deadlock.
func observationRows(app string, observations []rule.Observation, now time.Time, life time.Duration) ([][]any, error) {
	slices.SortFunc(observations, func(a, b rule.Observation) int { return a.Slot - b.Slot })
	rows := make([][]any, len(observations))
	for i, o := range observations {
		body, err := json.Marshal(o)
		if err != nil {
			return nil, err
		}
		expires := o.Time.Add(life)
		if o.Anchors == nil {
			expires = now.Add(emptiedLife)
		}
		rows[i] = []any{app, o.Slot, o.Caller, now.UnixMicro(), expires.UnixMicro(), body}
	}
	return rows, nil
}

// Observe stores observations, each in place of any in its slot. No two may share one. One
// with no anchors empties its slot.
func (s *Store) Observe(ctx context.Context, app string, observations []rule.Observation, now time.Time, life time.Duration) error {
	rows, err := observationRows(app, observations, now, life)
	if err == nil && len(rows) > 0 {
		err = s.write(ctx, func(tx *sql.Tx) error { return insert(ctx, tx, putObservations, rows) })
	}
	return wrap("store observations", err)
}

// Fill is Observe for slots that are thought to be empty, or as good as expired. It returns
// the observations that it stored, and those whose slot another server had taken.
func (s *Store) Fill(ctx context.Context, app string, observations []rule.Observation, now time.Time, life time.Duration) (stored, late []rule.Observation, err error) {
	rows, err := observationRows(app, observations, now, life)
	if err == nil && len(rows) > 0 {
		query := fmt.Sprintf(putObservations, placeholders(1, len(rows[0]))) + ` WHERE observations.expires <= $7`
		err = s.write(ctx, func(tx *sql.Tx) error {
			for i, row := range rows {
				switch filled, err := affects(ctx, tx, query, append(row, now.Add(emptiedLife).UnixMicro())...); {
				case err != nil:
					return err
				case filled:
					stored = append(stored, observations[i])
				default:
					late = append(late, observations[i])
				}
			}
			return nil
		})
	}
	if err != nil {
		return nil, nil, wrap("store observations", err)
	}
	return stored, late, nil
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
