package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

// Job is the task of learning from an incident.
type Job struct {
	Incident rule.Incident
	// Attempt is 1 the first time that the job is claimed.
	Attempt int
}

// ClaimJob takes an application's oldest job that is due, if there is one. No one else gets that job
// until the lease is over; then it is due again, unless it was finished. With nothing to
// do, ClaimJob only reads.
func (s *Store) ClaimJob(ctx context.Context, app string, now time.Time, lease time.Duration) (Job, bool, error) {
	for {
		var (
			id       string
			attempts int
		)
		err := s.db.QueryRowContext(ctx, `
			SELECT j.incident_id, j.attempts FROM jobs j CROSS JOIN incidents i
			WHERE i.id = j.incident_id AND j.due <= $1 AND i.expires > $1 AND i.app = $2
			ORDER BY i.created, i.id LIMIT 1`, now.UnixMicro(), app).Scan(&id, &attempts)
		if errors.Is(err, sql.ErrNoRows) {
			return Job{}, false, nil
		}
		if err != nil {
			return Job{}, false, wrap("find job", err)
		}
		body, err := s.lease(ctx, id, attempts, now.Add(lease))
		if errors.Is(err, sql.ErrNoRows) {
			continue // another claimer was quicker
		}
		if err != nil {
			return Job{}, false, wrap("claim job "+id, err)
		}
		// Decoding comes after the lease, so that a damaged job does not block the rest.
		job := Job{Attempt: attempts + 1}
		if err := json.Unmarshal(body, &job.Incident); err != nil {
			return Job{}, false, wrap("read job "+id, err)
		}
		return job, true, nil
	}
}

// lease postpones a job and returns its incident. It gives sql.ErrNoRows if the job has
// been claimed or finished since attempts was read.
func (s *Store) lease(ctx context.Context, id string, attempts int, until time.Time) (body []byte, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `
			UPDATE jobs SET attempts = attempts + 1, due = $1 WHERE incident_id = $2 AND attempts = $3
			RETURNING (SELECT body FROM incidents WHERE id = $2)`, until.UnixMicro(), id, attempts).Scan(&body)
	})
	return body, err
}

// FinishJob removes an incident's job, if it has one. The incident stays until it expires.
func (s *Store) FinishJob(ctx context.Context, incidentID string) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM jobs WHERE incident_id = $1`, incidentID)
	return wrap("finish job "+incidentID, err)
}
