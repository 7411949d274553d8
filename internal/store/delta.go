package store

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"

	"github.com/thymus/thymus/internal/rule"
)

// ErrPruned means that a revision lies below the trail's horizon.
var ErrPruned = errors.New("pruned from the audit trail")

// Delta is what a row of revisions did.
type Delta struct {
	Position
	// Rules is in order of id.
	Rules   []RuleDelta
	Samples []SampleDelta
}

// RuleDelta is a rule before the revisions, after them, and at the head.
type RuleDelta struct {
	// Before is nil if the rule had not been stored.
	Before     *rule.Entry
	After, Now rule.Entry
}

// SampleDelta is a sample that the revisions added, or else withdrew.
type SampleDelta struct {
	rule.Sample
	Added bool
	// InForce says whether it is in force at the head.
	InForce bool
}

// Delta returns what the revisions above from and up to to did to an application. It
// fails with ErrPruned if from is below the horizon, and sets Position even then.
func (s *Store) Delta(ctx context.Context, app string, from, to int64) (Delta, error) {
	var d Delta
	err := s.read(ctx, func(tx *sql.Tx) (err error) {
		if d.Position, err = position(ctx, tx); err != nil {
			return err
		}
		if from < d.Horizon {
			return ErrPruned
		}
		if d.Rules, err = ruleDeltas(ctx, tx, app, from, to, d.Head); err != nil {
			return err
		}
		d.Samples, err = sampleDeltas(ctx, tx, app, from, to)
		return err
	})
	return d, wrap("compare revisions", err)
}

// latestChanges picks, for each rule that changed between $2 and $3, its last changes up to $4.
const latestChanges = `v.app = $1 AND (c.rule_id, c.revision) IN (
	SELECT x.rule_id, MAX(x.revision) FROM changes x JOIN revisions xv ON xv.number = x.revision
	WHERE xv.app = $1 AND x.rule_id IN (
		SELECT y.rule_id FROM changes y JOIN revisions yv ON yv.number = y.revision
		WHERE yv.app = $1 AND y.revision > $2 AND y.revision <= $3
	) AND x.revision <= $4 GROUP BY x.rule_id)`

func ruleDeltas(ctx context.Context, tx *sql.Tx, app string, from, to, head int64) ([]RuleDelta, error) {
	states := map[int64]map[string]*rule.Entry{}
	to = min(to, head)
	for _, revision := range []int64{from, to, head} {
		if states[revision] != nil {
			continue
		}
		byRevision, err := readChanges(ctx, tx, latestChanges, []any{app, from, to, revision})
		if err != nil {
			return nil, err
		}
		states[revision] = map[string]*rule.Entry{}
		for _, changes := range byRevision {
			for i := range changes {
				states[revision][changes[i].ID] = &changes[i].Entry
			}
		}
	}
	before, after, now := states[from], states[to], states[head]
	var deltas []RuleDelta
	for _, id := range slices.Sorted(maps.Keys(after)) {
		deltas = append(deltas, RuleDelta{before[id], *after[id], *now[id]})
	}
	return deltas, nil
}

func sampleDeltas(ctx context.Context, tx *sql.Tx, app string, from, to int64) ([]SampleDelta, error) {
	span := []any{app, from, to}
	// A sample's changes alternate, so each pair of them cancels out.
	net := map[string]bool{}
	err := eachSampleChange(ctx, tx, span, func(_ int64, id string, added bool) {
		if _, pending := net[id]; pending {
			delete(net, id)
		} else {
			net[id] = added
		}
	})
	if err != nil || len(net) == 0 {
		return nil, err
	}
	var deltas []SampleDelta
	const query = `SELECT id, method, body, withdrawn FROM samples
		WHERE app = $1 AND id IN (SELECT sample_id FROM sample_changes WHERE revision > $2 AND revision <= $3)
		ORDER BY revision, position`
	err = eachRow(ctx, tx, query, span, func(rows *sql.Rows) error {
		var sample rule.Sample
		var withdrawn int64
		err := rows.Scan(&sample.ID, &sample.Method, &sample.Text, &withdrawn)
		if added, changed := net[sample.ID]; changed {
			deltas = append(deltas, SampleDelta{sample, added, withdrawn == 0})
		}
		return err
	})
	return deltas, err
}
