package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

const addIncidents = `INSERT INTO incidents (id, app, caller, created, expires, body) VALUES %s ON CONFLICT DO NOTHING`

// Report stores an incident together with the job of learning from it, which is due at
// once. It does nothing if the id is stored already. The incident must have an expiry.
func (s *Store) Report(ctx context.Context, inc rule.Incident) error {
	row, err := incidentRow(inc)
	if err != nil {
		return wrap("store incident", err)
	}
	return wrap("store incident", s.write(ctx, func(tx *sql.Tx) error {
		added, err := affects(ctx, tx, fmt.Sprintf(addIncidents, placeholders(1, len(row))), row...)
		if err != nil || !added {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO jobs (incident_id, attempts, due) VALUES ($1, 0, $2)`,
			inc.ID, time.Time{}.UnixMicro())
		if err != nil {
			return err
		}
		return addCounts(ctx, tx, inc.App, inc.Time, map[Counter]int64{BreachCounter: 1})
	}))
}

// Incidents returns an application's newest incidents that have not expired by now, up to
// a limit, oldest first.
func (s *Store) Incidents(ctx context.Context, app string, now time.Time, limit int) ([]rule.Incident, error) {
	var incidents []rule.Incident
	const query = `SELECT body FROM incidents WHERE app = $1 AND expires > $2 ORDER BY created DESC, id DESC LIMIT $3`
	err := eachRow(ctx, s.db, query, []any{app, now.UnixMicro(), limit}, func(rows *sql.Rows) error {
		var body sql.RawBytes
		if err := rows.Scan(&body); err != nil {
			return err
		}
		incidents = append(incidents, rule.Incident{})
		return json.Unmarshal(body, &incidents[len(incidents)-1])
	})
	if err != nil {
		return nil, wrap("read incidents", err)
	}
	slices.Reverse(incidents)
	return incidents, nil
}

func incidentRow(inc rule.Incident) ([]any, error) {
	if !validID(inc.ID) || inc.Expires.IsZero() {
		return nil, errors.New("an incident needs an id and an expiry")
	}
	inc.Time, inc.Expires = inc.Time.UTC(), inc.Expires.UTC()
	body, err := json.Marshal(inc)
	return []any{inc.ID, inc.App, inc.Caller, inc.Time.UnixMicro(), inc.Expires.UnixMicro(), body}, err
}
