package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed migrations/*.sql
var migrations embed.FS

// versionTable also marks a database as ours.
const versionTable = "thymus_migrations"

var errForeign = errors.New("it is not a Thymus database, and was left as it is")

// schema holds what migration needs to know about a kind of database.
type schema struct {
	db      *sql.DB
	dialect goose.Dialect
	// listTables is a query for the names of all tables.
	listTables string
	// prepare, if set, runs once the database is known to be ours to change.
	prepare func(context.Context, *sql.DB) error
	locker  lock.SessionLocker
}

// migrate brings the database up to date. If it is so already, no lock is taken.
func (s schema) migrate(ctx context.Context) error {
	provider, err := s.provider()
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	latest := sources[len(sources)-1].Version
	version, err := s.version(ctx, latest)
	if err != nil {
		return err
	}
	if s.prepare != nil {
		if err := s.prepare(ctx, s.db); err != nil {
			return err
		}
	}
	for version < latest {
		_, failure := provider.Up(ctx)
		if failure == nil {
			break
		}
		// SQLite has no lock that spans transactions. A process that loses the race for a
		// migration rolls back, and finds that the version has moved on.
		before := version
		if version, err = s.version(ctx, latest); err != nil {
			return err
		}
		if version == before {
			return fmt.Errorf("migrate: %w", failure)
		}
	}
	return nil
}

func (s schema) provider() (*goose.Provider, error) {
	scripts, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	options := []goose.ProviderOption{goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true)}
	if s.locker != nil {
		options = append(options, goose.WithSessionLocker(s.locker))
	}
	return goose.NewProvider(s.dialect, s.db, scripts, options...)
}

// version returns the schema's version, 0 for an empty database, or an error for one that
// must not be touched. Unlike goose's own check, it writes nothing.
func (s schema) version(ctx context.Context, latest int64) (int64, error) {
	var tables []string
	err := eachRow(ctx, s.db, s.listTables, nil, func(rows *sql.Rows) error {
		var name string
		err := rows.Scan(&name)
		tables = append(tables, name)
		return err
	})
	if err != nil || len(tables) == 0 {
		return 0, err
	}
	if !slices.Contains(tables, versionTable) {
		return 0, errForeign
	}
	var version int64
	if err := s.db.QueryRowContext(ctx, `SELECT COALESCE(MAX(version_id), 0) FROM `+versionTable).Scan(&version); err != nil {
		return 0, err
	}
	if version > latest {
		return 0, fmt.Errorf("a newer release of Thymus wrote it (schema %d, this release reads up to %d): upgrade Thymus", version, latest)
	}
	return version, nil
}
