package store

import (
	"context"
	"database/sql"
	"time"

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

// Placed is a rule as an application has it, with the time of its last change there.
type Placed struct {
	rule.Entry
	App     string
	Changed time.Time
}

// eachPlaced visits the placements p that meet a condition, oldest first.
func eachPlaced(ctx context.Context, q querier, visit func(Placed), condition string, args ...any) error {
	query := `
		SELECT p.app, v.created, c.rule_id, c.method, c.sentence, c.origin, c.source,
			p.stage, p.weight, p.born, p.since, p.share, p.hold, ` + matcherColumns + `
		FROM placements p
		JOIN revisions v ON v.number = p.last_revision
		JOIN changes c ON c.revision = p.last_revision AND c.position = p.last_position
		LEFT JOIN change_matchers cm ON cm.revision = p.last_revision AND cm.position = p.last_position
		LEFT JOIN matchers m ON m.id = cm.matcher_id
		WHERE ` + condition + `
		ORDER BY p.app, p.first_revision, p.first_position, cm.ordinal`
	var (
		p, last              Placed
		m                    matcherRow
		changed, born, since int64
	)
	// With these types, database/sql needs no reflection.
	columns := []any{&p.App, &changed, &p.ID, &p.Method, &p.Sentence, (*string)(&p.Origin), &p.Source,
		(*string)(&p.Stage), &p.Weight, &born, &since, &p.Share, (*string)(&p.Hold), &m.id, &m.kind, &m.examples, &m.source}
	err := eachRow(ctx, q, query, args, func(rows *sql.Rows) error {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if last.ID != p.ID || last.App != p.App {
			if last.ID != "" {
				visit(last)
			}
			last = p
			last.Changed, last.Born, last.Since = fromMicro(changed), fromMicro(born), fromMicro(since)
		}
		m.addTo(&last.Entry)
		return nil
	})
	if err == nil && last.ID != "" {
		visit(last)
	}
	return err
}

// EachRule visits an application's rules, retired ones included, as they are at the head, which
// it returns. That is the parent for the next Commit.
func (s *Store) EachRule(ctx context.Context, app string, visit func(rule.Entry)) (revision int64, err error) {
	err = s.read(ctx, func(tx *sql.Tx) (err error) {
		if revision, err = head(ctx, tx); err != nil {
			return err
		}
		return eachPlaced(ctx, tx, func(p Placed) { visit(p.Entry) }, `p.app = $1`, app)
	})
	return revision, wrap("read policy", err)
}

// PlacedElsewhere returns the rules that other applications have learned or been taught, and
// have changed in a revision above after.
func (s *Store) PlacedElsewhere(ctx context.Context, app string, after int64) (placed []Placed, err error) {
	err = eachPlaced(ctx, s.db, func(p Placed) { placed = append(placed, p) }, `v.app <> $1 AND v.number > $2 AND c.origin IN ('learned', 'operator')`, app, after)
	return placed, wrap("read other applications' rules", err)
}

// AppOf returns the application whose revision has a number.
func (s *Store) AppOf(ctx context.Context, revision int64) (app string, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT app FROM revisions WHERE number = $1`, revision).Scan(&app)
	return app, wrap("read a revision", err)
}

// Apps returns the applications that have a rule.
func (s *Store) Apps(ctx context.Context) ([]string, error) {
	apps, err := s.texts(ctx, `SELECT DISTINCT app FROM placements ORDER BY app`)
	return apps, wrap("list applications", err)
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
