package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"github.com/thymus/thymus/internal/engine"
)

// examineDatabase also returns the spend that the database records, if there are agents.
func examineDatabase(r *run, cfg engine.Config) (f finding, status *engine.AgentStatus) {
	const check = "database"
	if cfg.DB == engine.InMemory {
		return warning(check, "it is in memory, so what is learned is lost at exit", "give --db a file or a postgres:// URL"), nil
	}
	isServer := !engine.IsFile(cfg.DB)
	if !isServer {
		exists, err := fileIsWritable(cfg.DB)
		if err != nil {
			return problem(check, err.Error(), "let this user write to the file and its folder, or give --db another path"), nil
		}
		if !exists {
			return healthy(check, cfg.DB+" does not exist yet, and can be created"), nil
		}
	}
	err := r.open(cfg, func(e *engine.Engine) error {
		observed, needed, err := e.Baseline(r.ctx)
		f = healthy(check, fmt.Sprintf("writable, at revision %d, with %s; %d conversations observed, of the %d that a learned rule needs before it refuses",
			e.Policy().Revision, plural(e.Policy().Len(), "rule"), observed, needed))
		status = e.AgentStatus()
		return err
	})
	if err != nil {
		return problem(check, err.Error(), "check that --db names a Thymus database that this user can reach"), nil
	}
	if isServer && !postgresIsWritable(r.ctx, cfg.DB) {
		f = problem(check, "it can be read but not written", "connect to the primary, as a role that may insert, update and delete in Thymus's tables")
	}
	return f, status
}

// fileIsWritable leaves nothing behind. The folder matters too: SQLite keeps its log there.
func fileIsWritable(path string) (exists bool, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if exists = err == nil; exists {
		file.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	for folder := filepath.Dir(path); ; folder = filepath.Dir(folder) {
		probe, err := os.CreateTemp(folder, ".thymus-doctor-")
		if err == nil {
			return exists, errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
		if _, missing := os.Stat(folder); missing == nil || folder == filepath.Dir(folder) {
			return exists, fmt.Errorf("cannot write in %s: %w", folder, errors.Unwrap(err))
		}
	}
}

// postgresIsWritable takes a URL that the engine has accepted, and changes nothing.
func postgresIsWritable(ctx context.Context, url string) (writable bool) {
	const query = `SELECT current_setting('transaction_read_only') = 'off'
		AND bool_and(has_table_privilege(format('%I.%I', schemaname, tablename), privilege))
		FROM pg_tables, unnest(ARRAY['INSERT', 'UPDATE', 'DELETE']) AS privilege WHERE schemaname = current_schema()`
	ctx, cancel := context.WithTimeout(ctx, doctorTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return false
	}
	defer conn.Close(ctx)
	return conn.QueryRow(ctx, query).Scan(&writable) == nil && writable
}
