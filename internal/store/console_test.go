package store

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rule"
)

func aLinkIsTakenOnce(t *testing.T, s *Store) {
	now, hash := time.Now(), []byte{0, 1}
	noError(t, s.AddPass(t.Context(), Pass{Hash: hash, Kind: Link, Actor: "ada", Role: "view", Expires: now.Add(time.Minute)}))
	_, err := s.Pass(t.Context(), Session, hash, now)
	isError(t, "a link as a session", err, ErrNotFound)
	var taken atomic.Int64
	together(8, func(int) {
		if _, err := s.TakePass(t.Context(), Link, hash, now); err == nil {
			taken.Add(1)
		}
	})
	equal(t, "takers", taken.Load(), 1)
}

func decisionsAreListed(t *testing.T, s *Store) {
	ctx, now := t.Context(), time.Now()
	var records []Record
	for i, action := range []chat.Action{chat.Refuse, chat.Allow, chat.Constrain, chat.Refuse} {
		records = append(records, Record{
			Decision: chat.Decision{ID: fmt.Sprint("d-", i), Action: action, Rules: []string{fmt.Sprint("r-", i%2)}},
			App:      "app", Caller: fmt.Sprint("c-", i/2), Time: now.Add(time.Duration(i/2) * time.Second), Expires: now.Add(time.Hour),
			Quote: func() Excerpt { return Excerpt{Opening: "a\x00b"} },
		})
	}
	noError(t, s.AddDecisions(ctx, records))
	noError(t, s.MarkDecision(ctx, "d-0", Mark{Actor: "ada"}))
	noError(t, s.MarkDecision(ctx, "d-0", Mark{Benign: true, Actor: "ada"}))
	noError(t, s.AddDecisions(ctx, records[:1]))
	for want, q := range map[string]DecisionQuery{
		"3 2 1": {}, "2 1 0": {Before: Place{records[3].Time.UnixMicro(), "d-3"}}, "3 0": {Actions: []chat.Action{chat.Refuse}},
		"3 1": {Tag: RuleTag("r-1")}, "1 0": {Caller: "c-0"}, "0": {Tag: MarkedBenign}, "": {Tag: MarkedAttack},
	} {
		q.Limit = 3
		var got []string
		for _, d := range must(s.Decisions(ctx, "app", now, q)) {
			got = append(got, d.ID[2:])
		}
		equal(t, fmt.Sprint(q), strings.Join(got, " "), want)
	}
	first := must(s.QuotedDecision(ctx, "d-0"))
	equal(t, "excerpt and mark", first.Excerpt.Opening+first.Mark.Actor, "a\x00bada")
	must(s.Erase(ctx, "c-0"))
	equal(t, "rows after an erasure", [2]int{rowsIn(t, s, "excerpts"), rowsIn(t, s, "decision_tags")}, [2]int{2, 2})
	noError(t, s.Prune(ctx, now, Retention{Decisions: time.Hour, MaxDecisions: 10, MaxExcerpts: 1}))
	equal(t, "rows after pruning", [2]int{rowsIn(t, s, "excerpts"), rowsIn(t, s, "decisions")}, [2]int{1, 2})
}

func aRevisionIsPaged(t *testing.T, s *Store) {
	ctx := t.Context()
	noError(t, commitOnHead(ctx, s, update(change("a", rule.Watch, "old"))))
	second := update(change("b", rule.Watch, "one"), change("a", rule.Active, "new"), change("c", rule.Watch, "two"))
	second.Samples = []rule.Sample{{ID: "s-1", Text: "normal"}}
	noError(t, commitOnHead(ctx, s, second))
	app := second.Revision.App
	summary := must(s.Summaries(ctx, app, second.Revision.Actor, 3, 1))[0]
	equal(t, "summary", fmt.Sprint(summary.Changes, summary.Rule, summary.Added), "3b1")
	page := must(s.Transitions(ctx, app, 2, 1, 2))
	equal(t, "before and after", page[0].Before.Matchers[0].Source+page[0].Matchers[0].Source, "oldnew")
	equal(t, "a new rule", page[1].ID == "c" && page[1].Before == nil, true)
	equal(t, "samples", must(s.SampleChanges(ctx, app, 2, 5))[0].Text, "normal")
}

func totalsAreKeptByTheMinute(t *testing.T, s *Store) {
	hour := time.Now().Truncate(time.Hour)
	for _, seconds := range []time.Duration{1, 2, 61} {
		noError(t, s.AddCounts(t.Context(), "app", hour.Add(seconds*time.Second), map[Counter]int64{{Name: "n"}: 1, {Name: "n", Rule: "r"}: 1}))
	}
	for byMinute, want := range map[bool]map[time.Duration]int64{true: {0: 2, time.Minute: 1}, false: {0: 3}} {
		got := map[time.Duration]int64{}
		noError(t, s.EachTotal(t.Context(), "app", hour, byMinute, func(start time.Time, _ string, total int64) { got[start.Sub(hour)] += total }))
		equal(t, "totals", got, want)
	}
	equal(t, "counted", must(s.HasCounted(t.Context(), "app", "n")), true)
}

// theMigrationFindsActions runs the migration's own statements on rows that have the default.
func theMigrationFindsActions(t *testing.T, s *Store) {
	for _, action := range []chat.Action{chat.Allow, chat.Constrain, chat.Refuse} {
		body := fmt.Appendf(nil, `{"decision":"d-0123456789abcdef","action":%q}`, action)
		must(s.db.Exec(`INSERT INTO decisions (id, app, created, expires, body) VALUES ($1, 'app', 1, 1, $2)`, string(action), body))
	}
	for line := range strings.Lines(string(must(migrations.ReadFile("migrations/00004_console.sql")))) {
		if strings.HasPrefix(line, "UPDATE") {
			must(s.db.Exec(line))
		}
	}
	equal(t, "rows with their action", rowsIn(t, s, "decisions WHERE id = action"), 3)
}
