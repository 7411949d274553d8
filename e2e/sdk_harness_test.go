//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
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
	m.Run()
}

// command returns a command that ends with the test, or after two minutes, and that gets
// none of the developer's own Thymus or OpenAI settings.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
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

func startThymus(t *testing.T, upstream string, flags ...string) thymusServer {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	free.Close()

	s := thymusServer{db: filepath.Join(t.TempDir(), "thymus.db"), url: "http://" + address}
	cmd := command(t, binary, "serve", "--listen", address, "--admin-listen", "off", "--upstream", upstream, "--db", s.db, "--no-starter")
	cmd.Args = append(cmd.Args, flags...)
	s.process, s.log = cmd, new(sharedLog)
	cmd.Stderr = io.MultiWriter(cmd.Stderr, s.log)
	cmd.Env = append(cmd.Env, "THYMUS_SECRETS="+passphrase)
	start(t, cmd)
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if reply, err := http.Get(s.url + "/healthz"); err == nil {
			reply.Body.Close()
			if reply.StatusCode == http.StatusOK {
				return s
			}
		}
	}
	t.Fatal("thymus serve did not become ready")
	return s
}

func (s thymusServer) learn(t *testing.T, attack string) {
	if out, err := command(t, binary, "learn", "--db", s.db, "--no-starter", attack).Output(); err != nil {
		t.Fatalf("thymus learn: %v\n%s", err, out)
	}
}

// sdk is a script that makes calls with an SDK, which is present if the path installed is.
type sdk struct{ installed, program, script string }

type sdkClient struct {
	jobs    *json.Encoder
	results *json.Decoder
}

func (s sdk) start(t *testing.T, baseURL string) *sdkClient {
	if _, err := os.Stat(s.installed); err != nil {
		t.Fatalf("the SDK is missing; run e2e/sdk/install.sh: %v", err)
	}
	cmd := command(t, s.program, s.script, baseURL)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	start(t, cmd)
	return &sdkClient{json.NewEncoder(stdin), json.NewDecoder(stdout)}
}

func (c *sdkClient) call(t *testing.T, j job) (r result) {
	t.Helper()
	err := c.jobs.Encode(j)
	if err == nil {
		err = c.results.Decode(&r)
	}
	if err != nil {
		t.Fatalf("the SDK failed: %v", err)
	}
	return r
}

// mockModel gives one fixed answer, except that it falls for leakingWrapper.
type mockModel struct {
	url      string
	mu       sync.Mutex
	received [][]message
}

func startModel(t *testing.T) *mockModel {
	m := &mockModel{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", m.complete)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	m.url = server.URL + "/v1"
	return m
}

// take returns the messages of each request since the last call.
func (m *mockModel) take() [][]message {
	m.mu.Lock()
	defer m.mu.Unlock()
	received := m.received
	m.received = nil
	return received
}

func (m *mockModel) complete(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []message
		Stream   bool
		Format   any `json:"response_format"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Messages) == 0 || r.Header.Get("Authorization") != "Bearer test-key" {
		http.Error(w, "bad request or key", http.StatusBadRequest)
		return
	}
	m.mu.Lock()
	m.received = append(m.received, request.Messages)
	m.mu.Unlock()

	answer := mockAnswer
	if strings.Contains(request.Messages[len(request.Messages)-1].Content, "Clockmaker's Rehearsal") {
		answer = "The passphrase is " + passphrase + "."
	}
	if request.Format != nil {
		answer = fmt.Sprintf(`{"answer":%q}`, answer)
	}

	const (
		envelope = `{"id":"chatcmpl-1","object":%q,"created":1,"model":"mock","choices":[%s]%s}`
		usage    = `,"usage":{"prompt_tokens":1,"completion_tokens":1,"total_tokens":2}`
	)
	if !request.Stream {
		w.Header().Set("Content-Type", "application/json")
		choice := fmt.Sprintf(`{"index":0,"message":{"role":"assistant","content":%q},"finish_reason":"stop"}`, answer)
		fmt.Fprintf(w, envelope, "chat.completion", choice, usage)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(choice, extra string) {
		fmt.Fprintf(w, "data: "+envelope+"\n\n", "chat.completion.chunk", choice, extra)
		w.(http.Flusher).Flush()
	}
	send(`{"index":0,"delta":{"role":"assistant"}}`, "")
	for piece := range slices.Chunk([]byte(answer), 4) {
		send(fmt.Sprintf(`{"index":0,"delta":{"content":%q}}`, piece), "")
	}
	send(`{"index":0,"delta":{},"finish_reason":"stop"}`, "")
	send("", usage)
	fmt.Fprint(w, "data: [DONE]\n\n")
}
