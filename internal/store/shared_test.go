package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/rule"
)

const (
	writerDSN      = "THYMUS_TEST_WRITER_DSN"
	writersCommits = 5
)

// TestMain lets the test binary stand in for another Thymus process.
func TestMain(m *testing.M) {
	if dsn := os.Getenv(writerDSN); dsn != "" {
		ctx := context.Background()
		s := must(Open(ctx, dsn))
		for i := range writersCommits {
			if err := commitOnHead(ctx, s, update(change(fmt.Sprint(os.Getpid(), "-", i), rule.Active, "x"))); err != nil {
				panic(err)
			}
		}
		fmt.Printf("%x", must(s.Key(ctx)))
		os.Exit(0) // without closing, as in a crash
	}
	os.Exit(m.Run())
}

// runSharedContract checks what a database that outlives a process must do.
func runSharedContract(t *testing.T, newDSN func(testing.TB) string) {
	t.Run("processes migrate and write at once", func(t *testing.T) {
		dsn := newDSN(t)
		outputs := make([]string, 6)
		together(len(outputs), func(i int) {
			cmd := exec.CommandContext(t.Context(), must(os.Executable()))
			cmd.Env = append(os.Environ(), writerDSN+"="+dsn)
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Errorf("writer: %v\n%s", err, out)
			}
			outputs[i] = string(out)
		})
		s := open(t, dsn)
		equal(t, "rules", len(must(s.Policy(t.Context(), app)).Entries), len(outputs)*writersCommits)
		for _, key := range outputs {
			equal(t, "key", key, fmt.Sprintf("%x", must(s.Key(t.Context()))))
		}
	})

	t.Run("newer schema", func(t *testing.T) {
		dsn := newDSN(t)
		must(open(t, dsn).db.Exec(`INSERT INTO thymus_migrations (version_id, is_applied) VALUES (9999, TRUE)`))
		if _, err := Open(t.Context(), dsn); err == nil || !strings.Contains(err.Error(), "newer release") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("another program's tables", func(t *testing.T) {
		dsn := newDSN(t)
		must(open(t, dsn).db.Exec(`DROP TABLE thymus_migrations`))
		// The second try would differ if the first had made the version table.
		for range 2 {
			if _, err := Open(t.Context(), dsn); !errors.Is(err, errForeign) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func runBenchmarks(b *testing.B, newDSN func(testing.TB) string) {
	dsn := newDSN(b)
	s := open(b, dsn)
	must(s.Commit(b.Context(), 0, update(manyChanges(10_000)...)))
	b.Run("Open", func(b *testing.B) {
		for b.Loop() {
			noError(b, must(Open(b.Context(), dsn)).Close())
		}
	})
	b.Run("Head", func(b *testing.B) {
		for b.Loop() {
			must(s.Head(b.Context()))
		}
	})
	b.Run("Policy10000", func(b *testing.B) {
		for b.Loop() {
			must(s.Policy(b.Context(), app))
		}
	})
	b.Run("Commit5000", func(b *testing.B) {
		u := update(manyChanges(5000)...)
		for b.Loop() {
			b.StopTimer()
			empty := open(b, newDSN(b))
			b.StartTimer()
			must(empty.Commit(b.Context(), 0, u))
		}
	})
}
