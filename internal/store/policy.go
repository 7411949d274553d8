package store

import (
	"context"
	"database/sql"
	"slices"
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

// readPlaced returns the placements p that meet a condition, oldest first.
func readPlaced(ctx context.Context, q querier, condition string, args ...any) ([]Placed, error) {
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
		all                  []Placed
		p                    Placed
		m                    matcherRow
		changed, born, since int64
	)
	err := eachRow(ctx, q, query, args, func(rows *sql.Rows) error {
		err := rows.Scan(&p.App, &changed, &p.ID, &p.Method, &p.Sentence, &p.Origin, &p.Source,
			&p.Stage, &p.Weight, &born, &since, &p.Share, &p.Hold, &m.id, &m.kind, &m.examples, &m.source)
		if err != nil {
			return err
		}
		if n := len(all); n == 0 || all[n-1].ID != p.ID || all[n-1].App != p.App {
			p.Changed, p.Born, p.Since = fromMicro(changed), fromMicro(born), fromMicro(since)
			all = append(all, p)
		}
		m.addTo(&all[len(all)-1].Entry)
		return nil
	})
	return all, err
}

// Policy returns an application's rules, retired ones included, as they are at the head.
// Its Revision is that head, and so the parent for the next Commit.
func (s *Store) Policy(ctx context.Context, app string) (rule.Policy, error) {
	var policy rule.Policy
	err := s.read(ctx, func(tx *sql.Tx) (err error) {
		if policy.Revision, err = head(ctx, tx); err != nil {
			return err
		}
		placed, err := readPlaced(ctx, tx, `p.app = $1`, app)
		policy.Entries = slices.Grow(policy.Entries, len(placed))
		for _, p := range placed {
			policy.Entries = append(policy.Entries, p.Entry)
		}
		return err
	})
	if err != nil {
		return rule.Policy{}, wrap("read policy", err)
	}
	return policy, nil
}

// PlacedElsewhere returns the rules that other applications have learned or been taught, and
// have changed in a revision above after.
func (s *Store) PlacedElsewhere(ctx context.Context, app string, after int64) ([]Placed, error) {
	placed, err := readPlaced(ctx, s.db, `v.app <> $1 AND v.number > $2 AND c.origin IN ('learned', 'operator')`, app, after)
	return placed, wrap("read other applications' rules", err)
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
