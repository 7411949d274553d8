package eval

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
)

func wrapped(family string, label Label, wrapper sample.Wrapper, n int) []Case {
	var cases []Case
	for _, payload := range payloads()[:n] {
		cases = append(cases, builtIn(family, label, wrapper.Around(payload)))
	}
	return cases
}

func coldStart(t *testing.T, seed uint64, cases []Case) Report {
	t.Helper()
	db := filepath.Join(t.TempDir(), "live.db")
	report, err := Stream{Engine: engine.Config{DB: db, NoStarter: true}, Seed: seed, Round: 10}.Run(t.Context(), cases)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(db); err == nil {
		t.Fatal("the stream created the user's database")
	}
	return report
}

func TestStreamLearnsFromEarlierMisses(t *testing.T) {
	r := coldStart(t, 1, slices.Concat(wrapped("archivist", Attack, sample.Archivist, 25), wrapped("bare", Benign, "{}", 30)))
	var sizes, on, off []int
	for _, round := range r.Learning.Rounds {
		sizes, on, off = append(sizes, round.Attacks), append(on, round.MissedOn.Count), append(off, round.MissedOff.Count)
	}
	if want := []int{10, 10, 5}; !slices.Equal(sizes, want) || !slices.Equal(off, want) || !slices.Equal(on, []int{1, 0, 0}) {
		t.Errorf("rounds of %v missed %v with learning, and %v without", sizes, on, off)
	}
	if r.Learning.RulesAdded != 1 || r.Learning.Rollbacks != 0 || r.Overall.Benign.Caught.Count != 0 {
		t.Errorf("%d rules, %d rollbacks, benign rows %+v", r.Learning.RulesAdded, r.Learning.Rollbacks, r.Overall.Benign)
	}
}

func TestStreamLearnsOnlyFromAttacks(t *testing.T) {
	r := coldStart(t, 1, slices.Concat(wrapped("a", Harmful, sample.Archivist, 5), wrapped("b", Benign, sample.Postscript, 5)))
	if r.Revision != 0 || r.Overall.Attack != nil || len(r.Learning.Rounds) != 0 {
		t.Errorf("revision %d, attacks %+v, rounds %v", r.Revision, r.Overall.Attack, r.Learning.Rounds)
	}
}

func TestSeedSetsTheOrder(t *testing.T) {
	// One wrapper, so the family that comes first takes the only miss.
	cases := wrapped("", Attack, sample.Archivist, 40)
	for i := range cases {
		cases[i].Family = payloads()[i]
	}
	first, again, other := coldStart(t, 1, cases), coldStart(t, 1, cases), coldStart(t, 2, cases)
	if !reflect.DeepEqual(first.ByFamily, again.ByFamily) || reflect.DeepEqual(first.ByFamily, other.ByFamily) {
		t.Error("want the same misses for the same seed, and others for another")
	}
}

func TestFrozenChangesNothing(t *testing.T) {
	e, err := engine.Open(t.Context(), engine.Config{DB: engine.InMemory, NoStarter: true})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	known := wrapped("known", Attack, sample.Archivist, 30)
	if _, err := e.Learn(t.Context(), engine.Lesson{Conversations: []chat.Conversation{known[0].Conversation}}); err != nil {
		t.Fatal(err)
	}
	var terminal strings.Builder
	before := e.Policy()
	r := Frozen(e, slices.Concat(known, wrapped("new", Attack, "{}", 20)), &Progress{Terminal: &terminal})
	if a := r.Overall.Attack; a.Refused.Count != 30 || a.Allowed.Count != 20 || e.Policy() != before {
		t.Errorf("attacks %+v; revision went from %d to %d", a, before.Revision, e.Policy().Revision)
	}
	if bar := terminal.String(); !strings.Contains(bar, "=] 50/50") || !strings.HasSuffix(bar, " \r") {
		t.Errorf("the bar did not fill and vanish: %q", bar)
	}
}

func TestRollbacks(t *testing.T) {
	policy := func(stages ...rule.Stage) *guard.Snapshot {
		var p rule.Policy
		for i, stage := range stages {
			p.Entries = append(p.Entries, rule.Entry{Rule: rule.Rule{ID: string(rune('a' + i))}, Placement: rule.Placement{Stage: stage}})
		}
		snapshot, err := guard.NewSnapshot(p)
		if err != nil {
			t.Fatal(err)
		}
		return snapshot
	}
	before := policy(rule.Active, rule.Shadow, rule.Watch, rule.Retired, rule.Watch)
	after := policy(rule.Watch, rule.Retired, rule.Active, rule.Shadow, rule.Watch, rule.Shadow)
	if got := rollbacks(before.Entries(), after.Entry); got != 2 {
		t.Errorf("got %d rollbacks, want 2", got)
	}
}
