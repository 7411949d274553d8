package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	busyTimeout      = 15 * time.Second
	sqliteHeaderSize = 100
	sqliteTables     = `SELECT name FROM sqlite_schema WHERE type IN ('table', 'view')`
)

// sqliteOptions apply to each connection. None of them changes the file.
func sqliteOptions() url.Values {
	return url.Values{
		"_txlock": {"immediate"},
		"_pragma": {
			fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()),
			"foreign_keys(on)",
			"secure_delete(on)",
			"synchronous(full)",
		},
	}
}

// connectFile makes the file if it is missing, and migrates nothing.
func connectFile(path string) (schema, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = ensureFile(path)
	}
	if err != nil {
		return schema{}, err
	}
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), // C:/ needs the slash too
		RawQuery: sqliteOptions().Encode(),
	}
	db, err := sql.Open("sqlite", uri.String())
	return schema{db: db, dialect: goose.DialectSQLite3, listTables: sqliteTables}, err
}

func openFile(ctx context.Context, path string) (*Store, error) {
	file, err := connectFile(path)
	if err != nil {
		return nil, err
	}
	file.prepare = enableWAL
	s := &Store{db: file.db, scrub: truncateWAL}
	if err = file.migrate(ctx); err == nil {
		s.poll, err = s.db.PrepareContext(ctx, positionQuery)
	}
	if err != nil {
		file.db.Close()
		if hasCode(err, sqlite3.SQLITE_NOTADB) {
			return nil, errForeign
		}
		return nil, err
	}
	return s, nil
}

func openMemory(ctx context.Context) (*Store, error) {
	options := sqliteOptions()
	options.Set("vfs", "memdb")
	db, err := sql.Open("sqlite", "file:/"+rand.Text()+"?"+options.Encode())
	if err != nil {
		return nil, wrap("open database in memory", err)
	}
	db.SetMaxOpenConns(2) // the anchor, and one to work with
	s := &Store{db: db}
	if s.anchor, err = db.Conn(ctx); err == nil {
		err = schema{db: db, dialect: goose.DialectSQLite3, listTables: sqliteTables}.migrate(ctx)
	}
	if err != nil {
		s.Close()
		return nil, wrap("open database in memory", err)
	}
	return s, nil
}

// creating keeps SQLite off a new file until it is closed here, because closing any
// descriptor of a file drops all of the process's locks on it.
var creating sync.Mutex

// ensureFile creates a missing file, for its owner only. SQLite gives the log the same mode.
func ensureFile(path string) error {
	creating.Lock()
	defer creating.Unlock()
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		return file.Close()
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a file")
	case info.Size() > 0 && info.Size() < sqliteHeaderSize:
		return errForeign // SQLite would take a one-byte file for an empty one
	}
	return nil
}

// enableWAL lets readers and a writer work at once. SQLite does not apply the busy
// timeout to this change, so the waiting is done here.
func enableWAL(ctx context.Context, db *sql.DB) error {
	deadline := time.Now().Add(busyTimeout)
	for {
		_, err := db.ExecContext(ctx, `PRAGMA journal_mode = WAL`)
		if !hasCode(err, sqlite3.SQLITE_BUSY) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// truncateWAL drops the old copies of pages that the log holds. If a reader outlasts the
// busy timeout, they stay until the next call.
func truncateWAL(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}

// hasCode reports whether err has the given primary result code.
func hasCode(err error, code int) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code()&0xff == code
}
