package store

import (
	"context"
	"database/sql"

	"github.com/thymus/thymus/internal/rule"
)

// Head returns the number of the newest revision of any application, or 0 if there is none.
func (s *Store) Head(ctx context.Context) (int64, error) {
	number, err := head(ctx, s.db)
	return number, wrap("read the newest revision", err)
}

func head(ctx context.Context, q querier) (int64, error) {
	var number sql.NullInt64
	err := q.QueryRowContext(ctx, `SELECT MAX(number) FROM revisions`).Scan(&number)
	return number.Int64, err
}

// matcherColumns is what matcherRow scans, from an outer join with matchers m.
const matcherColumns = `COALESCE(m.id, ''), COALESCE(m.kind, ''), COALESCE(m.examples, 0), m.source`

// matcherRow has an empty id for a rule without matchers.
type matcherRow struct {
	id, kind string
	examples int64
	source   sql.RawBytes
}

func (m *matcherRow) addTo(e *rule.Entry) {
	if m.id != "" {
		e.Matchers = append(e.Matchers, rule.Matcher{
			ID: m.id, Kind: rule.Kind(m.kind), Source: string(m.source), Examples: int(m.examples),
		})
	}
}

const selectPolicy = `
	SELECT c.rule_id, c.method, c.sentence, c.origin, c.source, p.stage, p.weight, p.born, p.since, p.share, p.hold, ` + matcherColumns + `
	FROM placements p
	JOIN changes c ON c.revision = p.last_revision AND c.position = p.last_position
	LEFT JOIN change_matchers cm ON cm.revision = p.last_revision AND cm.position = p.last_position
	LEFT JOIN matchers m ON m.id = cm.matcher_id
	WHERE p.app = $1
	ORDER BY p.first_revision, p.first_position, cm.ordinal`

// Policy returns an application's rules, retired ones included, as they are at the head.
// Its Revision is that head, and so the parent for the next Commit.
func (s *Store) Policy(ctx context.Context, app string) (rule.Policy, error) {
	var policy rule.Policy
	err := s.read(ctx, func(tx *sql.Tx) (err error) {
		if policy.Revision, err = head(ctx, tx); err != nil {
			return err
		}
		var (
			e           rule.Entry
			m           matcherRow
			born, since int64
		)
		return eachRow(ctx, tx, selectPolicy, []any{app}, func(rows *sql.Rows) error {
			err := rows.Scan(&e.ID, &e.Method, &e.Sentence, &e.Origin, &e.Source, &e.Stage, &e.Weight, &born, &since, &e.Share, &e.Hold,
				&m.id, &m.kind, &m.examples, &m.source)
			if err != nil {
				return err
			}
			if n := len(policy.Entries); n == 0 || policy.Entries[n-1].ID != e.ID {
				e.Born, e.Since = fromMicro(born), fromMicro(since)
				policy.Entries = append(policy.Entries, e)
			}
			m.addTo(&policy.Entries[len(policy.Entries)-1])
			return nil
		})
	})
	if err != nil {
		return rule.Policy{}, wrap("read policy", err)
	}
	return policy, nil
}

// Samples returns the normal samples that revisions above after added, oldest first.
func (s *Store) Samples(ctx context.Context, app string, after int64) ([]rule.Sample, error) {
	return s.samples(ctx, `length(method) = 0`, app, after)
}

// Attacks returns the samples that an operator taught as attacks, oldest first.
func (s *Store) Attacks(ctx context.Context, app string) ([]rule.Sample, error) {
	return s.samples(ctx, `length(method) > 0`, app, 0)
}

func (s *Store) samples(ctx context.Context, condition, app string, after int64) ([]rule.Sample, error) {
	var samples []rule.Sample
	query := `SELECT id, method, body FROM samples WHERE app = $1 AND revision > $2 AND withdrawn = 0 AND ` + condition + ` ORDER BY revision, position`
	err := eachRow(ctx, s.db, query, []any{app, after}, func(rows *sql.Rows) error {
		var sample rule.Sample
		err := rows.Scan(&sample.ID, &sample.Method, &sample.Text)
		samples = append(samples, sample)
		return err
	})
	if err != nil {
		return nil, wrap("read samples", err)
	}
	return samples, nil
}
