package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/chat"
)

// Record is a decision on live traffic. It holds no request text.
type Record struct {
	chat.Decision
	App string `json:"app"`
	// Caller is a keyed hash, or empty.
	Caller string `json:"caller,omitempty"`
	// Observed says that the decision was only noted, not enforced.
	Observed bool      `json:"observed,omitempty"`
	Time     time.Time `json:"time"`
	Expires  time.Time `json:"expires"`
}

// AddDecisions stores records in one transaction, in place of any with the same id.
// Each must have an id and an expiry.
func (s *Store) AddDecisions(ctx context.Context, records []Record) error {
	if len(records) == 0 {
		return nil
	}
	var rows [][]any
	seen := map[string]bool{} // PostgreSQL lets one statement change a row only once.
	for _, r := range slices.Backward(records) {
		if seen[r.ID] {
			continue
		}
		seen[r.ID] = true
		if !validID(r.ID) || r.Expires.IsZero() {
			return errors.New("store decisions: a decision needs an id and an expiry")
		}
		r.Time, r.Expires = r.Time.UTC(), r.Expires.UTC()
		body, err := json.Marshal(timedRecord{r, r.Timing})
		if err != nil {
			return wrap("store decisions", err)
		}
		rows = append(rows, []any{r.ID, r.App, r.Caller, r.Time.UnixMicro(), r.Expires.UnixMicro(), body})
	}
	return wrap("store decisions", s.write(ctx, func(tx *sql.Tx) error {
		return insert(ctx, tx, `INSERT INTO decisions (id, app, caller, created, expires, body) VALUES %s
			ON CONFLICT (id) DO UPDATE SET body = excluded.body`, rows)
	}))
}

// Decision returns the record with the given id, or ErrNotFound.
func (s *Store) Decision(ctx context.Context, id string) (Record, error) {
	var body []byte
	err := sql.ErrNoRows
	if validID(id) {
		err = s.db.QueryRowContext(ctx, `SELECT body FROM decisions WHERE id = $1`, id).Scan(&body)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return Record{}, fmt.Errorf("decision %q: %w", id, ErrNotFound)
	}
	if err != nil {
		return Record{}, wrap("read decision", err)
	}
	r, err := decodeRecord(body)
	return r, wrap("read decision", err)
}

// timedRecord is a record as it is stored: with its timing, which a decision's JSON leaves out.
type timedRecord struct {
	Record
	Layers chat.Timing `json:"timing,omitzero"`
}

func decodeRecord(body []byte) (Record, error) {
	var stored timedRecord
	err := json.Unmarshal(body, &stored)
	stored.Timing = stored.Layers
	return stored.Record, err
}
