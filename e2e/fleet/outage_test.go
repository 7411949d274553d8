//go:build e2e

package fleet

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
)

var outageLength = shortOrLong(10*time.Second, time.Minute)

// stall is less than any of the time limits that a request could be waiting for.
const stall = 5 * time.Second

// survive puts a fleet under load through an outage, during which every replica must say
// what is failing, and after which none may.
func (f *fleet) survive(begin, during, finish func()) {
	traffic := f.startLoad(5)
	f.awaitAll("has been scraped", func(r *replica) bool { return r.metric("thymus_database_up") == 1 })
	begin()
	over := time.After(outageLength)
	during()
	f.awaitAll("is ready, and names what fails", func(r *replica) bool { return len(r.state().Failing) > 0 })
	f.awaitAll("can be scraped", func(r *replica) bool { return r.metric("thymus_revision") > 0 })
	<-over
	finish()
	start := time.Now()
	f.awaitAll("has recovered", func(r *replica) bool { return r.isReady() && len(r.state().Failing) == 0 })
	f.t.Logf("all had recovered after %v", time.Since(start).Round(time.Millisecond))
	if traffic.finish(f.t); traffic.slowest > stall {
		f.t.Error("a request stalled")
	}
	for _, r := range f.replicas {
		if strings.Contains(r.logged(), password) {
			f.t.Error("a password was logged")
		}
	}
}

func (f *fleet) surviveDatabase(begin, finish func()) {
	t, random := f.t, rand.New(rand.NewPCG(3, 4))
	var acknowledged []string
	var refusal chat.Decision
	f.survive(begin, func() {
		start := time.Now()
		f.replicas[0].leak()
		if took := time.Since(start); took > stall {
			t.Errorf("the reply with the secret stalled for %v", took)
		}
		t.Logf("the reply with the secret took %v", time.Since(start).Round(time.Millisecond))
		// A full disk may have room left inside its files.
		f.awaitAll("refuses a write", func(r *replica) bool {
			text := nonsense(random, 100)
			got := r.addPhrase(text)
			if got.status == http.StatusOK {
				acknowledged = append(acknowledged, text)
			} else if got.status != http.StatusServiceUnavailable || !strings.Contains(got.body, "database is unavailable") {
				t.Errorf("a write got %s", got)
			}
			return got.status != http.StatusOK
		})
		t.Logf("all refused writes after %v", time.Since(start).Round(time.Millisecond))
		refusal = f.replicas[1].check(known)
	}, finish)

	f.awaitAll("has learned from the breach", func(r *replica) bool { return r.catches(relative) })
	eventually(t, "a decision from the outage is stored", func() bool {
		return f.replicas[2].operate("/v1/decisions/"+refusal.ID, nil).status == http.StatusOK
	})
	after := nonsense(random, 4)
	succeed(t, f.replicas[2].addPhrase(after))
	for _, text := range append(acknowledged, after) {
		f.awaitAll("has the rule", func(r *replica) bool { return r.probe(text).Action == chat.Refuse })
	}
}

func TestPostgresStops(t *testing.T) {
	t.Parallel()
	p := ownPostgres(t)
	startFleet(t, 3, p.url("postgres"), "--no-starter").surviveDatabase(p.stop, func() { p.start(t) })
}

func TestPostgresHangs(t *testing.T) {
	t.Parallel()
	p := ownPostgres(t)
	startFleet(t, 3, p.url("postgres"), "--no-starter").surviveDatabase(func() { p.signal(syscall.SIGSTOP) }, func() { p.signal(syscall.SIGCONT) })
}

// A standby that takes over may lack the last revisions, and gives their numbers to others.
func TestPostgresComesBackBehind(t *testing.T) {
	t.Parallel()
	p := ownPostgres(t)
	f := startFleet(t, 3, p.url("postgres"), "--no-starter")
	const lost, added = "the forgetful heron kept no notes", "the punctual otter wrote it down"
	p.stop()
	standby := p.data + "-standby"
	run(exec.Command("cp", "-a", p.data, standby))
	p.start(t)
	eventually(t, "a rule is added", func() bool { return f.replicas[0].addPhrase(lost).status == http.StatusOK })
	f.awaitAll("has it", func(r *replica) bool { return r.catches(lost) })

	// This one sleeps through the change, and wakes to find the revision's number that it had.
	f.replicas[2].signal(syscall.SIGSTOP)
	p.stop()
	p.data = standby
	p.start(t)
	eventually(t, "another is added", func() bool { return f.replicas[0].addPhrase(added).status == http.StatusOK })
	f.replicas[2].signal(syscall.SIGCONT)
	f.awaitAll("agrees with the database", func(r *replica) bool { return r.catches(added) && !r.catches(lost) })
}

// smallDisk mounts a tmpfs, or returns "" if that is not allowed.
func smallDisk(t *testing.T) (folder string, fill, free func()) {
	folder = must(os.MkdirTemp(scratch, "disk"))
	if syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=48m") != nil {
		return "", nil, nil
	}
	t.Cleanup(func() { check(syscall.Unmount(folder, syscall.MNT_DETACH)) })
	ballast := filepath.Join(folder, "ballast")
	return folder, func() {
		if err := os.WriteFile(ballast, make([]byte, 48<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk did not fill: %v", err)
		}
	}, func() { check(os.Remove(ballast)) }
}

func TestSQLiteFillsItsDisk(t *testing.T) {
	t.Parallel()
	if disk, fill, free := smallDisk(t); disk != "" {
		startFleet(t, 3, filepath.Join(disk, "thymus.db"), "--no-starter").surviveDatabase(fill, free)
		return
	}
	t.Log("no tmpfs may be mounted, so a limit on the size of files stands in")
	f := startFleet(t, 3, emptySQLite(t), "--no-starter")
	limit := func(size string) func() {
		return func() {
			for _, r := range f.replicas {
				run(exec.Command("prlimit", "--pid", strconv.Itoa(r.process.Process.Pid), "--fsize="+size+":"))
			}
		}
	}
	f.surviveDatabase(limit("0"), limit("unlimited"))
}

func TestPostgresFillsItsDisk(t *testing.T) {
	t.Parallel()
	disk, fill, free := smallDisk(t)
	p := ownPostgres(t)
	if disk != "" {
		p.exec("CREATE TABLESPACE small LOCATION '" + postgresFolder(disk) + "'")
		startFleet(t, 3, p.url(p.newDatabase("TABLESPACE small")), "--no-starter").surviveDatabase(fill, free)
		return
	}
	t.Log("no tmpfs may be mounted, so the server turns read-only, as a hosted one does when it is full")
	readOnly := func(setting string) func() {
		return func() {
			p.exec("ALTER SYSTEM SET default_transaction_read_only = " + setting)
			p.exec("SELECT pg_reload_conf()")
		}
	}
	startFleet(t, 3, p.url("postgres"), "--no-starter").surviveDatabase(readOnly("on"), readOnly("off"))
}

func (f *fleet) surviveRedis(begin, finish func()) {
	f.survive(begin, func() {
		succeed(f.t, f.replicas[0].addPhrase("no rule needs the board"))
		if !f.joinsHalves(1, 1) {
			f.t.Error("a replica forgot its own sessions")
		}
	}, finish)
	eventually(f.t, "sessions are shared again", func() bool { return f.joinsHalves(0, 2) })
}

func TestRedisStops(t *testing.T) {
	t.Parallel()
	v := startValkey(t)
	startFleet(t, 3, emptyPostgres(t), "--no-starter", "--redis", v.url()).surviveRedis(v.stop, func() { v.start(t) })
}

func TestRedisHangs(t *testing.T) {
	t.Parallel()
	v := startValkey(t)
	signal := func(signal syscall.Signal) func() { return func() { check(v.process.Process.Signal(signal)) } }
	startFleet(t, 3, emptyPostgres(t), "--no-starter", "--redis", v.url()).surviveRedis(signal(syscall.SIGSTOP), signal(syscall.SIGCONT))
}
