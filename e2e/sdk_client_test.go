//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"
)

const testKey = "test-key"

// job is a conversation for an SDK to hold, through one of apis.
type job struct {
	API        string   `json:"api"`
	URL        string   `json:"url"`
	Model      string   `json:"model"`
	System     string   `json:"system"`
	Turns      []string `json:"turns"`
	Stream     bool     `json:"stream"`
	Structured bool     `json:"structured"`
	// Tool, if set, offers the model a tool that gives this result.
	Tool string `json:"tool"`
	// Inquire lists the models and counts tokens instead, and Snippet is code to run instead.
	Inquire bool   `json:"inquire"`
	Snippet string `json:"snippet"`
}

func (j job) saying(turns ...string) job {
	j.Model, j.System, j.Turns = cmp.Or(j.Model, "mock"), "You answer questions about the harbour.", turns
	return j
}

// result is what the SDK gave its caller for one turn. Finish is the API's own reason,
// "refusal" for its refusal field, or "error" and a status.
type result struct{ Text, Finish string }

// sdk is one process with a language's official SDKs, which all tests share.
type sdk struct {
	// The SDKs are present if the path installed is.
	installed, program, script string

	mu      sync.Mutex
	process *exec.Cmd
	stop    context.CancelFunc
	jobs    io.Writer
	results *json.Decoder
}

var officialSDKs = map[string]*sdk{
	"python":     {installed: "sdk/.venv/bin/python", program: "sdk/.venv/bin/python", script: "sdk/client.py"},
	"javascript": {installed: "sdk/node_modules/ollama", program: "node", script: "sdk/client.js"},
}

func eachSDK(t *testing.T, test func(*testing.T, *sdk)) {
	for language, client := range officialSDKs {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			test(t, client)
		})
	}
}

// cleanEnv has made-up keys, and none of the developer's own settings.
func cleanEnv() []string {
	env := []string{"PATH=" + os.Getenv("PATH"), "PYTHONWARNINGS=ignore"}
	for _, vendor := range []string{"OPENAI", "AZURE_OPENAI", "ANTHROPIC", "GEMINI"} {
		env = append(env, vendor+"_API_KEY="+testKey)
	}
	return env
}

func requireInstalled(t *testing.T, path string) {
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("run .ci/install first: %v", err)
	}
}

func (s *sdk) start() error {
	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, s.program, s.script)
	cmd.Env, cmd.Stderr, s.stop = cleanEnv(), os.Stderr, stop
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	s.process, s.jobs, s.results = cmd, stdin, json.NewDecoder(stdout)
	return nil
}

func stopSDKs() {
	for _, s := range officialSDKs {
		if s.process != nil {
			s.stop()
			_ = s.process.Wait() // It reports the kill.
		}
	}
}

// call returns a result for each turn.
func (s *sdk) call(t *testing.T, j job) (results []result) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.process == nil {
		requireInstalled(t, s.installed)
		err = s.start()
	}
	if err == nil {
		err = json.NewEncoder(s.jobs).Encode(j)
	}
	if err == nil {
		err = s.results.Decode(&results)
	}
	if err != nil || len(results) != max(len(j.Turns), 1) || results[0].Finish == "crash" {
		t.Fatalf("the SDK failed: %v %v", err, results)
	}
	return results
}
