package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

// Queue adds a review, or counts one more for the review with its id. It reports false if
// its kind has limit reviews already, so that no kind can crowd out another.
func (s *Store) Queue(ctx context.Context, review rule.Review, limit int) (queued bool, err error) {
	body, err := json.Marshal(review)
	if err != nil {
		return false, wrap("queue a review", err)
	}
	err = s.write(ctx, func(tx *sql.Tx) error {
		queued, err = affects(ctx, tx, `UPDATE reviews SET total = total + 1, expires = $3 WHERE app = $1 AND id = $2`,
			review.App, review.ID, review.Expires.UnixMicro())
		if err != nil || queued {
			return err
		}
		var waiting int
		err := tx.QueryRowContext(ctx, `SELECT count(*) FROM reviews WHERE app = $1 AND kind = $2 AND expires > $3`,
			review.App, string(review.Kind), review.Time.UnixMicro()).Scan(&waiting)
		if queued = waiting < limit; err != nil || !queued {
			return err
		}
		return insert(ctx, tx, `INSERT INTO reviews (app, id, kind, caller, total, created, expires, body) VALUES %s ON CONFLICT DO NOTHING`,
			[][]any{{review.App, review.ID, string(review.Kind), review.Caller, 1, review.Time.UnixMicro(), review.Expires.UnixMicro(), body}})
	})
	return queued, wrap("queue a review", err)
}

// Reviews returns those that have not expired by now, the most asked for first.
func (s *Store) Reviews(ctx context.Context, app string, now time.Time) ([]rule.Review, error) {
	return s.SomeReviews(ctx, app, now, "", 0, math.MaxInt32)
}

// SomeReviews is a page of Reviews: of one kind, or of any if that is empty.
func (s *Store) SomeReviews(ctx context.Context, app string, now time.Time, kind rule.ReviewKind, offset, limit int) ([]rule.Review, error) {
	if !validID(app + string(kind)) {
		return nil, nil
	}
	var all []rule.Review
	// The inner query keeps the bodies out of the sort.
	err := eachRow(ctx, s.db, `SELECT total, body FROM reviews WHERE app = $1 AND id IN (
			SELECT id FROM reviews WHERE app = $1 AND expires > $2 AND $3 IN ('', kind) ORDER BY total DESC, created, id LIMIT $5 OFFSET $4
		) ORDER BY total DESC, created, id`,
		[]any{app, now.UnixMicro(), string(kind), offset, limit}, func(rows *sql.Rows) error {
			var total int
			var body sql.RawBytes
			if err := rows.Scan(&total, &body); err != nil {
				return err
			}
			var review rule.Review
			err := json.Unmarshal(body, &review)
			review.Count = total
			all = append(all, review)
			return err
		})
	return all, wrap("read reviews", err)
}

// CloseReview removes a review, if it is there.
func (s *Store) CloseReview(ctx context.Context, app, id string) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM reviews WHERE app = $1 AND id = $2`, app, id)
	return wrap("close a review", err)
}
