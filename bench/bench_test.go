//go:build linux

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		os.Exit(playRole(role))
	}
	os.Exit(m.Run())
}

// The figures mean nothing at this size. Each section verifies the answers that it gets.
func TestEverySectionRunsWithoutThePeers(t *testing.T) {
	var out strings.Builder
	o := options{cache: t.TempDir(), rules: 20, rounds: 1, patience: time.Minute, shrink: 100}
	if err := run(t.Context(), o, &out); err != nil {
		t.Fatal(err)
	}
	page := string(must(os.ReadFile("../" + reportPath)))
	for _, name := range sectionNames() {
		if !strings.Contains(out.String(), "## "+name+"\n\n| ") {
			t.Errorf("section %s printed no table", name)
		}
		once := splice(page, name, "new tables\n")
		if !strings.Contains(once, "new tables") || splice(once, name, "new tables\n") != once {
			t.Errorf("section %s is not replaced in %s", name, reportPath)
		}
	}
}

func TestAServerIsNotTimedOnWrongAnswers(t *testing.T) {
	model := newUpstream()
	defer model.Close()
	stale := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, replyTo(withMessages(strings.Repeat("another prompt ", 20))))
	}))
	defer stale.Close()
	b := &bench{ctx: t.Context(), scratch: t.TempDir()}
	idle := &process{cmd: b.command("idle"), log: b.file(".log", nil)}
	for name, c := range map[string]struct {
		server server
		fails  bool
	}{
		"right":        {server{process: idle, url: model.URL}, false},
		"guard is off": {server{process: idle, url: model.URL, guarded: true}, true},
		"stale reply":  {server{process: idle, url: stale.URL}, true},
	} {
		if err := attempt(func() { c.server.verifyGuard(chatAPI) }); (err != nil) != c.fails {
			t.Errorf("%s: %v", name, err)
		}
	}
}
