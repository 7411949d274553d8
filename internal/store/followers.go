package store

import (
	"context"
	"time"
)

// Follow notes that a running server enforces a revision, and may be waited for until
// the given time.
func (s *Store) Follow(ctx context.Context, id string, revision int64, until time.Time) error {
	_, err := s.db.ExecContext(ctx, `
		INSERT INTO followers (id, revision, expires) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET revision = excluded.revision, expires = excluded.expires`,
		id, revision, until.UnixMicro())
	return wrap("note the revision in force", err)
}

// FollowersBehind counts the running servers that do not yet enforce a revision.
func (s *Store) FollowersBehind(ctx context.Context, revision int64, now time.Time) (int, error) {
	var count int
	err := s.db.QueryRowContext(ctx, `SELECT count(*) FROM followers WHERE revision < $1 AND expires > $2`,
		revision, now.UnixMicro()).Scan(&count)
	return count, wrap("count servers", err)
}
