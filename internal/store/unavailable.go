package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	sqlite3 "modernc.org/sqlite/lib"
)

// ErrUnavailable marks a failure that is the database's and may pass: it is down, slow,
// read-only or out of space.
var ErrUnavailable = errors.New("the database is unavailable")

// passingCodes are PostgreSQL's classes for connections, deadlocks, resources, intervention and
// system errors, and its codes for a server that is read-only or tired of waiting.
var passingCodes = []string{"08", "40", "53", "57", "58", "25006", "25P03"}

var (
	// A transaction whose context ends is done before its time.
	passingErrors      = []error{driver.ErrBadConn, sql.ErrTxDone, pgconn.ErrConnClosed, io.ErrUnexpectedEOF, context.DeadlineExceeded}
	passingSQLiteCodes = []int{sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY}
)

func isUnavailable(err error) bool {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.ContainsFunc(passingCodes, func(code string) bool { return strings.HasPrefix(refused.Code, code) })
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	_, isConnect := errors.AsType[*pgconn.ConnectError](err)
	return isNetwork || isConnect ||
		slices.ContainsFunc(passingErrors, func(known error) bool { return errors.Is(err, known) }) ||
		slices.ContainsFunc(passingSQLiteCodes, func(code int) bool { return hasCode(err, code) })
}
