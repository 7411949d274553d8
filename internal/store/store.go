// Package store keeps policies, incidents, jobs and decisions in SQLite or PostgreSQL.
// Both run the same SQL, and any number of processes may share a database. A write that
// has returned is durable. Times come back in UTC, exact to the microsecond.
package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"regexp"
	"time"
)

var (
	// ErrConflict means that another revision came first: reload, merge and commit again.
	ErrConflict = errors.New("the policy has changed since it was read")
	// ErrNotFound means that the record was never stored, or has been deleted.
	ErrNotFound = errors.New("not found")
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	db *sql.DB
	// anchor keeps an in-memory database alive when the pool replaces a connection.
	anchor *sql.Conn
	// scrub, if set, erases what a deletion leaves behind on disk.
	scrub func(context.Context, *sql.DB) error
	// poll is positionQuery, prepared for an SQLite file, which is asked many times a second.
	poll *sql.Stmt
	// notifier is nil for SQLite.
	notifier *notifier
}

// connectionString matches what is meant for a server, and would make a poor file name.
var connectionString = regexp.MustCompile(`^([\w+:-]{2,}://|postgres(ql)?:|(host|port|dbname|user|password)=)`)

// IsFile reports whether Open would take dsn for the path of a file.
func IsFile(dsn string) bool {
	return dsn != "" && dsn != ":memory:" && !connectionString.MatchString(dsn)
}

// Open opens a database, creating or migrating it as needed. dsn is the path of an SQLite
// file, ":memory:" for a database private to this Store, or a PostgreSQL URL. A database
// of another program or of a newer release is an error, and is left as it was.
func Open(ctx context.Context, dsn string) (*Store, error) {
	switch {
	case dsn == ":memory:":
		return openMemory(ctx)
	case isPostgres(dsn):
		return openPostgres(ctx, dsn)
	case !IsFile(dsn):
		// The value is not quoted, as it may hold a password.
		return nil, errors.New("open database: give a file path, :memory: or a postgres:// URL")
	}
	s, err := openFile(ctx, dsn)
	return s, wrap("open database "+dsn, err)
}

// Close releases the database.
func (s *Store) Close() error {
	s.notifier.close()
	if s.anchor != nil {
		_ = s.anchor.Close() // fails only if closed already
	}
	return s.db.Close()
}

// Key returns this installation's random 32-byte key, which the first call makes.
func (s *Store) Key(ctx context.Context) ([]byte, error) {
	var key []byte
	err := s.db.QueryRowContext(ctx, `SELECT value FROM settings WHERE name = 'key'`).Scan(&key)
	if errors.Is(err, sql.ErrNoRows) {
		fresh := make([]byte, 32)
		_, _ = rand.Read(fresh) // never fails
		// The update changes nothing; it makes the loser of a race return the winner's key.
		err = s.write(ctx, func(tx *sql.Tx) error {
			return tx.QueryRowContext(ctx, `INSERT INTO settings (name, value) VALUES ('key', $1)
				ON CONFLICT (name) DO UPDATE SET value = settings.value RETURNING value`, fresh).Scan(&key)
		})
	}
	return key, wrap("read the installation's key", err)
}

// Expire deletes every record that has expired by now, and an incident's job with it. In
// SQLite it also erases their bytes from the file and its write-ahead log.
func (s *Store) Expire(ctx context.Context, now time.Time) error {
	err := s.write(ctx, func(tx *sql.Tx) error {
		for _, table := range []string{"incidents", "decisions", "reviews", "observations", "erasures", "followers", "passes"} {
			if _, err := tx.ExecContext(ctx, `DELETE FROM `+table+` WHERE expires <= $1`, now.UnixMicro()); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && s.scrub != nil {
		err = s.scrub(ctx, s.db)
	}
	return wrap("delete expired records", err)
}
