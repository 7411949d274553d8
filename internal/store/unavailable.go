package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	sqlite3 "modernc.org/sqlite/lib"
)

// ErrUnavailable marks a failure that is the database's and may pass: it is down, slow,
// read-only or out of space.
var ErrUnavailable = errors.New("the database is unavailable")

// passingClasses are PostgreSQL's: connection, resources, intervention and system errors.
var passingClasses = []string{"08", "53", "57", "58"}

// readOnly is what a server answers that has become a standby.
const readOnly = "25006"

func isUnavailable(err error) bool {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refused.Code == readOnly || slices.Contains(passingClasses, refused.Code[:min(len(refused.Code), 2)])
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	_, isConnect := errors.AsType[*pgconn.ConnectError](err)
	return isNetwork || isConnect ||
		slices.ContainsFunc([]error{driver.ErrBadConn, pgconn.ErrConnClosed, io.ErrUnexpectedEOF, context.DeadlineExceeded}, func(known error) bool { return errors.Is(err, known) }) ||
		slices.ContainsFunc([]int{sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN}, func(code int) bool { return hasCode(err, code) })
}
