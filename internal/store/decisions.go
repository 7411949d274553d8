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
	Observed bool `json:"observed,omitempty"`
	// Reported says that the application called the request an attack.
	Reported bool      `json:"reported,omitempty"`
	Time     time.Time `json:"time"`
	Expires  time.Time `json:"expires"`
	// Mark is read with a record, and written by MarkDecision alone.
	Mark *Mark `json:"mark,omitempty"`
	// Quote, if set, gives the excerpt to store beside the record. It is a function so that
	// whoever stores the record does the work, and not whoever made the decision.
	Quote func() Excerpt `json:"-"`
}

// Breached reports whether anything but an operator found that an attack got through.
func (r Record) Breached() bool {
	return r.Leaked || r.Reported || r.Judgement != nil && r.Judgement.Breach
}

// Mark is an operator's verdict on a decision.
type Mark struct {
	Benign bool      `json:"benign"`
	Actor  string    `json:"actor"`
	Time   time.Time `json:"time"`
}

// AddDecisions stores records in one transaction, in place of any with the same id.
// Each must have an id and an expiry.
func (s *Store) AddDecisions(ctx context.Context, records []Record) error {
	if len(records) == 0 {
		return nil
	}
	var rows decisionRows
	seen, quoted := map[string]bool{}, map[string]bool{} // PostgreSQL lets one statement change a row only once.
	for _, r := range slices.Backward(records) {
		if !validID(r.ID) || r.Expires.IsZero() {
			return errors.New("store decisions: a decision needs an id and an expiry")
		}
		var err error
		if !seen[r.ID] {
			seen[r.ID], err = true, rows.add(r)
		}
		if err == nil && r.Quote != nil && !quoted[r.ID] {
			quoted[r.ID], err = true, rows.addExcerpt(r)
		}
		if err != nil {
			return wrap("store decisions", err)
		}
	}
	return wrap("store decisions", s.write(ctx, func(tx *sql.Tx) error {
		err := insert(ctx, tx, `INSERT INTO decisions (id, app, action, caller, created, expires, body) VALUES %s
			ON CONFLICT (id) DO UPDATE SET body = excluded.body`, rows.decisions)
		if err == nil {
			err = insert(ctx, tx, `INSERT INTO decision_tags (id, tag, app, action, created) VALUES %s ON CONFLICT DO NOTHING`, rows.tags)
		}
		if err == nil {
			err = insert(ctx, tx, `INSERT INTO excerpts (id, created, body) VALUES %s ON CONFLICT DO NOTHING`, rows.excerpts)
		}
		return err
	}))
}

type decisionRows struct{ decisions, tags, excerpts [][]any }

func (rows *decisionRows) add(r Record) error {
	r.Time, r.Expires, r.Mark = r.Time.UTC(), r.Expires.UTC(), nil
	body, err := json.Marshal(timedRecord{r, r.Timing})
	rows.decisions = append(rows.decisions, []any{r.ID, r.App, string(r.Action), r.Caller, r.Time.UnixMicro(), r.Expires.UnixMicro(), body})
	for _, tag := range r.Tags() {
		rows.tags = append(rows.tags, []any{r.ID, string(tag), r.App, string(r.Action), r.Time.UnixMicro()})
	}
	return err
}

func (rows *decisionRows) addExcerpt(r Record) error {
	body, err := json.Marshal(r.Quote())
	rows.excerpts = append(rows.excerpts, []any{r.ID, r.Time.UnixMicro(), body})
	return err
}

// Decision returns the record with the given id, or ErrNotFound.
func (s *Store) Decision(ctx context.Context, id string) (Record, error) {
	quoted, err := s.QuotedDecision(ctx, id)
	return quoted.Record, err
}

// QuotedDecision is Decision, with the excerpt.
func (s *Store) QuotedDecision(ctx context.Context, id string) (Quoted, error) {
	if validID(id) {
		found, err := s.quoted(ctx, `decisions d`, `WHERE d.id = $1`, id)
		if err != nil {
			return Quoted{}, err
		}
		if len(found) > 0 {
			return found[0], nil
		}
	}
	return Quoted{}, fmt.Errorf("decision %q: %w", id, ErrNotFound)
}

// MarkDecision gives a stored decision a mark, in place of any other.
func (s *Store) MarkDecision(ctx context.Context, id string, mark Mark) error {
	body, err := json.Marshal(mark)
	if err != nil {
		return wrap("mark a decision", err)
	}
	return wrap("mark a decision", s.write(ctx, func(tx *sql.Tx) error {
		return execAll(ctx, tx,
			statement{`UPDATE decisions SET mark = $2 WHERE id = $1`, []any{id, body}},
			statement{`DELETE FROM decision_tags WHERE id = $1 AND tag IN ($2, $3)`, []any{id, string(MarkedAttack), string(MarkedBenign)}},
			statement{`INSERT INTO decision_tags (id, tag, app, action, created)
				SELECT id, $2, app, action, created FROM decisions WHERE id = $1`, []any{id, string(mark.tag())}},
		)
	}))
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
