package store

import (
	"context"
	"database/sql"

	"github.com/thymus/thymus/internal/rule"
)

// RevisionsSince returns an application's revisions with numbers above after, in order.
// Applying their changes to the policy at after gives the policy at the last of them.
func (s *Store) RevisionsSince(ctx context.Context, app string, after int64) ([]rule.Revision, error) {
	return s.revisions(ctx, `v.app = $1 AND v.number > $2`, `v.app = $1 AND v.number > $2`, app, after)
}

// History returns the revisions that changed a rule, in order, each holding only its
// changes to that rule. An unknown rule has none.
func (s *Store) History(ctx context.Context, app, ruleID string) ([]rule.Revision, error) {
	if !validID(ruleID) {
		return nil, nil
	}
	return s.revisions(ctx,
		`v.app = $1 AND v.number IN (SELECT revision FROM changes WHERE rule_id = $2)`,
		`v.app = $1 AND c.rule_id = $2`, app, ruleID)
}

// revisions reads the revisions v that meet one condition, and gives them the changes c
// that meet the other.
func (s *Store) revisions(ctx context.Context, whichRevisions, whichChanges string, args ...any) ([]rule.Revision, error) {
	var revisions []rule.Revision
	err := s.read(ctx, func(tx *sql.Tx) error {
		changes, err := readChanges(ctx, tx, whichChanges, args)
		if err != nil {
			return err
		}
		query := `SELECT v.number, v.app, v.actor, v.created, v.incident_id FROM revisions v
			WHERE ` + whichRevisions + ` ORDER BY v.number`
		return eachRow(ctx, tx, query, args, func(rows *sql.Rows) error {
			var r rule.Revision
			var created int64
			if err := rows.Scan(&r.Number, &r.App, &r.Actor, &created, &r.Incident); err != nil {
				return err
			}
			r.Time, r.Changes = fromMicro(created), changes[r.Number]
			revisions = append(revisions, r)
			return nil
		})
	})
	if err != nil {
		return nil, wrap("read revisions", err)
	}
	return revisions, nil
}

// readChanges returns the changes that meet a condition, by revision number.
func readChanges(ctx context.Context, tx *sql.Tx, condition string, args []any) (map[int64][]rule.Change, error) {
	query := `
		SELECT c.revision, COALESCE(cm.ordinal, 0), c.rule_id, c.method, c.sentence, c.origin, c.source,
			c.stage, c.weight, c.born, c.since, c.share, c.hold, c.reason, c.gate, ` + matcherColumns + `
		FROM revisions v
		JOIN changes c ON c.revision = v.number
		LEFT JOIN change_matchers cm ON cm.revision = c.revision AND cm.position = c.position
		LEFT JOIN matchers m ON m.id = cm.matcher_id
		WHERE ` + condition + `
		ORDER BY c.revision, c.position, cm.ordinal`
	var (
		byRevision                   = map[int64][]rule.Change{}
		c                            rule.Change
		m                            matcherRow
		number, ordinal, born, since int64
	)
	err := eachRow(ctx, tx, query, args, func(rows *sql.Rows) error {
		err := rows.Scan(&number, &ordinal, &c.ID, &c.Method, &c.Sentence, &c.Origin, &c.Source,
			&c.Stage, &c.Weight, &born, &since, &c.Share, &c.Hold, &c.Reason, &c.Gate, &m.id, &m.kind, &m.examples, &m.source)
		if err != nil {
			return err
		}
		if ordinal == 0 {
			c.Born, c.Since = fromMicro(born), fromMicro(since)
			byRevision[number] = append(byRevision[number], c)
		}
		changes := byRevision[number]
		m.addTo(&changes[len(changes)-1].Entry)
		return nil
	})
	return byRevision, err
}
