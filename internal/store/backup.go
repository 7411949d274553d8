package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// Contents says what a backup holds.
type Contents struct {
	Schema int64 `json:"schema"`
	// Rows counts them by table.
	Rows map[string]int64 `json:"rows"`
}

// Backup streams one snapshot of a database that may be in use. It changes nothing, not even
// an older schema, so a new release can back up before the servers are upgraded.
func Backup(ctx context.Context, dsn string, w io.Writer) (Contents, error) {
	source, err := connect(dsn, false)
	if err != nil {
		return Contents{}, wrap("back up", err)
	}
	defer source.db.Close()
	contents := Contents{Rows: map[string]int64{}}
	if contents.Schema, err = source.currentVersion(ctx); err == nil && contents.Schema == 0 {
		err = errors.New("the database is empty")
	}
	if err != nil {
		return contents, wrap("back up", err)
	}
	tables, err := layoutAt(ctx, contents.Schema)
	if err != nil {
		return contents, wrap("back up", err)
	}
	return contents, wrap("back up", (&Store{db: source.db}).read(ctx, func(tx *sql.Tx) error {
		if err := source.holdStill(ctx, tx, tables, "ACCESS SHARE", contents.Schema); err != nil {
			return err
		}
		sum := sha256.New()
		out := io.MultiWriter(w, sum)
		if _, err := fmt.Fprintf(out, backupHeader, backupFormat, contents.Schema); err != nil {
			return err
		}
		stream, err := zstd.NewWriter(out, zstd.WithEncoderConcurrency(1))
		for i := 0; i < len(tables) && err == nil; i++ {
			contents.Rows[tables[i].name], err = dumpTable(ctx, tx, tables[i], stream)
		}
		if err == nil {
			err = stream.Close()
		}
		if err == nil {
			_, err = w.Write(sum.Sum(nil))
		}
		return err
	}))
}

func dumpTable(ctx context.Context, tx *sql.Tx, t table, w io.Writer) (count int64, err error) {
	var line []byte
	writeList := func(values []any, kinds []string) (err error) {
		line = line[:0]
		for i := 0; i < len(values) && err == nil; i++ {
			line, err = appendValue(line, values[i], kinds[i])
		}
		if err == nil {
			line = append(line, tagEnd)
			_, err = w.Write(line)
		}
		return err
	}
	heading := t.heading()
	if err := writeList(heading, slices.Repeat([]string{"TEXT"}, len(heading))); err != nil {
		return 0, err
	}
	values, targets := make([]any, len(t.columns)), make([]any, len(t.columns))
	for i := range values {
		targets[i] = &values[i]
	}
	err = eachRow(ctx, tx, `SELECT `+strings.Join(t.columns, ", ")+` FROM `+t.name, nil, func(rows *sql.Rows) error {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		count++
		return writeList(values, t.kinds)
	})
	if err != nil {
		return 0, fmt.Errorf("table %s: %w", t.name, err)
	}
	return count, writeList(nil, nil)
}

// heading is the table's name and its columns.
func (t table) heading() []any {
	heading := []any{t.name}
	for _, column := range t.columns {
		heading = append(heading, column)
	}
	return heading
}
