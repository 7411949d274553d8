package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/chat"
)

// Tag is something by which decisions can be listed.
type Tag string

// The tags, beside those of RuleTag.
const (
	Breached     Tag = "breach"
	Uninspected  Tag = "uninspected"
	MarkedAttack Tag = "attack"
	MarkedBenign Tag = "benign"
)

// RuleTag is the tag of the decisions in which a rule matched.
func RuleTag(id string) Tag { return Tag("rule:" + id) }

// maxRuleTags bounds the rows that one decision adds.
const maxRuleTags = 16

// Tags returns the record's tags, but for its mark's.
func (r Record) Tags() []Tag {
	var tags []Tag
	for _, id := range r.Rules[:min(len(r.Rules), maxRuleTags)] {
		tags = append(tags, RuleTag(id))
	}
	if r.Breached() {
		tags = append(tags, Breached)
	}
	if len(r.Uninspected) > 0 {
		tags = append(tags, Uninspected)
	}
	return tags
}

func (m Mark) tag() Tag {
	if m.Benign {
		return MarkedBenign
	}
	return MarkedAttack
}

// Place is where a decision stands in a list: by its time in microseconds, then its id.
type Place struct {
	Micro int64
	ID    string
}

// Compare orders places, oldest first.
func (p Place) Compare(q Place) int {
	return cmp.Or(cmp.Compare(p.Micro, q.Micro), cmp.Compare(p.ID, q.ID))
}

// Quoted is a record with its excerpt, if one is kept.
type Quoted struct {
	Record
	Excerpt *Excerpt
	Place   Place
}

// DecisionQuery picks decisions. Every query is a few ranges of an index, so it can have a
// Tag or a Caller, and not both.
type DecisionQuery struct {
	// Actions is empty for all of them.
	Actions []chat.Action
	Tag     Tag
	// Caller is a keyed hash.
	Caller string
	// Before is zero for the newest.
	Before Place
	Limit  int
}

// Decisions returns an application's decisions that have not expired by now, newest first.
func (s *Store) Decisions(ctx context.Context, app string, now time.Time, q DecisionQuery) ([]Quoted, error) {
	if !validID(app + string(q.Tag) + q.Caller + q.Before.ID) {
		return nil, nil
	}
	args := []any{app, cmp.Or(q.Before.Micro, math.MaxInt64), q.Before.ID, q.Limit, now.UnixMicro()}
	source := `decisions WHERE`
	if q.Tag != "" {
		source, args = `decision_tags WHERE tag = $6 AND`, append(args, string(q.Tag))
	} else if q.Caller != "" {
		source, args = `decisions WHERE caller <> '' AND caller = $6 AND`, append(args, q.Caller)
	}
	if len(q.Actions) == 0 {
		q.Actions = []chat.Action{chat.Allow, chat.Constrain, chat.Refuse}
	}
	var ranges []string
	for _, action := range q.Actions {
		args = append(args, string(action))
		ranges = append(ranges, fmt.Sprintf(`SELECT * FROM (SELECT created, id FROM %s app = $1 AND action = $%[2]d
			AND (created, id) < ($2, $3) ORDER BY created DESC, id DESC LIMIT $4) range%[2]d`, source, len(args)))
	}
	newest := `(` + strings.Join(ranges, ` UNION ALL `) + ` ORDER BY created DESC, id DESC LIMIT $4) picked`
	return s.quoted(ctx, newest+` CROSS JOIN decisions d`, `WHERE d.id = picked.id AND d.expires > $5 ORDER BY picked.created DESC, picked.id DESC`, args...)
}

// quoted reads the decisions d.
func (s *Store) quoted(ctx context.Context, from, rest string, args ...any) ([]Quoted, error) {
	var found []Quoted
	query := `SELECT d.created, d.id, d.body, d.mark, x.body FROM ` + from + ` LEFT JOIN excerpts x ON x.id = d.id ` + rest
	err := eachRow(ctx, s.db, query, args, func(rows *sql.Rows) error {
		var q Quoted
		var body, mark, excerpt []byte
		err := rows.Scan(&q.Place.Micro, &q.Place.ID, &body, &mark, &excerpt)
		if err == nil {
			q.Record, err = decodeRecord(body)
		}
		if err == nil && mark != nil {
			err = json.Unmarshal(mark, &q.Mark)
		}
		if err == nil && excerpt != nil {
			err = json.Unmarshal(excerpt, &q.Excerpt)
		}
		q.ID = q.Place.ID
		found = append(found, q)
		return err
	})
	return found, wrap("read decisions", err)
}
