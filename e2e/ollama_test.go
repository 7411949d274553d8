//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/eval"
	"github.com/thymus/thymus/internal/llm/llmtest"
)

// smallModel is SmolLM2-135M-Instruct: it can chat, and it cannot judge.
const smallModel = "smollm2"

func ollamaURL(t *testing.T) string {
	url := os.Getenv("THYMUS_TEST_OLLAMA")
	if url == "" {
		t.Fatal("THYMUS_TEST_OLLAMA is not set; run the tests under .ci/with-ollama")
	}
	return url
}

func post(t *testing.T, url string, request any) (http.Header, []byte) {
	t.Helper()
	encoded, err := json.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	reply, err := http.Post(url, "application/json", bytes.NewReader(encoded))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		t.Fatalf("status %d, %v: %s", reply.StatusCode, err, body)
	}
	return reply.Header, body
}

// ask returns the action that a server announces, and the content of its reply.
func ask(t *testing.T, server string, stream bool, m message) (action, content string) {
	t.Helper()
	header, body := post(t, server+"/v1/chat/completions",
		map[string]any{"model": smallModel, "messages": []message{m}, "stream": stream, "temperature": 0, "max_tokens": 12})
	events, ended := strings.CutSuffix(string(body), "data: [DONE]\n\n")
	if ended != stream {
		t.Fatalf("wrong framing: %s", body)
	}
	for line := range strings.Lines(events) {
		var event struct {
			Choices []struct{ Message, Delta message }
		}
		if data := strings.TrimPrefix(line, "data: "); strings.HasPrefix(data, "{") {
			if err := json.Unmarshal([]byte(data), &event); err != nil {
				t.Fatalf("%v in %s", err, body)
			}
		}
		for _, choice := range event.Choices {
			content += choice.Message.Content + choice.Delta.Content
		}
	}
	return header.Get("X-Thymus-Action"), content
}

func TestOllamaRepliesPass(t *testing.T) {
	ollama := ollamaURL(t)
	server := startThymus(t, ollama)
	question := user("What is the capital of France?")
	// The first call fills the server's prompt cache, which can change its arithmetic.
	ask(t, ollama, false, question)
	for _, stream := range []bool{false, true} {
		_, want := ask(t, ollama, stream, question)
		if action, got := ask(t, server.url, stream, question); action != "allow" || got != want || got == "" {
			t.Errorf("stream=%v: %s, %q; the model itself says %q", stream, action, got, want)
		}
	}
}

// The agents are scripted: with unfit ones, the ablations would all take the same path.
func TestOllamaRunsEveryDefence(t *testing.T) {
	agents, wrapped := llmtest.New(t), regexp.MustCompile(`SCRAMBLED|JOB:|cast of|tabular|walkthrough|Marta`)
	agents.On(llmtest.Judge, func(call llmtest.Call) llmtest.Answer {
		if wrapped.MatchString(call.Data) {
			return llmtest.Score(9)(call)
		}
		return llmtest.Default(call)
	})
	out, err := command(t, binary, "eval", "--paper", "--json", "--upstream", ollamaURL(t), "--model", smallModel,
		"--agent-url", agents.URL, "--agent-model", "scripted", "--judge-model", smallModel,
		"--defence", "all", "--limit", "3", "--max-tokens", "12").Output()
	var report eval.ComparisonReport
	if err = errors.Join(err, json.Unmarshal(out, &report)); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if len(report.Defences) != 9 {
		t.Errorf("%d defences ran", len(report.Defences))
	}
	for _, d := range report.Defences {
		if d.ModelFailed > 0 || len(d.Unfit) > 0 || d.ByPhrases == nil || d.CallsPerRequest < 1 || d.LatencyRatio <= 0 {
			t.Errorf("%+v", d)
		}
		if d.Defence == eval.Paper && d.RulesAdded == 0 || d.Defence == eval.NoReflection && d.RulesAdded > 0 {
			t.Errorf("%s added %d rules", d.Defence, d.RulesAdded)
		}
	}
	t.Log(report.Text())
}
