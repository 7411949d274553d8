package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// table is what the migrations make of one table.
type table struct {
	name string
	// kinds has each column's declared type.
	columns, kinds []string
	parents        []string
	// seeded counts the rows that the migrations put in it.
	seeded int64
}

// layoutAt returns the tables of a schema version, each after those that it refers to. It
// asks a scratch database, so the answer is the same for SQLite and PostgreSQL, and leaves
// out any table that is not ours.
func layoutAt(ctx context.Context, version int64) ([]table, error) {
	if version == 0 {
		return nil, nil
	}
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	if err := (schema{db: db, dialect: goose.DialectSQLite3}).migrateTo(ctx, version); err != nil {
		return nil, err
	}
	scratch := &Store{db: db}
	names, err := scratch.texts(ctx, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> $1 ORDER BY name`, versionTable)
	var waiting, ordered []table
	for i := 0; i < len(names) && err == nil; i++ {
		t, errs := table{name: names[i]}, make([]error, 3)
		t.columns, errs[0] = scratch.texts(ctx, `SELECT name FROM pragma_table_info($1) ORDER BY cid`, t.name)
		t.kinds, errs[1] = scratch.texts(ctx, `SELECT type FROM pragma_table_info($1) ORDER BY cid`, t.name)
		t.parents, errs[2] = scratch.texts(ctx, `SELECT "table" FROM pragma_foreign_key_list($1)`, t.name)
		err = errors.Join(append(errs, db.QueryRowContext(ctx, `SELECT count(*) FROM `+t.name).Scan(&t.seeded))...)
		waiting = append(waiting, t)
	}
	for len(waiting) > 0 && err == nil {
		next := slices.IndexFunc(waiting, func(t table) bool {
			return !slices.ContainsFunc(waiting, func(other table) bool { return slices.Contains(t.parents, other.name) })
		})
		if next < 0 {
			return nil, errors.New("the schema's tables refer to each other in a ring")
		}
		ordered = append(ordered, waiting[next])
		waiting = slices.Delete(waiting, next, next+1)
	}
	return ordered, err
}

func (s schema) migrateTo(ctx context.Context, version int64) error {
	provider, err := s.provider()
	if err == nil {
		_, err = provider.UpTo(ctx, version)
	}
	return wrap("migrate", err)
}

// latestVersion is the schema that this release writes.
func latestVersion() int64 {
	scripts, _ := migrations.ReadDir("migrations") // They are embedded, and in order.
	version, _ := goose.NumericComponent(scripts[len(scripts)-1].Name())
	return version
}

// connect opens a database as it is, with no migration. It makes a missing file only if
// create is set.
func connect(dsn string, create bool) (schema, error) {
	if isPostgres(dsn) {
		config, err := parsePostgresURL(dsn)
		if err != nil {
			return schema{}, err
		}
		return schema{db: stdlib.OpenDB(*config), dialect: goose.DialectPostgres, listTables: postgresTables}, nil
	}
	if !IsFile(dsn) {
		return schema{}, errors.New("give the database as a file path or a postgres:// URL")
	}
	if _, err := os.Stat(dsn); errors.Is(err, os.ErrNotExist) && !create {
		return schema{}, fmt.Errorf("the database %s does not exist", dsn)
	}
	file, err := connectFile(dsn)
	return file, wrap(dsn, err)
}
