package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

// erasureLife is how long a server that is out of touch has to hear of an erasure.
const erasureLife = 24 * time.Hour

// Erased counts the records that were deleted.
type Erased struct {
	Incidents    int64 `json:"incidents"`
	Decisions    int64 `json:"decisions"`
	Reviews      int64 `json:"reviews"`
	Observations int64 `json:"observations"`
}

// RulesOnlyFrom returns the learned rules whose examples were all this caller's, and that no
// other incident has shaped. A rule whose incident is gone is no one's. One that an operator
// has taught or staged in another application is that operator's too.
func (s *Store) RulesOnlyFrom(ctx context.Context, app, caller string) ([]string, error) {
	const query = `SELECT p.rule_id FROM incidents i
		JOIN revisions v ON v.incident_id = i.id
		JOIN placements p ON p.app = v.app AND p.first_revision = v.number
		JOIN changes c ON c.revision = p.last_revision AND c.position = p.last_position
		WHERE i.app = $1 AND i.caller = $2 AND c.origin = 'learned'
		AND (SELECT MAX(examples) FROM matchers WHERE rule_id = p.rule_id) = (SELECT MAX(m.examples) FROM matchers m
			JOIN revisions own ON own.number = (SELECT MIN(revision) FROM change_matchers WHERE matcher_id = m.id)
			JOIN incidents oi ON oi.id = own.incident_id
			WHERE m.rule_id = p.rule_id AND m.examples > 0 AND oi.caller = $2)
		AND NOT EXISTS (SELECT 1 FROM placements elsewhere
			JOIN changes ec ON ec.revision = elsewhere.last_revision AND ec.position = elsewhere.last_position
			WHERE elsewhere.rule_id = p.rule_id AND elsewhere.app <> p.app AND elsewhere.stage <> 'retired'
			AND (ec.origin = 'operator' OR elsewhere.hold = $3))
		AND NOT EXISTS (SELECT 1 FROM change_matchers cm
			JOIN matchers m ON m.id = cm.matcher_id
			JOIN revisions other ON other.number = cm.revision
			WHERE m.rule_id = p.rule_id AND other.incident_id <> ''
			AND other.incident_id NOT IN (SELECT id FROM incidents WHERE caller = $2)
			AND cm.revision = (SELECT MIN(revision) FROM change_matchers WHERE matcher_id = m.id))
		ORDER BY p.first_revision, p.first_position`
	ids, err := s.texts(ctx, query, app, caller, string(rule.Pinned))
	return ids, wrap("find a caller's rules", err)
}

// announceErasure has servers forget a caller, and deletes from the whole trail the
// matchers of the rules that the revision changes.
func announceErasure(ctx context.Context, tx *sql.Tx, r rule.Revision, caller string) error {
	epoch, err := nextEpoch(ctx, tx)
	if err != nil {
		return err
	}
	const matchers = `matchers WHERE rule_id IN (SELECT rule_id FROM changes WHERE revision = $1)`
	return execAll(ctx, tx,
		statement{`INSERT INTO erasures (epoch, caller, expires) VALUES ($1, $2, $3)`, []any{epoch, caller, r.Time.Add(erasureLife).UnixMicro()}},
		statement{`DELETE FROM change_matchers WHERE matcher_id IN (SELECT id FROM ` + matchers + `)`, []any{r.Number}},
		statement{`DELETE FROM ` + matchers, []any{r.Number}},
		statement{`DELETE FROM jobs WHERE incident_id IN (SELECT id FROM incidents WHERE caller = $1)`, []any{caller}},
	)
}

// ErasedSince returns the callers whose erasure was announced in a later epoch.
func (s *Store) ErasedSince(ctx context.Context, epoch int64) ([]string, error) {
	callers, err := s.texts(ctx, `SELECT caller FROM erasures WHERE epoch > $1 ORDER BY epoch`, epoch)
	return callers, wrap("read erasures", err)
}

// Erase deletes a caller's records. In SQLite it also erases their bytes from the file.
func (s *Store) Erase(ctx context.Context, caller string) (Erased, error) {
	var erased Erased
	if !validID(caller) {
		return erased, errors.New("erase a caller: no caller was named")
	}
	err := s.write(ctx, func(tx *sql.Tx) error {
		for _, table := range []struct {
			name  string
			count *int64
		}{{"incidents", &erased.Incidents}, {"decisions", &erased.Decisions}, {"reviews", &erased.Reviews}, {"observations", &erased.Observations}} {
			result, err := tx.ExecContext(ctx, `DELETE FROM `+table.name+` WHERE caller = $1`, caller)
			if err == nil {
				*table.count, err = result.RowsAffected()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && s.scrub != nil {
		err = s.scrub(ctx, s.db)
	}
	return erased, wrap("erase a caller", err)
}

// texts runs a query of one text column.
func (s *Store) texts(ctx context.Context, query string, args ...any) ([]string, error) {
	var texts []string
	err := eachRow(ctx, s.db, query, args, func(rows *sql.Rows) error {
		texts = append(texts, "")
		return rows.Scan(&texts[len(texts)-1])
	})
	return texts, err
}
