//go:build e2e

package fleet

import (
	"cmp"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
)

// usage is what one replica costs: in a second, but for its connections.
type usage struct{ statements, transactions, rowsWritten, rowsRead, redisCommands, cpu, connections, mostConnections float64 }

// measure watches from another database, so that it counts nothing of its own.
func (f *fleet) measure(p *postgres, database string, v *valkey, period time.Duration) usage {
	db := connect(p.url("postgres"))
	defer db.Close()
	totals := func() (u usage) {
		check(db.QueryRow(`SELECT sum(calls), MAX(xact_commit + xact_rollback),
				sum(rows) FILTER (WHERE query !~ '^\s*SELECT'), sum(rows) FILTER (WHERE query ~ '^\s*SELECT')
			FROM pg_stat_statements JOIN pg_stat_database ON datid = dbid WHERE datname = $1`, database).
			Scan(&u.statements, &u.transactions, &u.rowsWritten, &u.rowsRead))
		u.redisCommands = numberAfter("total_commands_processed:", must(redis.String(v.do("INFO", "stats"))))
		for _, r := range f.replicas {
			u.cpu += r.cpuSeconds()
		}
		return u
	}
	before, start, size := totals(), time.Now(), float64(len(f.replicas))
	var sum, most, samples float64
	for ; time.Since(start) < period; time.Sleep(250 * time.Millisecond) {
		var open float64
		check(db.QueryRow(`SELECT count(*) FROM pg_stat_activity WHERE datname = $1 AND backend_type = 'client backend'`, database).Scan(&open))
		sum, most, samples = sum+open, max(most, open), samples+1
	}
	after := totals()
	rate := func(from, to float64) float64 { return (to - from) / time.Since(start).Seconds() / size }
	return usage{
		rate(before.statements, after.statements), rate(before.transactions, after.transactions), rate(before.rowsWritten, after.rowsWritten),
		rate(before.rowsRead, after.rowsRead), rate(before.redisCommands, after.redisCommands), rate(before.cpu, after.cpu), sum / samples / size, most / size,
	}
}

// THYMUS_REPLICAS and THYMUS_RATE set the fleet's size, and each replica's requests a second.
func TestTheLoadOnTheDatabaseIsSmall(t *testing.T) {
	t.Parallel()
	setting := func(name, usual string) int { return must(strconv.Atoi(cmp.Or(os.Getenv(name), usual))) }
	p, v, period := sharedPostgres(t), startValkey(t), shortOrLong(8*time.Second, time.Minute)
	p.exec("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
	name := p.newDatabase()
	f := startFleet(t, setting("THYMUS_REPLICAS", "3"), p.url(name), "--redis", v.url())
	time.Sleep(period) // The connections that starting took are closed by then.

	idle := f.measure(p, name, v, period)
	t.Logf("idle: %+.3v", idle)
	traffic := f.startLoad(setting("THYMUS_RATE", "20"))
	start := time.Now()
	filling := f.measure(p, name, v, period)
	t.Logf("under load, with a new baseline: %+.3v", filling)
	if long {
		t.Logf("a minute later: %+.3v", f.measure(p, name, v, period))
	}
	traffic.finish(t)
	t.Logf("each replica got %.1f requests a second", float64(traffic.sent)/time.Since(start).Seconds()/float64(len(f.replicas)))

	if idle.statements > 10 || idle.rowsWritten > 1 || filling.statements > 80 || filling.mostConnections > 5 {
		t.Error("that is about twice what the manual says, or more")
	}
	if prunings := ask[int](p.url("postgres"), `SELECT sum(calls) FROM pg_stat_statements JOIN pg_database ON oid = dbid
		WHERE datname = $1 AND query LIKE 'DELETE FROM counts%'`, name); prunings != 1 {
		t.Errorf("the database was pruned %d times", prunings)
	}
}
