package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// write runs fn in a transaction. In SQLite it holds the write lock from the start.
func (s *Store) write(ctx context.Context, fn func(*sql.Tx) error) error {
	return s.transact(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted}, func(tx *sql.Tx) error {
		if s.IsRemote() {
			// A process that loses its machine would keep its locks, and stop all others' writes for hours.
			if _, err := tx.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = '10s'`); err != nil {
				return err
			}
		}
		return fn(tx)
	})
}

// read runs fn on one snapshot of the database, without holding up writers.
func (s *Store) read(ctx context.Context, fn func(*sql.Tx) error) error {
	return s.transact(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, fn)
}

func (s *Store) transact(ctx context.Context, opts *sql.TxOptions, fn func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, opts)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// eachRow calls fn for every row that a query gives.
func eachRow(ctx context.Context, q querier, query string, args []any, fn func(*sql.Rows) error) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := fn(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// affects runs a statement and reports whether it changed any row.
func affects(ctx context.Context, tx *sql.Tx, query string, args ...any) (bool, error) {
	result, err := tx.ExecContext(ctx, query, args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// batchRows is a compromise: PostgreSQL pays a round trip for each statement, and SQLite
// takes quadratic time to bind numbered parameters.
const batchRows = 16

// insert adds many rows. The one %s in query stands for the lists of values.
func insert(ctx context.Context, tx *sql.Tx, query string, rows [][]any) error {
	whole := len(rows) - len(rows)%batchRows
	if err := insertBatches(ctx, tx, query, rows[:whole], batchRows); err != nil {
		return err
	}
	return insertBatches(ctx, tx, query, rows[whole:], len(rows)-whole)
}

func insertBatches(ctx context.Context, tx *sql.Tx, query string, rows [][]any, size int) error {
	if len(rows) == 0 {
		return nil
	}
	query = fmt.Sprintf(query, placeholders(size, len(rows[0])))
	if len(rows) == size { // Preparing would cost two more round trips.
		_, err := tx.ExecContext(ctx, query, slices.Concat(rows...)...)
		return err
	}
	stmt, err := tx.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer stmt.Close()
	for batch := range slices.Chunk(rows, size) {
		if _, err := stmt.ExecContext(ctx, slices.Concat(batch...)...); err != nil {
			return err
		}
	}
	return nil
}

// placeholders returns "($1,$2),($3,$4)" for two rows of two columns.
func placeholders(rows, columns int) string {
	lists := make([]string, rows)
	list := make([]string, columns)
	for r := range lists {
		for c := range list {
			list[c] = "$" + strconv.Itoa(r*columns+c+1)
		}
		lists[r] = "(" + strings.Join(list, ",") + ")"
	}
	return strings.Join(lists, ",")
}

// fromMicro undoes Time.UnixMicro, also for the zero time.
func fromMicro(micro int64) time.Time { return time.UnixMicro(micro).UTC() }

// validID reports whether both databases can hold id as text.
func validID(id string) bool {
	return id != "" && utf8.ValidString(id) && !strings.ContainsRune(id, 0)
}

// wrap names the step that failed, if one did.
func wrap(step string, err error) error {
	if err == nil {
		return nil
	}
	if isUnavailable(err) && !errors.Is(err, ErrUnavailable) {
		return fmt.Errorf("%s: %w: %w", step, ErrUnavailable, err)
	}
	return fmt.Errorf("%s: %w", step, err)
}
