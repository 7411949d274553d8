package store

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/pressly/goose/v3"
	sqlite3 "modernc.org/sqlite/lib"
)

// loadBatch is about how many bytes of rows are held in memory at once.
const loadBatch = 4 << 20

// Restore loads a backup into a database that holds no data, and brings its schema up to
// date. It checks the whole file before it touches the database, and loads every row or none.
func Restore(ctx context.Context, dsn string, file io.ReaderAt, size int64) (Contents, error) {
	contents, err := restore(ctx, dsn, file, size)
	if err != nil {
		return contents, wrap("restore", err)
	}
	s, err := Open(ctx, dsn)
	if err != nil {
		return contents, wrap("the rows are restored, but the schema is not yet up to date", err)
	}
	return contents, s.Close()
}

func restore(ctx context.Context, dsn string, file io.ReaderAt, size int64) (Contents, error) {
	version, stream, err := checkArchive(file, size)
	contents := Contents{version, map[string]int64{}}
	if err != nil {
		return contents, err
	}
	if latest := latestVersion(); version > latest {
		return contents, fmt.Errorf("a newer release of Thymus wrote it (schema %d, this release reads up to %d): upgrade Thymus", version, latest)
	}
	tables, err := layoutAt(ctx, version)
	if err != nil {
		return contents, err
	}
	target, err := connect(dsn, true)
	if err != nil {
		return contents, err
	}
	defer target.db.Close()
	if err := target.emptyAt(ctx, version); err != nil {
		return contents, err
	}
	rows, err := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return contents, err
	}
	defer rows.Close()
	return contents, target.whileEmpty(ctx, tables, version, func(tx *sql.Tx) error {
		return loadTables(ctx, tx, tables, bufio.NewReader(rows), contents.Rows)
	})
}

// emptyAt gives a database that holds no data the schema of a version.
func (s schema) emptyAt(ctx context.Context, version int64) error {
	current, err := s.currentVersion(ctx)
	if err != nil {
		return err
	}
	tables, err := layoutAt(ctx, current)
	if err == nil && current > 0 {
		// Migrations only go up, so a schema that is ahead is made afresh.
		err = s.whileEmpty(ctx, tables, current, func(tx *sql.Tx) error {
			if current <= version {
				return nil
			}
			return onEach(ctx, tx, `DROP TABLE `, append(tables, table{name: versionTable}))
		})
	}
	if err != nil {
		return err
	}
	return s.migrateTo(ctx, version)
}

// whileEmpty runs fn in a transaction that keeps writers out, if the tables hold no data.
func (s schema) whileEmpty(ctx context.Context, tables []table, version int64, fn func(*sql.Tx) error) error {
	return (&Store{db: s.db}).write(ctx, func(tx *sql.Tx) error {
		// The first look takes no lock, so as not to stall a live database that was named by mistake.
		if err := refuseData(ctx, tx, tables); err != nil {
			return err
		}
		if err := s.holdStill(ctx, tx, tables, "EXCLUSIVE", version); err != nil {
			return err
		}
		if err := refuseData(ctx, tx, tables); err != nil {
			return err
		}
		return fn(tx)
	})
}

func refuseData(ctx context.Context, tx *sql.Tx, tables []table) error {
	for _, t := range tables {
		var more bool
		if err := tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM `+t.name+` LIMIT 1 OFFSET $1)`, t.seeded).Scan(&more); err != nil {
			return err
		}
		if more {
			return fmt.Errorf("the database holds data (in %s), and was left as it is: restore into a new one", t.name)
		}
	}
	return nil
}

// holdStill keeps migrations off the tables, and checks that none has come between. SQLite's
// transactions need no lock for that.
func (s schema) holdStill(ctx context.Context, tx *sql.Tx, tables []table, mode string, version int64) error {
	for i := 0; i < len(tables) && s.dialect == goose.DialectPostgres; i++ {
		if _, err := tx.ExecContext(ctx, `LOCK TABLE `+tables[i].name+` IN `+mode+` MODE`); err != nil {
			return err
		}
	}
	var now int64
	if err := tx.QueryRowContext(ctx, `SELECT MAX(version_id) FROM `+versionTable).Scan(&now); err != nil || now == version {
		return err
	}
	return errors.New("another process has just migrated the database: try again")
}

// currentVersion is 0 for an empty database, and an error for one that must not be touched.
func (s schema) currentVersion(ctx context.Context) (int64, error) {
	version, err := s.version(ctx, latestVersion())
	if hasCode(err, sqlite3.SQLITE_NOTADB) {
		err = errForeign
	}
	if errors.Is(err, errForeign) {
		err = fmt.Errorf("open database: %w", err)
	}
	return version, err
}

// onEach runs a statement that ends in a table's name, on those that refer to others first.
func onEach(ctx context.Context, tx *sql.Tx, statement string, tables []table) error {
	for _, t := range slices.Backward(tables) {
		if _, err := tx.ExecContext(ctx, statement+t.name); err != nil {
			return err
		}
	}
	return nil
}

// loadTables replaces the rows that migrations made with a backup's.
func loadTables(ctx context.Context, tx *sql.Tx, tables []table, in *bufio.Reader, counts map[string]int64) error {
	if err := onEach(ctx, tx, `DELETE FROM `, tables); err != nil {
		return err
	}
	for range tables {
		heading, _, err := readList(in)
		// Only the schema's own names reach a statement.
		i := slices.IndexFunc(tables, func(t table) bool { return slices.Equal(t.heading(), heading) })
		if err != nil || i < 0 {
			return errDamaged
		}
		if counts[tables[i].name], err = loadTable(ctx, tx, tables[i], in); err != nil {
			return fmt.Errorf("table %s: %w", tables[i].name, err)
		}
	}
	if _, err := in.ReadByte(); !errors.Is(err, io.EOF) || len(counts) != len(tables) {
		return errDamaged
	}
	return nil
}

func loadTable(ctx context.Context, tx *sql.Tx, t table, in *bufio.Reader) (count int64, err error) {
	query := `INSERT INTO ` + t.name + ` (` + strings.Join(t.columns, ", ") + `) VALUES %s`
	var batch [][]any
	for held := int64(0); ; count++ {
		row, size, err := readList(in)
		if err != nil || row != nil && len(row) != len(t.columns) {
			return 0, errDamaged
		}
		if row == nil {
			return count, insert(ctx, tx, query, batch)
		}
		if batch, held = append(batch, row), held+size; held >= loadBatch {
			if err := insert(ctx, tx, query, batch); err != nil {
				return 0, err
			}
			batch, held = batch[:0], 0
		}
	}
}
