package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/thymus/thymus/internal/rule"
)

// insertSamples puts samples in force, withdrawn ones too, and logs those that were not.
func insertSamples(ctx context.Context, tx *sql.Tx, r rule.Revision, samples []rule.Sample) error {
	if len(samples) == 0 {
		return nil
	}
	var rows [][]any
	seen := map[string]bool{} // PostgreSQL lets one statement change a row only once.
	for position, sample := range samples {
		if !validID(sample.ID) {
			return errors.New("a sample has no valid id")
		}
		if !seen[sample.ID] {
			seen[sample.ID] = true
			rows = append(rows, []any{r.App, sample.ID, r.Number, position, []byte(sample.Method), []byte(sample.Text)})
		}
	}
	err := insert(ctx, tx, `INSERT INTO samples (app, id, revision, position, method, body) VALUES %s
		ON CONFLICT (app, id) DO UPDATE SET revision = excluded.revision, position = excluded.position, withdrawn = 0
		WHERE samples.withdrawn > 0`, rows)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO sample_changes (revision, sample_id, added)
		SELECT revision, id, TRUE FROM samples WHERE revision = $1`, r.Number)
	return err
}

// withdrawSamples takes samples out of force, and logs those that were in it.
func withdrawSamples(ctx context.Context, tx *sql.Tx, r rule.Revision, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	for _, id := range ids {
		_, err := tx.ExecContext(ctx, `UPDATE samples SET withdrawn = $1 WHERE app = $2 AND id = $3 AND withdrawn = 0`, r.Number, r.App, id)
		if err != nil {
			return err
		}
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO sample_changes (revision, sample_id, added)
		SELECT withdrawn, id, FALSE FROM samples WHERE withdrawn = $1`, r.Number)
	if err == nil {
		_, err = nextEpoch(ctx, tx)
	}
	return err
}
