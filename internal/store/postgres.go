package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

const (
	// A store has up to postgresConnections, and one to listen on. It closes those that have
	// been idle for connectionIdle, which as a rule leaves one.
	postgresConnections = 4
	connectionIdle      = 5 * time.Second
	connectTimeout      = 10 * time.Second
	// migrationLock is "thymus" in ASCII, so that other users of goose do not share it.
	migrationLock  = 0x7468796d7573
	postgresTables = `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`
)

func isPostgres(dsn string) bool {
	return strings.HasPrefix(dsn, "postgres://") || strings.HasPrefix(dsn, "postgresql://")
}

func openPostgres(ctx context.Context, url string) (*Store, error) {
	config, err := parsePostgresURL(url)
	if err != nil {
		return nil, wrap("open PostgreSQL database", err)
	}
	// Try each second, for five minutes.
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockID(migrationLock), lock.WithLockTimeout(1, 300))
	if err != nil {
		return nil, err
	}
	n, pooled := &notifier{config: config, pool: newLifeline()}, config.Copy()
	pooled.DialFunc = n.pool.tie(config.DialFunc)
	// A pooler may pass these on to any connection, where they would pile up.
	pooled.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	db := stdlib.OpenDB(*pooled)
	db.SetConnMaxIdleTime(connectionIdle)
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	schema := schema{db: db, dialect: goose.DialectPostgres, listTables: postgresTables, locker: locker}
	if err := schema.migrate(ctx); err != nil {
		var lacksSchema bool
		if !isUnavailable(err) && db.QueryRowContext(ctx, `SELECT current_schema() IS NULL`).Scan(&lacksSchema) == nil && lacksSchema {
			err = errors.New("no schema in search_path exists, or this role may use none: create the schema first")
		}
		db.Close()
		if errors.Is(err, errForeign) {
			err = fmt.Errorf("%w; use an empty database, or create a schema and add search_path=NAME to the URL", err)
		}
		return nil, wrap("open PostgreSQL database", err)
	}
	return &Store{db: db, notifier: n}, nil
}

// parsePostgresURL never quotes the URL. The parser's own errors do, and they cannot mask
// a password that they failed to find.
func parsePostgresURL(url string) (*pgx.ConnConfig, error) {
	errInvalid := errors.New("the URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS, " +
		"check the options, and percent-encode any @ / ? # % or space inside a value")
	// A delimiter in a password would pass part of it off as the host or database name,
	// which connection errors show.
	_, rest, _ := strings.Cut(url, "://")
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, errInvalid
	}
	config, err := pgx.ParseConfig(url)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, missing // a certificate or key file
	}
	if err != nil {
		return nil, errInvalid
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	return config, nil
}
