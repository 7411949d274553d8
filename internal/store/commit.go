package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/thymus/thymus/internal/rule"
)

// Update is a revision, with the evidence that is stored along with it.
type Update struct {
	Revision rule.Revision
	// Samples belong to the revision's application. One that is stored already is skipped.
	Samples []rule.Sample
	// Withdrawn lists the ids of samples that are no longer in force.
	Withdrawn []string
	// Note says what the revision as a whole is for, if its changes do not.
	Note string
	// Erases, if set, is a caller whom servers are to forget. The rules that the revision
	// changes then lose every matcher that they ever had.
	Erases string
}

// Commit stores all of an update or none of it, as revision parent+1, and returns that
// number. It fails with ErrConflict unless parent is the head. If several changes name one
// rule, the last is in force.
func (s *Store) Commit(ctx context.Context, parent int64, u Update) (int64, error) {
	revision := u.Revision
	revision.Number = parent + 1
	err := s.write(ctx, func(tx *sql.Tx) error {
		if err := advanceHead(ctx, tx, revision, u.Note); err != nil {
			return err
		}
		if err := insertChanges(ctx, tx, revision); err != nil {
			return err
		}
		if err := insertSamples(ctx, tx, revision, u.Samples); err != nil {
			return err
		}
		if err := withdrawSamples(ctx, tx, revision, u.Withdrawn); err != nil {
			return err
		}
		if u.Erases != "" {
			if err := announceErasure(ctx, tx, revision, u.Erases); err != nil {
				return err
			}
		}
		return s.notifier.announce(ctx, tx)
	})
	if err != nil {
		return 0, wrap("commit revision", err)
	}
	return revision.Number, nil
}

func advanceHead(ctx context.Context, tx *sql.Tx, r rule.Revision, note string) error {
	if err := lockTrail(ctx, tx); err != nil {
		return err
	}
	current, err := head(ctx, tx)
	if err != nil {
		return err
	}
	if current != r.Number-1 {
		return ErrConflict
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO revisions (number, app, actor, created, incident_id, note) VALUES ($1, $2, $3, $4, $5, $6)`,
		r.Number, r.App, []byte(r.Actor), r.Time.UnixMicro(), r.Incident, note)
	return err
}

const (
	addRules    = `INSERT INTO rules (id) VALUES %s ON CONFLICT DO NOTHING`
	addMatchers = `INSERT INTO matchers (id, rule_id, kind, examples, source) VALUES %s
		ON CONFLICT DO NOTHING`
	addChanges = `INSERT INTO changes
		(revision, position, rule_id, method, sentence, origin, source, stage, weight, born, since, share, hold, reason, gate) VALUES %s`
	addChangeMatchers = `INSERT INTO change_matchers (revision, position, ordinal, matcher_id) VALUES %s`
	upsertPlacements  = `INSERT INTO placements
		(app, rule_id, stage, weight, born, since, share, hold, first_revision, first_position, last_revision, last_position) VALUES %s
		ON CONFLICT (app, rule_id) DO UPDATE SET
			stage = excluded.stage, weight = excluded.weight,
			born = excluded.born, since = excluded.since, share = excluded.share, hold = excluded.hold,
			last_revision = excluded.last_revision, last_position = excluded.last_position`
)

func insertChanges(ctx context.Context, tx *sql.Tx, r rule.Revision) error {
	var rules, matchers, changes, changeMatchers, placements [][]any
	last := make(map[string]int, len(r.Changes))
	for position, c := range r.Changes {
		if !validID(c.ID) {
			return errors.New("a rule has no valid id")
		}
		last[c.ID] = position
		changes = append(changes, []any{
			r.Number, position, c.ID, []byte(c.Method), []byte(c.Sentence), string(c.Origin), c.Source,
			string(c.Stage), c.Weight, c.Born.UnixMicro(), c.Since.UnixMicro(), c.Share, string(c.Hold), []byte(c.Reason), []byte(c.Gate),
		})
		for ordinal, m := range c.Matchers {
			if !validID(m.ID) {
				return errors.New("a matcher has no valid id")
			}
			matchers = append(matchers, []any{m.ID, c.ID, string(m.Kind), m.Examples, []byte(m.Source)})
			changeMatchers = append(changeMatchers, []any{r.Number, position, ordinal, m.ID})
		}
	}
	// PostgreSQL lets a statement update a row only once, so each rule gets one row.
	for first, c := range r.Changes {
		position, pending := last[c.ID]
		if !pending {
			continue
		}
		delete(last, c.ID)
		c = r.Changes[position]
		rules = append(rules, []any{c.ID})
		placements = append(placements, []any{
			r.App, c.ID, string(c.Stage), c.Weight, c.Born.UnixMicro(), c.Since.UnixMicro(), c.Share, string(c.Hold), r.Number, first, r.Number, position,
		})
	}
	for _, table := range []struct {
		query string
		rows  [][]any
	}{
		{addRules, rules},
		{addMatchers, matchers},
		{addChanges, changes},
		{addChangeMatchers, changeMatchers},
		{upsertPlacements, placements},
	} {
		if err := insert(ctx, tx, table.query, table.rows); err != nil {
			return err
		}
	}
	return nil
}
