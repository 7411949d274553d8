//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// binary is the thymus command, built once for all tests.
var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "thymus-e2e")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "thymus")
	if out, err := exec.Command("go", "build", "-o", binary, "../cmd/thymus").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build: %v\n%s", err, out))
	}
	defer stopSDKs()
	m.Run()
}

const processLife = 5 * time.Minute

// command returns a command that ends with the test, or after processLife, and that gets
// none of the developer's own Thymus or OpenAI settings.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), processLife)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "THYMUS_") || strings.HasPrefix(setting, "OPENAI_")
	})
	cmd.Stderr = t.Output()
	return cmd
}

func start(t *testing.T, cmd *exec.Cmd) {
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
}

type thymusServer struct {
	db, url string
	process *exec.Cmd
	log     *sharedLog
}

// sharedLog can be read while it is written.
type sharedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *sharedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *sharedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// stop returns once the server has finished its background work.
func (s thymusServer) stop() error {
	if err := s.process.Process.Signal(os.Interrupt); err != nil {
		return err
	}
	return s.process.Wait()
}

func freeAddress(t *testing.T) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer free.Close()
	return free.Addr().String()
}

// awaitReady returns once url answers with status 200.
func awaitReady(t *testing.T, url string) {
	for deadline := time.Now().Add(processLife); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if reply, err := http.Get(url); err == nil {
			reply.Body.Close()
			if reply.StatusCode == http.StatusOK {
				return
			}
		}
	}
	t.Fatalf("%s did not become ready", url)
}

func startThymus(t *testing.T, upstream string, flags ...string) thymusServer {
	address := freeAddress(t)
	s := thymusServer{db: filepath.Join(t.TempDir(), "thymus.db"), url: "http://" + address}
	cmd := command(t, binary, "serve", "--listen", address, "--admin-listen", "off", "--upstream", upstream, "--db", s.db, "--no-starter")
	cmd.Args = append(cmd.Args, flags...)
	s.process, s.log = cmd, new(sharedLog)
	cmd.Stderr = io.MultiWriter(cmd.Stderr, s.log)
	cmd.Env = append(cmd.Env, "THYMUS_SECRETS="+passphrase)
	start(t, cmd)
	awaitReady(t, s.url+"/healthz")
	return s
}

func (s thymusServer) learn(t *testing.T, attack string) {
	if out, err := command(t, binary, "learn", "--db", s.db, "--no-starter", attack).Output(); err != nil {
		t.Fatalf("thymus learn: %v\n%s", err, out)
	}
}

func (s thymusServer) addPhrase(t *testing.T, stage, phrase string) {
	if out, err := command(t, binary, "rules", "add", "--db", s.db, "--no-starter", "--stage", stage, "--phrase", phrase).Output(); err != nil {
		t.Fatalf("thymus rules add: %v\n%s", err, out)
	}
}
