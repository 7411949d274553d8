package store

import (
	"context"
	"database/sql"
	"slices"

	"github.com/thymus/thymus/internal/rule"
)

// Position says where the trail of revisions stands.
type Position struct {
	// The policy can be rebuilt as it was at any revision from Horizon to Head.
	Horizon, Head int64
	// Epoch rises when a sample is withdrawn, a rule is pruned or a caller is erased.
	// Applying new revisions then does not suffice: the policy must be read afresh.
	Epoch int64
}

// Position returns where the trail stands.
func (s *Store) Position(ctx context.Context) (p Position, err error) {
	if s.poll == nil {
		p, err = position(ctx, s.db)
	} else {
		// It never waits, and watching a context would cost more than the query.
		p, err = scanPosition(s.poll.QueryRow())
	}
	return p, wrap("read the newest revision", err)
}

const positionQuery = `SELECT horizon, epoch, (SELECT COALESCE(MAX(number), 0) FROM revisions) FROM trail`

func position(ctx context.Context, q querier) (Position, error) {
	return scanPosition(q.QueryRowContext(ctx, positionQuery))
}

func scanPosition(row *sql.Row) (p Position, err error) {
	err = row.Scan(&p.Horizon, &p.Epoch, &p.Head)
	return p, err
}

// lockTrail keeps pruning from deleting a matcher that a commit is about to use again.
func lockTrail(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `UPDATE trail SET epoch = epoch`)
	return err
}

func nextEpoch(ctx context.Context, tx *sql.Tx) (epoch int64, err error) {
	err = tx.QueryRowContext(ctx, `UPDATE trail SET epoch = epoch + 1 RETURNING epoch`).Scan(&epoch)
	return epoch, err
}

// Logged is a revision with all that the trail knows about it.
type Logged struct {
	rule.Revision
	Note string
	// Added and Withdrawn are ids of samples.
	Added, Withdrawn []string
}

// Log returns an application's revisions above the horizon and below before, newest
// first, up to a limit.
func (s *Store) Log(ctx context.Context, app string, before int64, limit int) ([]Logged, error) {
	var log []Logged
	err := s.read(ctx, func(tx *sql.Tx) error {
		const query = `SELECT number, app, actor, created, incident_id, note FROM revisions
			WHERE app = $1 AND number < $2 AND number > (SELECT horizon FROM trail) ORDER BY number DESC LIMIT $3`
		err := eachRow(ctx, tx, query, []any{app, before, limit}, func(rows *sql.Rows) error {
			var l Logged
			var created int64
			err := rows.Scan(&l.Number, &l.App, &l.Actor, &created, &l.Incident, &l.Note)
			l.Time = fromMicro(created)
			log = append(log, l)
			return err
		})
		if err != nil || len(log) == 0 {
			return err
		}
		span := []any{app, log[len(log)-1].Number - 1, log[0].Number}
		changes, err := readChanges(ctx, tx, `v.app = $1 AND v.number > $2 AND v.number <= $3`, span)
		if err != nil {
			return err
		}
		for i := range log {
			log[i].Changes = changes[log[i].Number]
		}
		return eachSampleChange(ctx, tx, span, func(revision int64, id string, added bool) {
			l := &log[slices.IndexFunc(log, func(l Logged) bool { return l.Number == revision })]
			if added {
				l.Added = append(l.Added, id)
			} else {
				l.Withdrawn = append(l.Withdrawn, id)
			}
		})
	})
	if err != nil {
		return nil, wrap("read revisions", err)
	}
	return log, nil
}

// eachSampleChange goes in order through a span: an application, and the revisions above
// one number and up to another.
func eachSampleChange(ctx context.Context, tx *sql.Tx, span []any, fn func(revision int64, id string, added bool)) error {
	const query = `SELECT c.revision, c.sample_id, c.added FROM revisions v JOIN sample_changes c ON c.revision = v.number
		WHERE v.app = $1 AND v.number > $2 AND v.number <= $3 ORDER BY c.revision, c.sample_id`
	return eachRow(ctx, tx, query, span, func(rows *sql.Rows) error {
		var (
			revision int64
			id       string
			added    bool
		)
		if err := rows.Scan(&revision, &id, &added); err != nil {
			return err
		}
		fn(revision, id, added)
		return nil
	})
}
