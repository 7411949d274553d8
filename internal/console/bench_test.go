//go:build unix

package console_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
	"github.com/thymus/thymus/internal/store"
)

const (
	benchDecisions = 1_000_000
	benchRules     = 10_000
	// benchSingles of the rules have a revision each. The rest come in the first.
	benchSingles = 100
	benchRecent  = 20_000
)

var vocabulary = strings.Fields(sample.LongPayload)

func prose(random *rand.Rand, words int) string {
	picked := make([]string, words)
	for i := range picked {
		picked[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	return strings.Join(picked, " ")
}

// measure adds two figures that other work on the machine hardly moves: this process's CPU
// time, and the quickest run.
func measure(b *testing.B, request func()) {
	used := func() time.Duration {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before, quickest := used(), time.Hour
	for b.Loop() {
		start := time.Now()
		request()
		quickest = min(quickest, time.Since(start))
	}
	b.ReportMetric(1000*(used()-before).Seconds()/float64(b.N), "cpu-ms/op")
	b.ReportMetric(1000*quickest.Seconds(), "quickest-ms")
}

// fill gives a database its rules, a month of counts, a full review queue and one decision.
func fill(b *testing.B, dsn string, random *rand.Rand) {
	ctx, now, db := b.Context(), time.Now(), must(store.Open(b.Context(), dsn))
	defer db.Close()
	changes, hits := make([]rule.Change, benchRules), map[string]rule.Hits{}
	for i := range changes {
		id := fmt.Sprint("r-", i)
		changes[i].Rule = rule.Rule{ID: id, Method: fmt.Sprint("method-", i%50), Sentence: prose(random, 20), Origin: rule.Operator}
		changes[i].Placement = rule.Placement{Stage: rule.Active, Weight: 1, Born: now.Add(time.Duration(i-benchRules) * 4 * time.Minute)}
		changes[i].Matchers = []rule.Matcher{rule.NewMatcher(id, rule.Fragments, prose(random, 100), 2)}
		hits[id] = rule.Hits{Total: random.Int64N(1000), Latest: now}
	}
	for parent, size := int64(0), benchRules-benchSingles; len(changes) > 0; changes, size = changes[size:], 1 {
		parent = must(db.Commit(ctx, parent, store.Update{Revision: rule.Revision{App: rule.DefaultApp, Actor: "ada", Time: now, Changes: changes[:size]}}))
	}
	check(db.AddHits(ctx, rule.DefaultApp, hits))
	counts := map[store.Counter]int64{}
	for _, name := range strings.Fields("allow constrain refuse checks check-nanoseconds judged breaches agent-calls agent-tokens false-alarms") {
		counts[store.Counter{Name: name}] = 100
	}
	for i := range 20 {
		counts[store.Counter{Name: fmt.Sprint("latency-", i)}], counts[store.Counter{Name: "refuse", Rule: fmt.Sprint("r-", i)}] = 10, 10
	}
	for i := range 720 {
		check(db.AddCounts(ctx, rule.DefaultApp, now.Add(-time.Duration(i)*time.Hour), counts))
		check(db.AddCounts(ctx, rule.DefaultApp, now.Add(-time.Duration(i/2)*time.Minute), counts))
		review := rule.Review{ID: fmt.Sprint("q-", i), App: rule.DefaultApp, Kind: rule.Report, Conversation: chat.FromText(prose(random, 400)), Time: now, Expires: now.Add(time.Hour)}
		must(db.Queue(ctx, review, 1000))
	}
	match := chat.Match{Rule: "r-1", Method: "method-1", Stage: "active", Action: chat.Refuse, Reason: "its signature is in the newest user turn", Spans: []chat.Span{{End: 600}}}
	check(db.AddDecisions(ctx, []store.Record{{
		Decision: chat.Decision{ID: "d-0", Action: chat.Refuse, Rules: []string{"r-1"}, Matches: []chat.Match{match}},
		App:      rule.DefaultApp, Time: now, Expires: now.Add(time.Hour),
		Quote: func() store.Excerpt {
			return store.Excerpt{Opening: prose(random, 40), Quotes: []store.Quote{{Source: chat.User, Pieces: []store.Piece{{Text: prose(random, 300), Matched: true}}}}}
		},
	}}))
}

// multiply copies the one decision, half a second apart. Half of the copies are of one rule.
func multiply(b *testing.B, dsn string) {
	driver := "sqlite"
	if strings.Contains(dsn, "://") {
		driver = "pgx"
	}
	db := must(sql.Open(driver, dsn))
	defer db.Close()
	for _, query := range []string{
		fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < %[1]d)
			INSERT INTO decisions (id, app, action, caller, created, expires, body)
			SELECT 'd-' || (1000000000000000 + i), app, CASE WHEN i %% 10 = 0 THEN 'constrain' ELSE 'refuse' END,
				'c-0000000000000000000' || (i %% 7), created - (%[1]d - i) * 500000, expires, body FROM decisions CROSS JOIN n WHERE id = 'd-0'`, benchDecisions),
		`INSERT INTO decision_tags (id, tag, app, action, created)
			SELECT id, 'rule:r-' || (created / 500000 % 2), app, action, created FROM decisions WHERE id <> 'd-0'`,
		`INSERT INTO excerpts (id, created, body)
			SELECT d.id, d.created, (SELECT body FROM excerpts WHERE id = 'd-0') FROM decisions d WHERE d.id > 'd-1000000000980000'`,
	} {
		must(db.ExecContext(b.Context(), query))
	}
}

// BenchmarkPages uses SQLite, or the empty database that THYMUS_TEST_POSTGRES names.
func BenchmarkPages(b *testing.B) {
	dsn, random := cmp.Or(os.Getenv("THYMUS_TEST_POSTGRES"), filepath.Join(b.TempDir(), "db")), rand.New(rand.NewPCG(1, 1))
	fill(b, dsn, random)
	multiply(b, dsn)
	s := newSite(b, engine.Config{DB: dsn})
	for i := range benchRecent {
		s.send(fmt.Sprint("How tall does fern number ", i, " grow in a shaded corner behind the greenhouse?"))
	}
	must(s.Rules(b.Context())) // This stores the observations, as a running server has long since.
	visitor := s.as(engine.RoleOperate)
	deep := fmt.Sprint("from=", time.Now().Add(-5*24*time.Hour).UnixMicro())
	for _, path := range []string{
		"?period=1h", "?period=6h", "?period=30d", "decisions", "decisions?action=flagged", "decisions?" + deep, "decisions?q=absent",
		"decisions?by=rule&q=r-1&" + deep, "decisions?by=rule&q=r-1&action=allow", "decisions?by=caller&q=c-00000000000000000003", "decisions?by=breach",
		"decisions/d-1000000000999999", "reviews", "rules", "rules?order=hits&from=r-5", "rules?q=absent", "rules/r-5",
		"revisions", "revisions?from=20", "revisions/1?from=5000", "revisions/50", "revisions/50/rollback?undo=1", "revisions/1/rollback",
		"revisions/0/rollback", "playground?decision=d-0",
	} {
		b.Run(path, func(b *testing.B) {
			measure(b, func() { visitor.get(http.StatusOK, base+path) })
		})
	}
	b.Run("preview", func(b *testing.B) {
		measure(b, func() { visitor.post(http.StatusOK, base+"playground", "text", attack(0), "label", "attack") })
	})
}
