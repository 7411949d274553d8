package store

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/thymus/thymus/internal/rule"
)

// Swap is Save if the name still holds old, which is nil for nothing. Of several processes
// that read one value, it lets one replace it.
func (s *Store) Swap(ctx context.Context, name string, old, value []byte) (swapped bool, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		swapped, err = swap(ctx, tx, name, old, value)
		return err
	})
	return swapped && err == nil, wrap("save "+name, err)
}

func swap(ctx context.Context, tx *sql.Tx, name string, old, value []byte) (bool, error) {
	if old == nil {
		return affects(ctx, tx, `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING`, statePrefix+name, value)
	}
	return affects(ctx, tx, `UPDATE settings SET value = $2 WHERE name = $1 AND value = $3`, statePrefix+name, value, old)
}

// CommitSwapping is Commit for a revision of rules alone, and Swap, in one transaction. It
// also fails with ErrConflict if the name no longer holds old.
func (s *Store) CommitSwapping(ctx context.Context, r rule.Revision, note, name string, old, value []byte) error {
	return wrap("commit revision", s.write(ctx, func(tx *sql.Tx) error {
		if err := advanceHead(ctx, tx, r, note); err != nil {
			return err
		}
		if swapped, err := swap(ctx, tx, name, old, value); !swapped {
			return cmp.Or(err, ErrConflict)
		}
		if err := insertChanges(ctx, tx, r); err != nil {
			return err
		}
		return s.notifier.announce(ctx, tx)
	}))
}
