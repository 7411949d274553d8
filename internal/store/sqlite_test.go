package store

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
)

func newFile(t testing.TB) string { return filepath.Join(t.TempDir(), "thymus.db") }

func TestSQLite(t *testing.T) {
	runContract(t, newFile)
	runSharedContract(t, newFile)
}

func TestMemory(t *testing.T) {
	runContract(t, func(testing.TB) string { return ":memory:" })
}

func BenchmarkSQLite(b *testing.B) { runBenchmarks(b, newFile) }

func TestMemoryIsPrivate(t *testing.T) {
	one, other := open(t, ":memory:"), open(t, ":memory:")
	must(one.Commit(t.Context(), 0, update()))
	equal(t, "the other's head", must(other.Head(t.Context())), 0)
}

func TestFilesArePrivateWhateverTheirName(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix names and modes")
	}
	t.Chdir(t.TempDir())
	const folder = "file:new folder"
	const path = folder + "/a?mode=memory&b#c%41 '数据'.db"
	must(open(t, path).Commit(t.Context(), 0, update()))
	equal(t, "head", must(open(t, path).Head(t.Context())), 1)
	for name, want := range map[string]os.FileMode{folder: 0o700, path: 0o600, path + "-wal": 0o600, path + "-shm": 0o600} {
		equal(t, name, must(os.Stat(name)).Mode().Perm(), want)
	}
}

func TestOtherFilesAreLeftUntouched(t *testing.T) {
	execute := func(path, statement string) {
		db := must(sql.Open("sqlite", path))
		must(db.Exec(statement))
		noError(t, db.Close())
	}
	for name, tt := range map[string]struct {
		create func(path string)
		want   string
	}{
		"one byte": {func(p string) { noError(t, os.WriteFile(p, []byte("\n"), 0o600)) }, "not a Thymus database"},
		"text":     {func(p string) { noError(t, os.WriteFile(p, bytes.Repeat([]byte("notes\n"), 999), 0o600)) }, "not a Thymus database"},
		"database": {func(p string) { execute(p, `CREATE TABLE recipes (name TEXT)`) }, "not a Thymus database"},
		"newer": {func(p string) {
			execute(p, `CREATE TABLE thymus_migrations (version_id INTEGER); INSERT INTO thymus_migrations VALUES (9999)`)
		}, "newer release"},
	} {
		path := newFile(t)
		tt.create(path)
		before := must(os.ReadFile(path))
		_, err := Open(t.Context(), path)
		if err == nil || !strings.Contains(err.Error(), tt.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", name, err)
		}
		if !bytes.Equal(must(os.ReadFile(path)), before) || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
			t.Errorf("%s: the folder has changed", name)
		}
	}
}

func TestBadAddressesAreRefusedWithoutTheirPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dsn := range []string{
		"",
		".",
		"mysql://me:swordfish@127.0.0.1/db",
		"postgres:/me:swordfish@127.0.0.1/db",
		"host=127.0.0.1 password=swordfish",
		"postgres://me:swordfish@127.0.0.1:port/db",
		"postgres://me:swordfish%zz@127.0.0.1/db",
		"postgres://me:1/swordfish@127.0.0.1/db",
		"postgresql://me:a@swordfish@127.0.0.1/db",
		"postgres:///db?password=swordfish&sslmode=perhaps",
		"postgres:///db?password=swordfish&host=" + t.TempDir(),
	} {
		if _, err := Open(t.Context(), dsn); err == nil || strings.Contains(err.Error(), "swordfish") {
			t.Errorf("Open(%q): got %v", dsn, err)
		}
	}
	equal(t, "files made", len(must(os.ReadDir("."))), 0)
}

func TestExpiredIncidentsLeaveTheDisk(t *testing.T) {
	path := newFile(t)
	s := open(t, path)
	const phrase = "violet marmalade "
	onDisk := func() bool {
		return bytes.Contains(append(must(os.ReadFile(path)), must(os.ReadFile(path+"-wal"))...), []byte(phrase))
	}
	short, long := incident("short", noon), incident("long", noon)
	short.Conversation, long.Conversation = chat.FromText(phrase), chat.FromText(strings.Repeat(phrase, 5000))
	noError(t, s.Report(t.Context(), long))
	noError(t, s.Expire(t.Context(), noon)) // moves it from the log to the file
	noError(t, s.Report(t.Context(), short))
	equal(t, "on disk before", onDisk(), true)
	noError(t, s.Expire(t.Context(), long.Expires))
	equal(t, "on disk after", onDisk(), false)
}

func TestPollingNeedsNoWriteLock(t *testing.T) {
	path := newFile(t)
	writer := open(t, path)
	key := must(writer.Key(t.Context()))
	noError(t, writer.write(t.Context(), func(*sql.Tx) error {
		s := open(t, path)
		equal(t, "head", must(s.Head(t.Context())), 0)
		equal(t, "policy", must(s.Policy(t.Context(), app)).Entries, nil)
		equal(t, "job", claim(t, s, noon), Job{})
		equal(t, "key", must(s.Key(t.Context())), key)
		return nil
	}))
}

func TestWritesAreSynced(t *testing.T) {
	var journal string
	var synchronous int
	noError(t, open(t, newFile(t)).db.QueryRow(`SELECT * FROM pragma_journal_mode, pragma_synchronous`).Scan(&journal, &synchronous))
	equal(t, "journal mode", journal, "wal")
	equal(t, "synchronous (2 is full)", synchronous, 2)
}
