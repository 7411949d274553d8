package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

// Step is a change without its matchers, and the revision that made it. A revision that
// changed no rule is one Step with no Rule.
type Step struct {
	Revision    int64
	Actor, Note string
	Rule        string
	Origin      rule.Origin
	Stage       rule.Stage
	Hold        rule.Hold
	Reason      string
	// Fresh means that the application did not have the rule, or that it had expired.
	Fresh bool
}

// Steps goes in order through an application's revisions above after and up to last,
// leaving out those made before since.
func (s *Store) Steps(ctx context.Context, app string, after, last int64, since time.Time, fn func(Step)) error {
	const query = `SELECT v.number, v.actor, v.note, COALESCE(c.rule_id, ''), COALESCE(c.origin, ''),
			COALESCE(c.stage, ''), COALESCE(c.hold, ''), c.reason,
			COALESCE((SELECT b.stage = 'retired' AND NOT EXISTS (
					SELECT 1 FROM change_matchers cm WHERE cm.revision = b.revision AND cm.position = b.position)
				FROM changes b JOIN revisions bv ON bv.number = b.revision
				WHERE b.rule_id = c.rule_id AND bv.app = v.app AND b.revision < v.number
				ORDER BY b.revision DESC, b.position DESC LIMIT 1), TRUE)
		FROM revisions v LEFT JOIN changes c ON c.revision = v.number
		WHERE v.app = $1 AND v.number > $2 AND v.number <= $3 AND v.created >= $4
		ORDER BY v.number, c.position`
	return wrap("read revisions", eachRow(ctx, s.db, query, []any{app, after, last, since.UnixMicro()}, func(rows *sql.Rows) error {
		var step Step
		var reason sql.NullString
		err := rows.Scan(&step.Revision, &step.Actor, &step.Note, &step.Rule, &step.Origin, &step.Stage, &step.Hold, &reason, &step.Fresh)
		if step.Reason = reason.String; err == nil {
			fn(step)
		}
		return err
	}))
}

// Hourly returns one counter by the Unix time of its hour, from the hour in which since lies.
func (s *Store) Hourly(ctx context.Context, app string, counter Counter, since time.Time) (map[int64]int64, error) {
	const query = `SELECT start, CAST(SUM(total) AS BIGINT) FROM counts
		WHERE app = $1 AND start >= $2 AND name = $3 AND rule_id = $4 GROUP BY start`
	hours := map[int64]int64{}
	err := eachRow(ctx, s.db, query, []any{app, since.Truncate(time.Hour).UnixMicro(), counter.Name, counter.Rule}, func(rows *sql.Rows) error {
		var start, total int64
		err := rows.Scan(&start, &total)
		hours[fromMicro(start).Unix()] = total
		return err
	})
	return hours, wrap("read a count", err)
}
