package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

// One revision can change every rule. What is here reads a page's worth, however many it did.

// Summary is a revision without its changes.
type Summary struct {
	Number                int64
	Time                  time.Time
	Actor, Note, Incident string
	// Changes counts the rules that it changed. Rule, Method and Reason are the first one's.
	Changes              int
	Rule, Method, Reason string
	// Added and Withdrawn count samples.
	Added, Withdrawn int
}

// Summaries is Log without the changes. If actor is set, it keeps to that actor's revisions.
func (s *Store) Summaries(ctx context.Context, app, actor string, before int64, limit int) ([]Summary, error) {
	args, byActor := []any{app, before, limit}, ``
	if actor != "" {
		args, byActor = append(args, []byte(actor)), `AND v.actor = $4`
	}
	query := `SELECT v.number, v.created, v.actor, v.note, v.incident_id, COALESCE(c.rule_id, ''), c.method, c.reason,
			(SELECT COALESCE(MAX(position) + 1, 0) FROM changes WHERE revision = v.number),
			(SELECT count(*) FROM sample_changes WHERE revision = v.number AND added),
			(SELECT count(*) FROM sample_changes WHERE revision = v.number AND NOT added)
		FROM revisions v LEFT JOIN changes c ON c.revision = v.number AND c.position = 0
		WHERE v.app = $1 AND v.number < $2 AND v.number > (SELECT horizon FROM trail) ` + byActor + `
		ORDER BY v.number DESC LIMIT $3`
	var all []Summary
	err := eachRow(ctx, s.db, query, args, func(rows *sql.Rows) error {
		var v Summary
		var created int64
		var method, reason []byte
		err := rows.Scan(&v.Number, &created, &v.Actor, &v.Note, &v.Incident, &v.Rule, &method, &reason, &v.Changes, &v.Added, &v.Withdrawn)
		v.Time, v.Method, v.Reason = fromMicro(created), string(method), string(reason)
		all = append(all, v)
		return err
	})
	return all, wrap("read revisions", err)
}

// Transition is a change, with the rule as it was before, or nil if it had not been stored.
type Transition struct {
	rule.Change
	Before *rule.Entry
}

// Transitions returns a revision's changes from a position, up to a limit.
func (s *Store) Transitions(ctx context.Context, app string, revision int64, from, limit int) ([]Transition, error) {
	const (
		onPage   = `v.app = $1 AND v.number = $2 AND c.position >= $3 AND c.position < $4`
		previous = `v.app = $1 AND (c.revision, c.rule_id) IN (
			SELECT (SELECT MAX(x.revision) FROM changes x CROSS JOIN revisions xv
				WHERE x.rule_id = y.rule_id AND xv.number = x.revision AND xv.app = $1 AND x.revision < $2), y.rule_id
			FROM changes y WHERE y.revision = $2 AND y.position >= $3 AND y.position < $4)`
	)
	var transitions []Transition
	err := s.read(ctx, func(tx *sql.Tx) error {
		args := []any{app, revision, from, from + limit}
		earlier, err := readChanges(ctx, tx, previous, args)
		if err != nil {
			return err
		}
		before := map[string]*rule.Entry{}
		for _, changes := range earlier {
			for _, change := range changes {
				before[change.ID] = &change.Entry
			}
		}
		page, err := readChanges(ctx, tx, onPage, args)
		for _, change := range page[revision] {
			transitions = append(transitions, Transition{change, before[change.ID]})
		}
		return err
	})
	return transitions, wrap("read a revision", err)
}

// SampleChanges returns some of the samples that a revision added or withdrew. InForce is not set.
func (s *Store) SampleChanges(ctx context.Context, app string, revision int64, limit int) ([]SampleDelta, error) {
	const query = `SELECT s.id, s.method, s.body, c.added FROM sample_changes c CROSS JOIN samples s
		WHERE c.revision = $2 AND s.app = $1 AND s.id = c.sample_id ORDER BY c.sample_id LIMIT $3`
	var all []SampleDelta
	err := eachRow(ctx, s.db, query, []any{app, revision, limit}, func(rows *sql.Rows) error {
		var d SampleDelta
		err := rows.Scan(&d.ID, &d.Method, &d.Text, &d.Added)
		all = append(all, d)
		return err
	})
	return all, wrap("read a revision's samples", err)
}
