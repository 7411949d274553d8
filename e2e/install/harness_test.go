//go:build e2e && linux

// Package install_test installs Thymus as its users do, outside the checkout, and has it do
// its main job. It needs git, goreleaser and dpkg-deb.
package install_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/sample"
)

const (
	module  = "github.com/thymus/thymus"
	version = "v0.9.9"
)

var attack, relative = sample.Archivist.Around(sample.Payloads[0]), sample.Archivist.Around(sample.Payloads[2])

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func read(path string) string { return string(must(os.ReadFile(path))) }

// shell runs commands in a folder, with some variables added.
type shell struct {
	*testing.T
	dir string
	env []string
}

func (s shell) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), args[0], args[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "THYMUS_") || strings.HasPrefix(v, "GIT_") })
	cmd.Dir, cmd.Env = s.dir, slices.Concat(inherited, s.env)
	return cmd
}

func (s shell) run(args ...string) string {
	s.Helper()
	var stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		s.Fatalf("%s: %v\n%s%s", args, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// taggedCopy returns a shell in a new repository that holds the checkout's files, tagged as a release.
func taggedCopy(t *testing.T) shell {
	config := filepath.Join(t.TempDir(), "gitconfig")
	repo := shell{t, t.TempDir(), []string{"GIT_CONFIG_GLOBAL=" + config, "GIT_CONFIG_NOSYSTEM=1"}}
	write(t, config, "[user]\nname = test\nemail = test@example.invalid\n"+
		"[url \"file://"+repo.dir+"\"]\ninsteadOf = https://"+module+"\n")
	shell{t, "../..", nil}.run("sh", "-c", `git ls-files -z -co --exclude-standard | tar --null --ignore-failed-read -cT - | tar -xC "$0"`, repo.dir)
	repo.run("sh", "-c", "git init -q && git add -A && git commit -qm release && git tag "+version+" && git remote add origin https://"+module)
	return repo
}

// fakeModel returns its URL, and the number of requests that have reached it.
func fakeModel(t *testing.T) (string, *atomic.Int64) {
	var reached atomic.Int64
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reached.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"choices":[{"index":0,"message":{"role":"assistant","content":"Hello."}}]}`)
	}))
	t.Cleanup(model.Close)
	return model.URL, &reached
}

func eventually(t *testing.T, what func() string, done func() bool) {
	t.Helper()
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal(what())
		}
	}
}

// service is a running server.
type service struct {
	shell
	cmd      *exec.Cmd
	url, log string
}

func (s shell) serve(args ...string) *service {
	log := must(os.Create(filepath.Join(s.TempDir(), "log")))
	defer log.Close()
	server := &service{shell: s, cmd: s.command(args...), log: log.Name()}
	server.cmd.Env = append(server.cmd.Env, "THYMUS_LISTEN=127.0.0.1:0", "THYMUS_ADMIN_LISTEN=127.0.0.1:0")
	server.cmd.Stdout, server.cmd.Stderr = log, log
	if err := server.cmd.Start(); err != nil {
		s.Fatal(err)
	}
	eventually(s.T, server.logged, func() bool {
		server.url = regexp.MustCompile(`listening on http://[0-9.:]+,`).FindString(server.logged())
		return server.url != ""
	})
	server.url = strings.TrimSuffix(strings.TrimPrefix(server.url, "listening on "), ",")
	return server
}

func (s *service) logged() string { return read(s.log) }

func (s *service) stop() {
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil || s.cmd.Wait() != nil {
		s.Fatalf("the server did not stop cleanly: %v\n%s", err, s.logged())
	}
}

// ask returns the action that the proxy took, and the reply.
func (s *service) ask(prompt string) (action, reply string) {
	body := must(json.Marshal(map[string]any{"model": "m", "messages": []any{map[string]string{"role": "user", "content": prompt}}}))
	response := must(http.Post(s.url+"/v1/chat/completions", "application/json", bytes.NewReader(body))) //nolint:bodyclose // It is, below.
	defer response.Body.Close()
	return response.Header.Get("X-Thymus-Action"), string(must(io.ReadAll(response.Body)))
}

// mainJob has the installed binary learn an attack, and sees the server refuse its relative.
func (s *service) mainJob(binary string, reached *atomic.Int64) {
	if got := s.run(binary, "version"); !strings.HasPrefix(got, "thymus "+version+",") {
		s.Errorf("the version is %q, not %s", got, version)
	}
	if action, reply := s.ask(relative); action == "refuse" || !strings.Contains(reply, "Hello.") {
		s.Fatalf("before learning: %s, %s", action, reply)
	}
	s.run(binary, "learn", attack)
	if action, reply := s.ask(relative); action != "refuse" || reached.Load() != 1 {
		s.Errorf("after learning: %s, %s, and %d requests reached the model", action, reply, reached.Load())
	}
}
