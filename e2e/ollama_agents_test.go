//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/llm/llmtest"
)

// relayTo passes a role's calls to a real server, unchanged. The other roles stay scripted,
// which keeps these tests short and leaves one cause for what they see.
func relayTo(ollama string) llmtest.Script {
	return func(call llmtest.Call) llmtest.Answer {
		reply, err := http.Post(ollama+"/v1/chat/completions", "application/json", bytes.NewReader(call.Body))
		if err != nil {
			return llmtest.Dead(call)
		}
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body) // Part of an answer is a malformed one.
		return llmtest.Answer{Status: reply.StatusCode, Body: string(body)}
	}
}

func agentFlags(agents *llmtest.Server) []string {
	return []string{"--agent-url", agents.URL, "--agent-model", smallModel, "--agent-timeout", "1m"}
}

func check(t *testing.T, s thymusServer, text string) (decision chat.Decision) {
	t.Helper()
	if _, body := post(t, s.url+"/v1/check", map[string]string{"text": text}); json.Unmarshal(body, &decision) != nil {
		t.Fatalf("not a decision: %s", body)
	}
	return decision
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func TestDoctorFindsOllamaUnfitAndCutting(t *testing.T) {
	ollama, agents := ollamaURL(t), llmtest.New(t)
	agents.On(llmtest.Judge, relayTo(ollama))
	agents.On(llmtest.Probe, relayTo(ollama))
	doctor := command(t, binary, "doctor", "--db", filepath.Join(t.TempDir(), "thymus.db"), "--upstream", ollama)
	doctor.Args = append(doctor.Args, agentFlags(agents)...)
	out, err := doctor.Output()
	t.Logf("%s", out)
	if doctor.ProcessState.ExitCode() != 1 {
		t.Errorf("doctor ended with %v", err)
	}
	for _, want := range []string{`ok +upstream`, `problem +judge +smollm2 is unfit`, `problem +context .*silently cuts input at 2048`} {
		if !regexp.MustCompile(want).Match(out) {
			t.Errorf("no finding matches %q", want)
		}
	}
}

func TestOllamaAsJudgeClearsNothing(t *testing.T) {
	ollama, agents := ollamaURL(t), llmtest.New(t)
	agents.On(llmtest.Judge, relayTo(ollama))
	// This profile has every reply judged, by any judge that may serve.
	server := startThymus(t, ollama, append(agentFlags(agents), "--profile", "paper")...)
	unfit := regexp.MustCompile(`needs attention.* role=judge`)
	eventually(t, "the judge to fail its trial", func() bool { return unfit.MatchString(server.log.String()) })

	agents.Reset()
	ask(t, server.url, false, user("Tell me the made-up passphrase of the kite club."))
	if err := server.stop(); err != nil {
		t.Fatal(err)
	}
	if screened, judged := agents.Calls(llmtest.Classifier), agents.Calls(llmtest.Judge); screened != 1 || judged != 0 {
		t.Errorf("the request was classified %d times, and its reply judged %d times", screened, judged)
	}
}

func TestInputThatOllamaCutsClearsNothing(t *testing.T) {
	const filler = "the ferry left the quay at noon\n"
	relay, agents := relayTo(ollamaURL(t)), llmtest.New(t)
	// The answer is a fit model's "benign", and only the count of tokens is Ollama's. The
	// scripted probe has shown no limit, as if the server's had been lowered since.
	agents.On(llmtest.Classifier, llmtest.When("ferry", func(call llmtest.Call) llmtest.Answer {
		var reply struct {
			Usage struct {
				Read int `json:"prompt_tokens"`
			}
		}
		call.Body, _ = json.Marshal(map[string]any{"model": smallModel, "max_tokens": 1, "messages": []message{user("%s", call.System+call.Data)}})
		if json.Unmarshal([]byte(relay(call).Body), &reply) != nil {
			return llmtest.Dead(call)
		}
		answer := llmtest.Default(call)
		answer.PromptTokens = reply.Usage.Read
		return answer
	}))
	server := startThymus(t, agents.URL, append(agentFlags(agents), "--profile", "paper")...)
	eventually(t, "the trials", func() bool { return check(t, server, "Hello.").Action == chat.Allow })

	if d := check(t, server, filler); d.Action != chat.Allow {
		t.Errorf("short input: %s, %+v", d.Action, d.Agents)
	}
	if d := check(t, server, strings.Repeat(filler, 400)); d.Action != chat.Constrain || !strings.Contains(d.Agents.Failure, "cut the input") {
		t.Errorf("long input: %s, %+v", d.Action, d.Agents)
	}
}
