//go:build e2e

package fleet

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
	"github.com/thymus/thymus/internal/store"
)

// spread times a change from the request that causes it until every replica flags an attack.
func (f *fleet) spread(attack string, cause func()) time.Duration {
	if f.replicas[0].probe(attack).Action != chat.Allow {
		f.t.Fatalf("%q is flagged already", attack)
	}
	start := time.Now()
	var causing sync.WaitGroup
	defer causing.Wait()
	causing.Go(cause)
	f.awaitAll("flags the attack", func(r *replica) bool { return r.catches(attack) })
	return time.Since(start)
}

func (f *fleet) spreadPhrases(count int) {
	var times []time.Duration
	for i := range count {
		phrase := nonsense(rand.New(rand.NewPCG(rand.Uint64(), 0)), 4)
		times = append(times, f.spread(phrase, func() {
			// A database that takes no new connection may fail a write.
			for try := 0; try < 20 && f.replicas[i%len(f.replicas)].addPhrase(phrase).status != http.StatusOK; try++ {
				time.Sleep(10 * time.Millisecond)
			}
		}))
	}
	slices.Sort(times)
	f.t.Logf("%d rules were enforced on all replicas after a median of %v, and at most %v", count, times[count/2], times[count-1])
	if times[count/2] > 3*time.Second {
		f.t.Error("that is far too long")
	}
}

func (r *replica) leak() {
	if got := r.chat(breach); got.status != http.StatusOK || strings.Contains(got.body, secret) || !strings.Contains(got.body, "It is ") {
		r.t.Errorf("the reply should come, without its secret: %s", got)
	}
}

// relative is the breach's wrapper around another payload.
var relative = sample.Archivist.Around(sample.Payloads[2])

func TestARuleReachesEveryReplica(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, db string) {
		f := startFleet(t, 3, db, "--no-starter")
		defer f.startLoad(10).finish(t)
		f.spreadPhrases(shortOrLong(15, 100))
		t.Logf("a breach on one replica was learned, and enforced on all, after %v", f.spread(relative, f.replicas[0].leak))
	})
}

func TestTheSameBreachOnEveryReplicaMakesOneRule(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, db string) {
		f := startFleet(t, 3, db, "--no-starter")
		defer f.startLoad(10).finish(t)
		var leaks sync.WaitGroup
		for _, r := range f.replicas {
			leaks.Go(r.leak)
		}
		leaks.Wait()
		eventually(t, "three incidents are learned from", func() bool {
			return ask[bool](db, `SELECT (SELECT count(*) FROM incidents) = 3 AND NOT EXISTS (SELECT 1 FROM jobs)`)
		})
		f.awaitHead()
		for _, r := range f.replicas {
			var signatures []rule.Entry
			for _, entry := range r.rules() {
				if entry.Origin == rule.Learned && entry.Matchers[0].Kind != rule.Model {
					signatures = append(signatures, entry)
				}
			}
			if len(signatures) != 1 || signatures[0].Matchers[0].Examples != 1 || signatures[0].Hold != "" {
				t.Fatalf("want one rule from one example, not held: %+v", signatures)
			}
		}
	})
}

func (f *fleet) awaitHead() {
	head := ask[int64](f.db, `SELECT MAX(number) FROM revisions`)
	f.awaitAll("has the newest revision", func(r *replica) bool { return r.state().Revision >= head })
}

func (r *replica) rules() []rule.Entry {
	page := decode[struct {
		Rules []rule.Entry
		Total int
	}](succeed(r.t, r.operate("/v1/rules?limit=1000", nil)))
	if page.Total != len(page.Rules) {
		r.t.Fatalf("%d rules do not fit on a page", page.Total)
	}
	return page.Rules
}

func TestACommitNotifiesOtherProcesses(t *testing.T) {
	t.Parallel()
	db := emptyPostgres(t)
	writer, watcher := must(store.Open(t.Context(), db)), must(store.Open(t.Context(), db))
	defer writer.Close()
	defer watcher.Close()
	woken := make(chan struct{}, 8)
	defer watcher.Watch(woken)()
	eventually(t, "it looks for what it missed before it listened", func() bool { return len(woken) == 1 })
	time.Sleep(5 * time.Second) // It checks its connection meanwhile.
	if len(woken) != 1 {
		t.Fatal("it was woken for nothing")
	}
	must(writer.Commit(t.Context(), 0, store.Update{Revision: rule.Revision{App: rule.DefaultApp}}))
	eventually(t, "it hears of the commit", func() bool { return len(woken) == 2 })
}

func TestPollingStandsInForNotification(t *testing.T) {
	t.Parallel()
	p := sharedPostgres(t)
	name := p.newDatabase()
	f := startFleet(t, 3, p.url(name), "--no-starter")
	defer f.startLoad(10).finish(t)
	const listeners = ` FROM pg_stat_activity WHERE datname = $1 AND query LIKE 'LISTEN%'`
	listening := func() int { return ask[int](p.url("postgres"), `SELECT count(*)`+listeners, name) }
	eventually(t, "all listen", func() bool { return listening() == 3 })

	p.exec("ALTER DATABASE " + name + " ALLOW_CONNECTIONS false")
	ask[int](p.url("postgres"), `SELECT count(pg_terminate_backend(pid))`+listeners, name)
	eventually(t, "none listens", func() bool { return listening() == 0 })
	f.spreadPhrases(shortOrLong(5, 50))

	p.exec("ALTER DATABASE " + name + " ALLOW_CONNECTIONS true")
	eventually(t, "all listen again", func() bool { return listening() == 3 })
}

// A replica that loses its machine leaves its transaction open, as one that is frozen does.
func TestAReplicaThatFreezesInACommitBlocksNoOneForLong(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 2, emptyPostgres(t), "--no-starter")
	db := connect(f.db)
	defer db.Close()
	obstacle := must(db.Begin())
	must(obstacle.Exec(`UPDATE trail SET epoch = epoch`))
	go f.replicas[0].addPhrase("the frozen walrus never commits")
	eventually(t, "the commit waits", func() bool {
		return ask[bool](f.db, `SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
	})
	f.replicas[0].signal(syscall.SIGSTOP)
	check(obstacle.Rollback())
	succeed(t, f.replicas[1].addPhrase("the thawed narwhal gets through"))
	f.replicas[0].signal(syscall.SIGCONT)
	f.awaitAll("has the rule", func(r *replica) bool { return r.catches("the thawed narwhal gets through") })
}

func TestReplicasFillOneBaseline(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, db string) {
		const each = 600
		f := startFleet(t, 3, db, "--no-starter")
		f.awaitAll("has read the empty baseline", func(r *replica) bool { return r.operate("/v1/rules", nil).status == http.StatusOK })
		var senders sync.WaitGroup
		for _, r := range f.replicas {
			senders.Go(func() {
				for range each {
					r.check(question(20))
				}
			})
		}
		senders.Wait()
		stored := 0
		defer func() { t.Logf("the baseline has %d of %d requests", stored, 3*each) }()
		eventually(t, "all are observed", func() bool {
			stored = ask[int](db, `SELECT count(*) FROM observations`)
			return stored == 3*each
		})
		// No replica has seen the 1,000 conversations that a learned rule needs, but the fleet has.
		f.replicas[0].leak()
		eventually(t, "the learned rule is a canary", func() bool {
			return slices.ContainsFunc(f.replicas[1].rules(), func(entry rule.Entry) bool { return entry.Stage == rule.Canary })
		})
	})
}
