package store

import (
	"context"
	"database/sql"
	"errors"
)

// statePrefix keeps saved state apart from the installation's key.
const statePrefix = "state/"

// Load returns what Save stored under a name, or nil.
func (s *Store) Load(ctx context.Context, name string) ([]byte, error) {
	var value []byte
	err := s.db.QueryRowContext(ctx, `SELECT value FROM settings WHERE name = $1`, statePrefix+name).Scan(&value)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return value, wrap("load "+name, err)
}

// Save stores a small value that is not versioned, such as a counter.
func (s *Store) Save(ctx context.Context, name string, value []byte) error {
	_, err := s.db.ExecContext(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`, statePrefix+name, value)
	return wrap("save "+name, err)
}
