package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"
)

// minutesKept is how far back the counts by the minute reach.
const minutesKept = 12 * time.Hour

// Counter names something that is counted: for one rule by the hour, or in all by the hour
// and the minute. All servers add to the same rows.
type Counter struct{ Name, Rule string }

// BreachCounter rises with each incident that Report stores, and outlives it.
var BreachCounter = Counter{Name: "breaches"}

// AddCounts adds to the counters of the hour and the minute in which at lies.
func (s *Store) AddCounts(ctx context.Context, app string, at time.Time, counts map[Counter]int64) error {
	return wrap("store counts", s.write(ctx, func(tx *sql.Tx) error { return addCounts(ctx, tx, app, at, counts) }))
}

func addCounts(ctx context.Context, tx *sql.Tx, app string, at time.Time, counts map[Counter]int64) error {
	var rows, byMinute [][]any
	// Servers that take the rows in one order cannot deadlock.
	for _, c := range slices.SortedFunc(maps.Keys(counts), func(a, b Counter) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Rule, b.Rule))
	}) {
		rows = append(rows, []any{app, at.Truncate(time.Hour).UnixMicro(), c.Name, c.Rule, counts[c]})
		if c.Rule == "" {
			byMinute = append(byMinute, []any{app, at.Truncate(time.Minute).UnixMicro(), c.Name, counts[c]})
		}
	}
	err := insert(ctx, tx, `INSERT INTO minute_counts (app, start, name, total) VALUES %s
		ON CONFLICT (app, start, name) DO UPDATE SET total = minute_counts.total + excluded.total`, byMinute)
	if err != nil {
		return err
	}
	return insert(ctx, tx, `INSERT INTO counts (app, start, name, rule_id, total) VALUES %s
		ON CONFLICT (app, start, name, rule_id) DO UPDATE SET total = counts.total + excluded.total`, rows)
}

// Counts sums the counters from the hour in which since lies.
func (s *Store) Counts(ctx context.Context, app string, since time.Time) (map[Counter]int64, error) {
	counts := map[Counter]int64{}
	const query = `SELECT name, rule_id, CAST(SUM(total) AS BIGINT) FROM counts WHERE app = $1 AND start >= $2 GROUP BY name, rule_id`
	err := eachRow(ctx, s.db, query, []any{app, since.Truncate(time.Hour).UnixMicro()}, func(rows *sql.Rows) error {
		var c Counter
		var total int64
		err := rows.Scan(&c.Name, &c.Rule, &total)
		counts[c] = total
		return err
	})
	return counts, wrap("read counts", err)
}

// EachTotal visits the counters that belong to no rule, for each hour or minute from since.
func (s *Store) EachTotal(ctx context.Context, app string, since time.Time, byMinute bool, visit func(start time.Time, name string, total int64)) error {
	source := `counts WHERE rule_id = '' AND`
	if byMinute {
		source = `minute_counts WHERE`
	}
	query := `SELECT start, name, total FROM ` + source + ` app = $1 AND start >= $2`
	return wrap("read counts", eachRow(ctx, s.db, query, []any{app, since.UnixMicro()}, func(rows *sql.Rows) error {
		var start, total int64
		var name string
		err := rows.Scan(&start, &name, &total)
		if err == nil {
			visit(fromMicro(start), name, total)
		}
		return err
	}))
}

// HasCounted reports whether a counter has any row left.
func (s *Store) HasCounted(ctx context.Context, app, name string) (has bool, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM counts WHERE rule_id = '' AND app = $1 AND name = $2)`, app, name).Scan(&has)
	return has, wrap("read counts", err)
}
