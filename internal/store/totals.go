package store

import (
	"context"
	"time"
)

// CountReviews counts the reviews that have not expired by now.
func (s *Store) CountReviews(ctx context.Context, app string, now time.Time) (count int64, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM reviews WHERE app = $1 AND expires > $2`, app, now.UnixMicro()).Scan(&count)
	return count, wrap("count reviews", err)
}

// Total sums one counter from the hour in which since lies.
func (s *Store) Total(ctx context.Context, app string, counter Counter, since time.Time) (total int64, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT CAST(COALESCE(SUM(total), 0) AS BIGINT) FROM counts
		WHERE app = $1 AND start >= $2 AND name = $3 AND rule_id = $4`,
		app, since.Truncate(time.Hour).UnixMicro(), counter.Name, counter.Rule).Scan(&total)
	return total, wrap("read a count", err)
}
