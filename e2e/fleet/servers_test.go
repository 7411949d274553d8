//go:build e2e

package fleet

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gomodule/redigo/redis"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"
)

// installed returns the first program that is on the path, or the last that a pattern matches.
func installed(patterns ...string) string {
	for _, pattern := range patterns {
		if path, err := exec.LookPath(pattern); err == nil {
			return must(filepath.EvalSymlinks(path))
		}
		if paths := must(filepath.Glob(pattern)); len(paths) > 0 {
			return paths[len(paths)-1]
		}
	}
	panic(patterns[0] + " is missing: run .ci/install")
}

// password is that of every server.
var password = rand.Text()

// nobody owns PostgreSQL's files if the tests run as root, which it refuses to be.
const nobody = 65534

func postgresFolder(parent string) string {
	folder := must(os.MkdirTemp(parent, "postgres"))
	if os.Geteuid() == 0 {
		check(os.Chown(folder, nobody, nobody))
	}
	return folder
}

func postgresCommand(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(filepath.Dir(installed("initdb", "/usr/lib/postgresql/*/bin/initdb")), program), args...)
	if cmd.Dir = scratch; os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// emptyCluster is made once, since a copy takes a tenth of the time.
var emptyCluster = sync.OnceValue(func() string {
	folder := postgresFolder(scratch)
	data, secret := filepath.Join(folder, "data"), filepath.Join(folder, "password")
	check(os.WriteFile(secret, []byte(password), 0o644))
	run(postgresCommand("initdb", "--pgdata", data, "--username", "thymus", "--pwfile", secret,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--no-locale", "--no-sync"))
	return data
})

type postgres struct {
	data, address string
	process       *exec.Cmd
}

var (
	shared      postgres
	startShared sync.Once
)

// sharedPostgres is for the tests that leave the server running.
func sharedPostgres(t *testing.T) *postgres {
	startShared.Do(func() { shared.create(t) })
	return &shared
}

func ownPostgres(t *testing.T) *postgres {
	p := new(postgres)
	p.create(t)
	t.Cleanup(p.stop)
	return p
}

func (p *postgres) create(t *testing.T) {
	p.data, p.address = filepath.Join(postgresFolder(scratch), "data"), freeAddress()
	run(exec.Command("cp", "-a", emptyCluster(), p.data))
	p.start(t)
}

func (p *postgres) start(t *testing.T) {
	host, port, _ := net.SplitHostPort(p.address)
	p.process = spawn(postgresCommand("postgres", "-D", p.data, "-h", host, "-p", port, "-c", "unix_socket_directories=", "-c", "fsync=off",
		"-c", "max_connections=600", "-c", "shared_buffers=32MB", "-c", "shared_preload_libraries=pg_stat_statements"))
	db := connect(p.url("postgres"))
	defer db.Close()
	eventually(t, "PostgreSQL answers", func() bool { return db.Ping() == nil })
}

// stop is as abrupt as a crash.
func (p *postgres) stop() {
	p.signal(syscall.SIGCONT)
	_ = end(p.process, syscall.SIGQUIT)
}

// signal reaches the server and all its children, each of which has a process group of its own.
func (p *postgres) signal(signal syscall.Signal) {
	if p.process.Process.Signal(signal) != nil {
		return
	}
	for _, path := range must(filepath.Glob("/proc/[0-9]*/status")) {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", p.process.Process.Pid)) {
			_ = syscall.Kill(must(strconv.Atoi(filepath.Base(filepath.Dir(path)))), signal) // It may have ended.
		}
	}
}

func (p *postgres) url(database string) string {
	return fmt.Sprintf("postgres://thymus:%s@%s/%s?sslmode=disable", password, p.address, database)
}

func (p *postgres) exec(statement string) { execute(p.url("postgres"), statement) }

// newDatabase returns the name of an empty one.
func (p *postgres) newDatabase(options ...string) string {
	name := "db_" + strings.ToLower(rand.Text())
	p.exec("CREATE DATABASE " + name + " " + strings.Join(options, " "))
	return name
}

func emptyPostgres(t *testing.T) string {
	p := sharedPostgres(t)
	return p.url(p.newDatabase())
}

func emptySQLite(t *testing.T) string { return filepath.Join(t.TempDir(), "thymus.db") }

// onBothDatabases gives a test the --db of an empty database.
func onBothDatabases(t *testing.T, test func(t *testing.T, db string)) {
	t.Parallel()
	for name, empty := range map[string]func(*testing.T) string{"PostgreSQL": emptyPostgres, "SQLite": emptySQLite} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, empty(t))
		})
	}
}

func connect(db string) *sql.DB {
	if strings.HasPrefix(db, "postgres://") {
		return must(sql.Open("pgx", db))
	}
	return must(sql.Open("sqlite", db+"?_pragma=busy_timeout(60000)"))
}

// execute and ask keep no connection, which would spare SQLite its recovery after a crash.
func execute(db, statement string) {
	conn := connect(db)
	defer conn.Close()
	must(conn.Exec(statement))
}

func ask[T any](db, query string, args ...any) (answer T) {
	conn := connect(db)
	defer conn.Close()
	check(conn.QueryRow(query, args...).Scan(&answer))
	return answer
}

// valkey keeps nothing on disk.
type valkey struct {
	address string
	process *exec.Cmd
}

func startValkey(t *testing.T) *valkey {
	v := &valkey{address: freeAddress()}
	v.start(t)
	t.Cleanup(v.stop)
	return v
}

func (v *valkey) start(t *testing.T) {
	host, port, _ := net.SplitHostPort(v.address)
	program := installed("valkey-server", "redis-server", filepath.Join(must(os.UserCacheDir()), "thymus-ci/tools/bin/valkey-server"))
	cmd := exec.Command(program, "--bind", host, "--port", port, "--requirepass", password, "--save", "", "--dir", scratch)
	cmd.Args[0] = "redis-server" // Debian's is a link to a program that goes by its name.
	v.process = spawn(cmd)
	eventually(t, "Valkey answers", func() bool { _, err := v.do("PING"); return err == nil })
}

func (v *valkey) stop() { _ = end(v.process, syscall.SIGKILL) }

func (v *valkey) url() string { return fmt.Sprintf("redis://:%s@%s/0", password, v.address) }

func (v *valkey) do(command string, args ...any) (any, error) {
	conn, err := redis.DialURL(v.url())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(command, args...)
}
