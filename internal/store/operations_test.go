package store

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rule"
)

func isError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func rowsIn(t *testing.T, s *Store, table string) (n int) {
	t.Helper()
	noError(t, s.db.QueryRowContext(t.Context(), `SELECT COUNT(*) FROM `+table).Scan(&n))
	return n
}

func learned(id string, stage rule.Stage, sources ...string) rule.Change {
	c := change(id, stage, sources...)
	c.Origin = rule.Learned
	return c
}

func tokensAreKept(t *testing.T, s *Store) {
	ctx := t.Context()
	first, second := Token{"a", "view", []byte{0, 1}, noon}, Token{"b", "operate", []byte{0, 2}, noon}
	made := make([]int, 4)
	together(len(made), func(i int) {
		if must(s.AddFirstTokens(ctx, []Token{first})) {
			made[i] = 1
		}
	})
	equal(t, "first starts", made[0]+made[1]+made[2]+made[3], 1)
	noError(t, s.AddToken(ctx, second))
	isError(t, "same name", s.AddToken(ctx, Token{"b", "view", []byte{3}, noon}), ErrTaken)
	equal(t, "tokens", must(s.Tokens(ctx)), []Token{first, second})
	equal(t, "by hash", must(s.Token(ctx, second.Hash)), second)

	noError(t, errors.Join(s.DeleteToken(ctx, "a"), s.DeleteToken(ctx, "b")))
	_, err := s.Token(ctx, second.Hash)
	isError(t, "revoked", err, ErrNotFound)
	isError(t, "revoked twice", s.DeleteToken(ctx, "b"), ErrNotFound)
	isError(t, "impossible name", s.DeleteToken(ctx, awkward), ErrNotFound)
	equal(t, "first start after revoking all", must(s.AddFirstTokens(ctx, []Token{first})), false)
}

func samplesAreWithdrawn(t *testing.T, s *Store) {
	ctx := t.Context()
	a, b := rule.Sample{ID: "a", Text: awkward}, rule.Sample{ID: "b", Text: "hello"}
	add, withdraw := update(), update()
	add.Samples, withdraw.Withdrawn, withdraw.Note = []rule.Sample{a, b}, []string{"a", "unknown"}, "undid it"
	must(s.Commit(ctx, 0, add))
	must(s.Commit(ctx, 1, withdraw))
	equal(t, "in force", must(s.Samples(ctx, app, 0)), []rule.Sample{b})
	equal(t, "position", must(s.Position(ctx)), Position{Head: 2, Epoch: 1})
	equal(t, "added, now withdrawn", must(s.Delta(ctx, app, 0, 1)).Samples, []SampleDelta{{a, true, false}, {b, true, true}})
	equal(t, "net", must(s.Delta(ctx, app, 0, 2)).Samples, []SampleDelta{{b, true, true}})

	must(s.Commit(ctx, 2, add))
	equal(t, "added again", must(s.Samples(ctx, app, 2)), []rule.Sample{a})
	log := must(s.Log(ctx, app, math.MaxInt64, 2))
	equal(t, "log", []any{len(log), log[0].Added, log[1].Withdrawn, log[1].Note}, []any{2, []string{"a"}, []string{"a"}, "undid it"})
	equal(t, "next page", must(s.Log(ctx, app, 2, 2))[0].Added, []string{"a", "b"})
}

func deltasSpanRevisions(t *testing.T, s *Store) {
	ctx := t.Context()
	one, two, three, other := change("r", rule.Watch, "x"), change("r", rule.Active, "y", "z"), change("r", rule.Retired), change("o", rule.Active, "o")
	for parent, u := range []Update{update(one), update(three, two), update(other), update(three)} {
		must(s.Commit(ctx, int64(parent), u))
	}
	equal(t, "one revision", must(s.Delta(ctx, app, 1, 2)).Rules, []RuleDelta{{&one.Entry, two.Entry, three.Entry}})
	equal(t, "to the head", must(s.Delta(ctx, app, 2, math.MaxInt64)).Rules,
		[]RuleDelta{{nil, other.Entry, other.Entry}, {&two.Entry, three.Entry, three.Entry}})
	equal(t, "another application", must(s.Delta(ctx, "other", 0, 4)).Rules, nil)
}

var anHour = Retention{Incidents: time.Hour, Decisions: time.Hour, Audit: time.Hour, MaxIncidents: 3, MaxDecisions: 2}

func pruningKeepsWhatIsNeeded(t *testing.T, s *Store) {
	ctx := t.Context()
	first := update(learned("spent", rule.Watch, "gone"), learned("kept", rule.Watch, "replaced"), learned("pinned", rule.Retired, "stays"), change("written", rule.Retired))
	first.Samples = []rule.Sample{{ID: "in-force", Text: "a"}, {ID: "withdrawn", Text: "b"}}
	base := learned("kept", rule.Watch, "base")
	second, recent := update(learned("spent", rule.Retired), base), update(learned("kept", rule.Active, "new"))
	second.Withdrawn, recent.Revision.Time = []string{"withdrawn"}, noon.Add(time.Minute)
	for parent, u := range []Update{first, update(), second, recent} {
		must(s.Commit(ctx, int64(parent), u))
	}
	want := must(s.Policy(ctx, app))
	want.Entries = want.Entries[1:]

	noError(t, s.Prune(ctx, noon.Add(time.Hour), anHour))
	equal(t, "policy", must(s.Policy(ctx, app)), want)
	equal(t, "position", must(s.Position(ctx)), Position{Horizon: 3, Head: 4, Epoch: 2})
	equal(t, "state at the horizon", must(s.Delta(ctx, app, 3, 4)).Rules[0].Before, &base.Entry)
	_, err := s.Delta(ctx, app, 2, 4)
	isError(t, "below the horizon", err, ErrPruned)
	equal(t, "log", len(must(s.Log(ctx, app, math.MaxInt64, 10))), 1)
	for table, rows := range map[string]int{"rules": 3, "matchers": 3, "revisions": 3, "samples": 1, "sample_changes": 0} {
		equal(t, table, rowsIn(t, s, table), rows)
	}

	noError(t, s.Prune(ctx, noon.AddDate(1, 0, 0), anHour))
	equal(t, "policy a year on", must(s.Policy(ctx, app)), want)
	equal(t, "matchers a year on", rowsIn(t, s, "matchers"), 2)
	equal(t, "next number", must(s.Commit(ctx, 4, update(learned("spent", rule.Watch, "gone")))), 5)
}

func pruningRacesCommits(t *testing.T, s *Store) {
	together(2, func(worker int) {
		for i := range 20 {
			var err error
			if worker == 0 {
				err = s.Prune(t.Context(), noon.Add(time.Hour), anHour)
			} else {
				err = commitOnHead(t.Context(), s, update(change("r", rule.Active, fmt.Sprint(i%2))))
			}
			if err != nil {
				t.Error(err)
			}
		}
	})
	equal(t, "policy", must(s.Policy(t.Context(), app)).Entries, []rule.Entry{change("r", rule.Active, "1").Entry})
}

func retentionBoundsRecords(t *testing.T, s *Store) {
	ctx := t.Context()
	for i := range 5 {
		inc := incident(fmt.Sprint("i-", i), noon.Add(time.Duration(i/2)*time.Minute))
		noError(t, s.Report(ctx, inc))
		noError(t, s.AddDecisions(ctx, []Record{{Decision: chat.Decision{ID: inc.ID}, Time: inc.Time, Expires: inc.Expires}}))
	}
	left := func() []int { return []int{rowsIn(t, s, "incidents"), rowsIn(t, s, "jobs"), rowsIn(t, s, "decisions")} }
	noError(t, s.Prune(ctx, noon, anHour))
	equal(t, "the newest", left(), []int{3, 3, 2})
	noError(t, s.Prune(ctx, noon.Add(61*time.Minute), anHour))
	equal(t, "under a shorter retention", left(), []int{1, 1, 1})
	equal(t, "the one left", must(s.Incidents(ctx, app, noon, 9))[0].ID, "i-4")
	equal(t, "breaches", must(s.Counts(ctx, app, noon))[BreachCounter], 5)
	noError(t, s.Prune(ctx, noon.Add(2*time.Hour), anHour))
	equal(t, "old counts", rowsIn(t, s, "counts"), 0)
}

func countsAddUp(t *testing.T, s *Store) {
	ctx := t.Context()
	all, one := Counter{Name: "refuse"}, Counter{"refuse", "r"}
	together(4, func(i int) {
		if err := s.AddCounts(ctx, app, noon.Add(time.Duration(i)*25*time.Minute), map[Counter]int64{all: 1 << 40, one: 1}); err != nil {
			t.Error(err)
		}
	})
	equal(t, "from the first hour", must(s.Counts(ctx, app, noon.Add(59*time.Minute))), map[Counter]int64{all: 4 << 40, one: 4})
	equal(t, "from the second", must(s.Counts(ctx, app, noon.Add(time.Hour))), map[Counter]int64{all: 1 << 40, one: 1})
}

func callersAreErased(t *testing.T, s *Store) {
	ctx := t.Context()
	for _, caller := range []string{"c-1", "c-2"} {
		inc := incident("i-"+caller, noon)
		inc.Caller = caller
		noError(t, s.Report(ctx, inc))
		noError(t, s.AddDecisions(ctx, []Record{{Decision: chat.Decision{ID: caller}, Caller: caller, Expires: inc.Expires}}))
		must(s.Queue(ctx, rule.Review{ID: caller, App: app, Kind: rule.Appeal, Caller: caller, Time: noon, Expires: inc.Expires}, 9))
	}
	made := update(learned("own", rule.Watch, "private"), learned("shared", rule.Watch, "x"))
	shaped := update(learned("shared", rule.Watch, "y"), learned("own", rule.Canary, "private"), learned("theirs", rule.Watch, "z"))
	made.Revision.Incident, shaped.Revision.Incident = "i-c-1", "i-c-2"
	must(s.Commit(ctx, 0, made))
	must(s.Commit(ctx, 1, shaped))
	equal(t, "rules", must(s.RulesOnlyFrom(ctx, app, "c-1")), []string{"own"})

	erasure := update(learned("own", rule.Retired))
	erasure.Erases = "c-1"
	must(s.Commit(ctx, 2, erasure))
	equal(t, "announced", must(s.ErasedSince(ctx, 0)), []string{"c-1"})
	equal(t, "announced later", must(s.ErasedSince(ctx, must(s.Position(ctx)).Epoch)), nil)
	equal(t, "fragments in the trail", must(s.History(ctx, app, "own"))[0].Changes[0].Matchers, nil)
	equal(t, "matchers", rowsIn(t, s, "matchers"), 3)
	equal(t, "erased", must(s.Erase(ctx, "c-1")), Erased{Incidents: 1, Decisions: 1, Reviews: 1})
	equal(t, "the other's", must(s.Incidents(ctx, app, noon, 9))[0].Caller, "c-2")
	if _, err := s.Erase(ctx, ""); err == nil {
		t.Error("the records without a caller were erased")
	}
}
