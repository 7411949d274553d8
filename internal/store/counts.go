package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"
)

// Counter names something that is counted by the hour: in all, or for one rule.
type Counter struct{ Name, Rule string }

// BreachCounter rises with each incident that Report stores, and outlives it.
var BreachCounter = Counter{Name: "breaches"}

// AddCounts adds to the counters of the hour in which at lies.
func (s *Store) AddCounts(ctx context.Context, app string, at time.Time, counts map[Counter]int64) error {
	return wrap("store counts", s.write(ctx, func(tx *sql.Tx) error { return addCounts(ctx, tx, app, at, counts) }))
}

func addCounts(ctx context.Context, tx *sql.Tx, app string, at time.Time, counts map[Counter]int64) error {
	var rows [][]any
	// Servers that take the rows in one order cannot deadlock.
	for _, c := range slices.SortedFunc(maps.Keys(counts), func(a, b Counter) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Rule, b.Rule))
	}) {
		rows = append(rows, []any{app, at.Truncate(time.Hour).UnixMicro(), c.Name, c.Rule, counts[c]})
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
