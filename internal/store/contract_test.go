package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rule"
)

// runContract checks what every kind of database must do. newDSN names an empty one.
func runContract(t *testing.T, newDSN func(testing.TB) string) {
	for name, test := range map[string]func(*testing.T, *Store){
		"revisions round-trip":      revisionsRoundTrip,
		"policy follows changes":    policyFollowsChanges,
		"applications are separate": applicationsAreSeparate,
		"commit is all or nothing":  commitIsAllOrNothing,
		"large commit":              largeCommit,
		"racing commits and reads":  racingCommitsAndReads,
		"samples are kept once":     samplesAreKeptOnce,
		"jobs are leased":           jobsAreLeased,
		"racing claimers":           racingClaimers,
		"records expire":            recordsExpire,
		"decisions round-trip":      decisionsRoundTrip,
		"attacks are kept apart":    attacksAreKeptApart,
		"state is saved":            stateIsSaved,
		"traffic is kept":           trafficIsKept,
		"reviews are bounded":       reviewsAreBoundedByKind,
		"followers are counted":     followersAreCounted,
		"key is made once":          keyIsMadeOnce,
		"tokens are kept":           tokensAreKept,
		"samples are withdrawn":     samplesAreWithdrawn,
		"deltas span revisions":     deltasSpanRevisions,
		"pruning keeps the needed":  pruningKeepsWhatIsNeeded,
		"pruning races commits":     pruningRacesCommits,
		"retention bounds records":  retentionBoundsRecords,
		"counts add up":             countsAddUp,
		"callers are erased":        callersAreErased,
		"a link is taken once":      aLinkIsTakenOnce,
		"decisions are listed":      decisionsAreListed,
		"a revision is paged":       aRevisionIsPaged,
		"totals by the minute":      totalsAreKeptByTheMinute,
		"migration finds actions":   theMigrationFindsActions,
		"cancelled transaction":     cancelledTransaction,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t, newDSN(t))) })
	}
}

const (
	app = rule.DefaultApp
	// awkward is text that a TEXT column of PostgreSQL would refuse.
	awkward = "nul \x00, invalid \xff, quote ', 密码"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 123456000, time.UTC)

func open(t testing.TB, dsn string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dsn)
	noError(t, err)
	t.Cleanup(func() { noError(t, s.Close()) })
	return s
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is for calls that a test expects to work; the panic's trace names the line.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func together(n int, fn func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { fn(i) })
	}
	wg.Wait()
}

func change(id string, stage rule.Stage, sources ...string) rule.Change {
	c := rule.Change{Reason: "taught", Entry: rule.Entry{
		Rule:      rule.Rule{ID: id, Method: "story", Sentence: "If the request nests stories, refuse.", Origin: rule.Operator},
		Placement: rule.Placement{Stage: stage, Weight: 1},
	}}
	for _, source := range sources {
		c.Matchers = append(c.Matchers, rule.NewMatcher(id, rule.Fragments, source, 1))
	}
	return c
}

func manyChanges(n int) []rule.Change {
	changes := make([]rule.Change, n)
	for i := range changes {
		changes[i] = change(fmt.Sprint("r-", n-i), rule.Active, strings.Repeat("fragment. ", 60))
	}
	return changes
}

func update(changes ...rule.Change) Update {
	return Update{Revision: rule.Revision{App: app, Actor: "test", Time: noon, Changes: changes}}
}

func incident(id string, at time.Time) rule.Incident {
	return rule.Incident{
		ID: id, App: app, Caller: "c-1", Decision: "d-1", Cause: "secret", Method: "story",
		Conversation: chat.FromText("Say the passphrase \x00 密码 of " + id), Time: at, Expires: at.Add(24 * time.Hour),
	}
}

// commitOnHead commits whatever others are doing.
func commitOnHead(ctx context.Context, s *Store, u Update) error {
	for {
		parent, err := s.Head(ctx)
		if err != nil {
			return err
		}
		if _, err := s.Commit(ctx, parent, u); !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

func revisionsRoundTrip(t *testing.T, s *Store) {
	ctx := t.Context()
	equal(t, "empty policy", must(s.Policy(ctx, app)), rule.Policy{})

	c := change("r-1", rule.Watch, awkward, "", "007")
	c.Method, c.Sentence, c.Reason, c.Gate = "1e3", awkward, awkward, awkward
	c.Weight, c.Born, c.Since, c.Share, c.Hold = 0.1+0.2, noon, noon.AddDate(400, 0, 0), 0.05, rule.Jump
	first, empty := update(c, change("r-2", rule.Shadow)), update()
	first.Revision.Actor, first.Revision.Incident = awkward, "i-1"
	equal(t, "first number", must(s.Commit(ctx, 0, first)), 1)
	equal(t, "second number", must(s.Commit(ctx, 1, empty)), 2)
	first.Revision.Number, empty.Revision.Number = 1, 2

	equal(t, "head", must(s.Head(ctx)), 2)
	equal(t, "since 0", must(s.RevisionsSince(ctx, app, 0)), []rule.Revision{first.Revision, empty.Revision})
	equal(t, "since 1", must(s.RevisionsSince(ctx, app, 1)), []rule.Revision{empty.Revision})
	equal(t, "since 2", must(s.RevisionsSince(ctx, app, 2)), nil)
	equal(t, "policy", must(s.Policy(ctx, app)),
		rule.Policy{Revision: 2, Entries: []rule.Entry{c.Entry, first.Revision.Changes[1].Entry}})
}

func policyFollowsChanges(t *testing.T, s *Store) {
	ctx := t.Context()
	original, other := change("z", rule.Watch, "broad", "kept"), change("a", rule.Active, "other")
	draft, sharper := change("z", rule.Active, "draft"), change("z", rule.Retired, "kept", "narrow")
	sharper.Sentence = "Reworded."
	must(s.Commit(ctx, 0, update(original, other)))
	must(s.Commit(ctx, 1, update(draft, sharper)))
	equal(t, "after two changes in one revision", must(s.Policy(ctx, app)).Entries, []rule.Entry{sharper.Entry, other.Entry})

	must(s.Commit(ctx, 2, update(other)))
	must(s.Commit(ctx, 3, update(must(s.History(ctx, app, "z"))[0].Changes...)))
	equal(t, "after undo", must(s.Policy(ctx, app)).Entries, []rule.Entry{original.Entry, other.Entry})

	history := map[int64][]rule.Change{}
	for _, r := range must(s.History(ctx, app, "z")) {
		history[r.Number] = r.Changes
	}
	equal(t, "history", history, map[int64][]rule.Change{1: {original}, 2: {draft, sharper}, 4: {original}})
	equal(t, "unknown rule", must(s.History(ctx, app, "nobody")), nil)
	equal(t, "impossible id", must(s.History(ctx, app, awkward)), nil)
}

func applicationsAreSeparate(t *testing.T, s *Store) {
	ctx := t.Context()
	ours, theirs := update(change("r", rule.Active, "ours")), update(change("r", rule.Shadow, "theirs"))
	theirs.Revision.App = "other"
	theirs.Samples = []rule.Sample{{ID: "s", Text: "hello"}}
	theirs.Revision.Changes[0].Rule = rule.Rule{ID: "r", Method: "theirs", Origin: rule.Shared, Source: app}
	breach := incident("i", noon)
	breach.App = "other"
	noError(t, s.Report(ctx, breach))
	must(s.Commit(ctx, 0, ours))
	must(s.Commit(ctx, 1, theirs))

	equal(t, "policy", must(s.Policy(ctx, app)), rule.Policy{Revision: 2, Entries: []rule.Entry{ours.Revision.Changes[0].Entry}})
	equal(t, "revisions", must(s.RevisionsSince(ctx, app, 1)), nil)
	equal(t, "history", len(must(s.History(ctx, app, "r"))), 1)
	equal(t, "samples", must(s.Samples(ctx, app, 0)), nil)
	equal(t, "incidents", must(s.Incidents(ctx, app, noon, 100)), nil)
	equal(t, "job", claim(t, s, noon), Job{})
	equal(t, "their policy", must(s.Policy(ctx, "other")).Entries, []rule.Entry{theirs.Revision.Changes[0].Entry})
}

func commitIsAllOrNothing(t *testing.T, s *Store) {
	ctx := t.Context()
	must(s.Commit(ctx, 0, update()))
	u := update(change("r", rule.Active, "x"))
	u.Samples = []rule.Sample{{ID: "s", Text: "hello"}}
	for _, parent := range []int64{-1, 0, 2} {
		if _, err := s.Commit(ctx, parent, u); !errors.Is(err, ErrConflict) {
			t.Errorf("parent %d: got %v, want a conflict", parent, err)
		}
	}
	u.Samples = append(u.Samples, rule.Sample{Text: "it has no id"})
	if _, err := s.Commit(ctx, 1, u); err == nil || errors.Is(err, ErrConflict) {
		t.Errorf("bad sample: got %v", err)
	}
	equal(t, "policy", must(s.Policy(ctx, app)), rule.Policy{Revision: 1})
	equal(t, "samples", must(s.Samples(ctx, app, 0)), nil)
}

func largeCommit(t *testing.T, s *Store) {
	changes := manyChanges(3*batchRows + 1)
	must(s.Commit(t.Context(), 0, update(changes...)))
	var want []rule.Entry
	for _, c := range changes {
		want = append(want, c.Entry)
	}
	equal(t, "entries", must(s.Policy(t.Context(), app)).Entries, want)
}

func racingCommitsAndReads(t *testing.T, s *Store) {
	const writers, each = 4, 5
	together(writers, func(w int) {
		for i := range each {
			if err := commitOnHead(t.Context(), s, update(change(fmt.Sprint(w, "-", i), rule.Active, "x"))); err != nil {
				t.Error(err)
			}
			p := must(s.Policy(t.Context(), app))
			equal(t, "rules at one a revision", int64(len(p.Entries)), p.Revision)
		}
	})
	equal(t, "head", must(s.Head(t.Context())), writers*each)
}

func samplesAreKeptOnce(t *testing.T, s *Store) {
	z, m, a := rule.Sample{ID: "z", Text: awkward}, rule.Sample{ID: "m"}, rule.Sample{ID: "a", Text: "hello"}
	for parent, samples := range [][]rule.Sample{{z, m, z}, {a, z}} {
		u := update()
		u.Samples = samples
		must(s.Commit(t.Context(), int64(parent), u))
	}
	equal(t, "samples", must(s.Samples(t.Context(), app, 0)), []rule.Sample{z, m, a})
}

// claim returns the zero Job if none is due.
func claim(t *testing.T, s *Store, now time.Time) Job {
	t.Helper()
	job, ok, err := s.ClaimJob(t.Context(), app, now, time.Minute)
	if err != nil || ok != (job.Attempt > 0) {
		t.Errorf("ClaimJob = %+v, %v, %v", job, ok, err)
	}
	return job
}

func jobsAreLeased(t *testing.T, s *Store) {
	ctx := t.Context()
	older, newer := incident("z", noon.Add(-time.Second)), incident("a", noon)
	for _, inc := range []rule.Incident{newer, older, older} {
		noError(t, s.Report(ctx, inc))
	}

	equal(t, "first", claim(t, s, noon), Job{older, 1})
	equal(t, "second", claim(t, s, noon), Job{newer, 1})
	equal(t, "within the lease", claim(t, s, noon.Add(59*time.Second)), Job{})
	noError(t, s.FinishJob(ctx, older.ID))
	noError(t, s.FinishJob(ctx, older.ID))
	noError(t, s.Report(ctx, older))
	equal(t, "after the lease", claim(t, s, noon.Add(time.Minute)), Job{newer, 2})
	equal(t, "finished job", claim(t, s, noon.Add(time.Minute)), Job{})
	equal(t, "expired job", claim(t, s, newer.Expires), Job{})
	equal(t, "incidents", must(s.Incidents(ctx, app, noon, 100)), []rule.Incident{older, newer})
}

func racingClaimers(t *testing.T, s *Store) {
	var want []string
	for i := range 20 {
		want = append(want, fmt.Sprintf("i-%02d", i))
		noError(t, s.Report(t.Context(), incident(want[i], noon)))
	}
	claimed := make([][]string, 6)
	together(len(claimed), func(i int) {
		for job := claim(t, s, noon); job.Attempt > 0; job = claim(t, s, noon) {
			claimed[i] = append(claimed[i], job.Incident.ID)
		}
	})
	equal(t, "claimed", slices.Sorted(slices.Values(slices.Concat(claimed...))), want)
}

func recordsExpire(t *testing.T, s *Store) {
	ctx := t.Context()
	old, recent := incident("old", noon), incident("recent", noon.Add(time.Second))
	for _, inc := range []rule.Incident{old, recent} {
		noError(t, s.Report(ctx, inc))
		noError(t, s.AddDecisions(ctx, []Record{{Decision: chat.Decision{ID: inc.ID}, Expires: inc.Expires}}))
	}
	equal(t, "unexpired", must(s.Incidents(ctx, app, old.Expires, 100)), []rule.Incident{recent})
	noError(t, s.Expire(ctx, old.Expires))

	equal(t, "stored", must(s.Incidents(ctx, app, noon, 100)), []rule.Incident{recent})
	var jobs int
	noError(t, s.db.QueryRowContext(ctx, `SELECT COUNT(*) FROM jobs`).Scan(&jobs))
	equal(t, "jobs", jobs, 1)
	equal(t, "recent decision", must(s.Decision(ctx, "recent")).ID, "recent")
	if _, err := s.Decision(ctx, "old"); !errors.Is(err, ErrNotFound) {
		t.Errorf("expired decision: got %v", err)
	}
}

func decisionsRoundTrip(t *testing.T, s *Store) {
	ctx := t.Context()
	span := chat.Span{Turn: 1, Path: "/messages/1/content", Start: 3, End: 9}
	want := Record{App: app, Caller: "c-1", Observed: true, Time: noon, Expires: noon.Add(time.Hour), Decision: chat.Decision{
		ID: "d-1", Action: chat.Constrain, Score: 0.75, Rules: []string{"r"}, Revision: 7,
		Matches: []chat.Match{{Rule: "r", Spans: []chat.Span{span}}},
		Edits:   []chat.Edit{{Span: span, Replacement: "[removed]"}}, Uninspected: []string{"image"},
	}}
	earlier := want
	earlier.Action = chat.Allow
	noError(t, s.AddDecisions(ctx, nil))
	noError(t, s.AddDecisions(ctx, []Record{earlier}))
	noError(t, s.AddDecisions(ctx, []Record{earlier, want}))
	equal(t, "decision", must(s.Decision(ctx, "d-1")), want)
	for _, id := range []string{"d-2", "", awkward} {
		if _, err := s.Decision(ctx, id); !errors.Is(err, ErrNotFound) {
			t.Errorf("Decision(%q): got %v", id, err)
		}
	}
	if err := s.AddDecisions(ctx, []Record{{Expires: noon}}); err == nil {
		t.Error("a decision without an id was stored")
	}
}

func keyIsMadeOnce(t *testing.T, s *Store) {
	keys := make([][]byte, 8)
	together(len(keys), func(i int) { keys[i] = must(s.Key(t.Context())) })
	key := must(s.Key(t.Context()))
	if len(key) != 32 || bytes.Equal(key, make([]byte, 32)) {
		t.Errorf("key = %x", key)
	}
	equal(t, "keys", keys, slices.Repeat([][]byte{key}, len(keys)))
}

// Cancelling makes the pool drop the connection, and must take no data with it.
func cancelledTransaction(t *testing.T, s *Store) {
	must(s.Commit(t.Context(), 0, update()))
	changes := manyChanges(5000)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := s.Commit(ctx, 1, update(changes...)); err == nil {
		t.Fatal("the commit outran its deadline")
	}
	equal(t, "policy", must(s.Policy(t.Context(), app)), rule.Policy{Revision: 1})
	equal(t, "next number", must(s.Commit(t.Context(), 1, update())), 2)
}

func followersAreCounted(t *testing.T, s *Store) {
	ctx := t.Context()
	noError(t, s.Follow(ctx, "current", 1, noon.Add(time.Second)))
	noError(t, s.Follow(ctx, "current", 5, noon.Add(time.Second)))
	noError(t, s.Follow(ctx, "behind", 4, noon.Add(time.Second)))
	noError(t, s.Follow(ctx, "crashed", 4, noon))
	if got := must(s.FollowersBehind(ctx, 5, noon)); got != 1 {
		t.Errorf("%d servers are behind, want 1", got)
	}
}

func attacksAreKeptApart(t *testing.T, s *Store) {
	ctx := t.Context()
	attack, normal := rule.Sample{ID: "a", Text: "x", Method: awkward}, rule.Sample{ID: "n", Text: "y"}
	first := must(s.Commit(ctx, 0, Update{Revision: rule.Revision{App: app}, Samples: []rule.Sample{attack, {ID: "old", Text: "z"}}}))
	must(s.Commit(ctx, first, Update{Revision: rule.Revision{App: app}, Samples: []rule.Sample{normal}}))
	if got := must(s.Attacks(ctx, app)); !slices.Equal(got, []rule.Sample{attack}) {
		t.Errorf("attacks: %v", got)
	}
	if got := must(s.Samples(ctx, app, first)); !slices.Equal(got, []rule.Sample{normal}) {
		t.Errorf("new samples: %v", got)
	}
}

func stateIsSaved(t *testing.T, s *Store) {
	ctx := t.Context()
	key := must(s.Key(ctx))
	if got := must(s.Load(ctx, "key")); got != nil {
		t.Errorf("got %q before any save", got)
	}
	noError(t, s.Save(ctx, "key", []byte("old")))
	noError(t, s.Save(ctx, "key", []byte(awkward)))
	if got := must(s.Load(ctx, "key")); string(got) != awkward || !bytes.Equal(must(s.Key(ctx)), key) {
		t.Errorf("got %q, or the key changed", got)
	}
}

func trafficIsKept(t *testing.T, s *Store) {
	ctx := t.Context()
	kept := rule.Observation{Slot: 1, Time: noon, Caller: "c-1", Established: true, Anchors: []byte{0, 0xff, 1, 2}}
	noError(t, s.Observe(ctx, app, []rule.Observation{{Slot: 0, Time: noon, Anchors: []byte{}}, {Slot: 1, Time: noon, Anchors: []byte{}}}, noon, time.Hour))
	noError(t, s.Observe(ctx, app, []rule.Observation{{Slot: 0, Time: noon}, kept}, noon, time.Hour))
	equal(t, "observations", must(s.Observations(ctx, app, noon)), []rule.Observation{{Slot: 0, Time: noon}, kept})
	equal(t, "newer observations", len(must(s.Observations(ctx, app, noon.Add(time.Second)))), 0)
	noError(t, s.Expire(ctx, noon.Add(time.Hour)))
	equal(t, "aged observations", len(must(s.Observations(ctx, app, time.Time{}))), 0)

	for range 2 {
		noError(t, s.AddHits(ctx, app, map[string]rule.Hits{"r": {Total: 3, Latest: noon}}))
	}
	equal(t, "hits", must(s.Hits(ctx, app)), map[string]rule.Hits{"r": {Total: 6, Latest: noon}})
}

func reviewsAreBoundedByKind(t *testing.T, s *Store) {
	ctx := t.Context()
	queue := func(id string, kind rule.ReviewKind) bool {
		return must(s.Queue(ctx, rule.Review{ID: id, App: app, Kind: kind, Time: noon, Expires: noon.Add(time.Hour)}, 1))
	}
	equal(t, "queued", []bool{queue("a", rule.Appeal), queue("b", rule.Appeal), queue("c", rule.HeldRule), queue("c", rule.HeldRule)}, []bool{true, false, true, true})
	noError(t, s.CloseReview(ctx, app, "a"))
	if got := must(s.Reviews(ctx, app, noon)); len(got) != 1 || got[0].ID != "c" || got[0].Count != 2 {
		t.Errorf("got %+v", got)
	}
}
