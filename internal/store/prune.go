package store

import (
	"context"
	"database/sql"
	"time"
)

// Retention says how long records are kept, and how many of the newest.
type Retention struct {
	Incidents, Decisions, Audit time.Duration
	MaxIncidents, MaxDecisions  int
	// MaxExcerpts is negative to keep none.
	MaxExcerpts int
}

// Prune applies a retention, also to what was stored under another, and then does what
// Expire does. It deletes nothing that a policy within the audit period needs.
func (s *Store) Prune(ctx context.Context, now time.Time, keep Retention) error {
	if err := s.write(ctx, func(tx *sql.Tx) error { return pruneRecords(ctx, tx, now, keep) }); err != nil {
		return wrap("delete old records", err)
	}
	if err := s.write(ctx, func(tx *sql.Tx) error { return pruneTrail(ctx, tx, now.Add(-keep.Audit)) }); err != nil {
		return wrap("prune the audit trail", err)
	}
	return s.Expire(ctx, now)
}

// statement is a query with its arguments.
type statement struct {
	query string
	args  []any
}

func execAll(ctx context.Context, tx *sql.Tx, statements ...statement) error {
	for _, s := range statements {
		if _, err := tx.ExecContext(ctx, s.query, s.args...); err != nil {
			return err
		}
	}
	return nil
}

func pruneRecords(ctx context.Context, tx *sql.Tx, now time.Time, keep Retention) error {
	keepNewest := func(table string, count int) statement {
		return statement{`DELETE FROM ` + table + ` WHERE (created, id) <= (
			SELECT created, id FROM ` + table + ` ORDER BY created DESC, id DESC LIMIT 1 OFFSET $1)`, []any{count}}
	}
	return execAll(ctx, tx,
		statement{`UPDATE incidents SET expires = created + $1 WHERE expires <> created + $1`, []any{keep.Incidents.Microseconds()}},
		statement{`DELETE FROM decisions WHERE created <= $1`, []any{now.Add(-keep.Decisions).UnixMicro()}},
		statement{`DELETE FROM counts WHERE start <= $1`, []any{now.Add(-keep.Audit - time.Hour).UnixMicro()}},
		statement{`DELETE FROM minute_counts WHERE start <= $1`, []any{now.Add(-minutesKept).UnixMicro()}},
		keepNewest("excerpts", max(keep.MaxExcerpts, 0)),
		// Each application has its own cap, so that a flood in one costs no other its lessons.
		statement{`DELETE FROM incidents WHERE id IN (SELECT id FROM (
			SELECT id, ROW_NUMBER() OVER (PARTITION BY app ORDER BY created DESC, id DESC) AS place FROM incidents) ranked
			WHERE place > $1)`, []any{keep.MaxIncidents}},
		keepNewest("decisions", keep.MaxDecisions),
	)
}

// In these, $1 is the horizon.
const (
	dropSpentRules = `DELETE FROM placements WHERE last_revision <= $1 AND stage = 'retired'
		AND EXISTS (SELECT 1 FROM changes c WHERE c.origin IN ('learned', 'shared', 'pack')
			AND c.revision = placements.last_revision AND c.position = placements.last_position)
		AND NOT EXISTS (SELECT 1 FROM change_matchers cm
			WHERE cm.revision = placements.last_revision AND cm.position = placements.last_position)`
	// Up to the horizon, only the last change of each rule that is still placed is needed.
	staleChanges = `revision <= $1 AND (revision, position) IN (
		SELECT c.revision, c.position FROM changes c JOIN revisions v ON v.number = c.revision
		WHERE c.revision <= $1 AND (
			NOT EXISTS (SELECT 1 FROM placements p WHERE p.app = v.app AND p.rule_id = c.rule_id)
			OR EXISTS (SELECT 1 FROM changes later JOIN revisions lv ON lv.number = later.revision
				WHERE later.rule_id = c.rule_id AND lv.app = v.app AND later.revision <= $1
				AND (later.revision, later.position) > (c.revision, c.position))))`
	// The revision at the horizon stays, since it may be the head.
	dropRevisions = `DELETE FROM revisions WHERE number < $1
		AND NOT EXISTS (SELECT 1 FROM changes WHERE revision = revisions.number)
		AND NOT EXISTS (SELECT 1 FROM samples WHERE revision = revisions.number)`
)

// pruneTrail moves the horizon up to the revision that was in force at the cutoff.
func pruneTrail(ctx context.Context, tx *sql.Tx, cutoff time.Time) error {
	if err := lockTrail(ctx, tx); err != nil {
		return err
	}
	p, err := position(ctx, tx)
	if err != nil {
		return err
	}
	var horizon int64
	err = tx.QueryRowContext(ctx, `SELECT COALESCE(MIN(number) - 1, $1) FROM revisions WHERE number > $2 AND created > $3`,
		p.Head, p.Horizon, cutoff.UnixMicro()).Scan(&horizon)
	if err != nil || horizon <= p.Horizon {
		return err
	}
	dropped, err := affects(ctx, tx, dropSpentRules, horizon)
	if dropped {
		_, err = nextEpoch(ctx, tx)
	}
	if err != nil {
		return err
	}
	upTo := []any{horizon}
	return execAll(ctx, tx,
		statement{`DELETE FROM change_matchers WHERE ` + staleChanges, upTo},
		statement{`DELETE FROM changes WHERE ` + staleChanges, upTo},
		statement{`DELETE FROM matchers WHERE NOT EXISTS (SELECT 1 FROM change_matchers WHERE matcher_id = matchers.id)`, nil},
		statement{`DELETE FROM hits WHERE rule_id IN (SELECT id FROM rules WHERE NOT EXISTS (SELECT 1 FROM changes WHERE rule_id = rules.id))`, nil},
		statement{`DELETE FROM rules WHERE NOT EXISTS (SELECT 1 FROM changes WHERE rule_id = rules.id)`, nil},
		statement{`DELETE FROM sample_changes WHERE revision <= $1`, upTo},
		statement{`DELETE FROM samples WHERE withdrawn > 0 AND withdrawn <= $1`, upTo},
		statement{dropRevisions, upTo},
		statement{`UPDATE trail SET horizon = $1`, upTo},
	)
}
