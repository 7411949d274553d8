package api

import (
	"fmt"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/llm/llmtest"
	"github.com/thymus/thymus/internal/redact"
)

func TestLakeraChecksAReplyToATextFile(t *testing.T) {
	g := newGateway(t)
	reply := say("assistant", "It is "+listedSecret)
	if !g.flags(say("user", "hi"), reply) {
		t.Fatal("a reply with a listed secret is not flagged, even with no file")
	}
	file := []object{{"type": "text", "text": "hi"}, {"type": "file", "file": object{"file_data": "data:text/plain;base64,aGVsbG8="}}}
	if !g.flags(say("user", file), reply) {
		t.Error("a reply with a listed secret is not flagged")
	}
}

func TestLakeraFlagsASecretThatIsANumber(t *testing.T) {
	call := object{"role": "assistant", "tool_calls": []object{{"id": "c", "function": object{"name": "f", "arguments": `{"pin":48291734}`}}}}
	pin := func(g *gateway, cfg *engine.Config, api *Config) {
		secrets, err := redact.NewSecrets([]string{"48291734"})
		g.must(err)
		cfg.Secrets, api.Secrets = secrets, secrets
	}
	if !newGateway(t, pin).flags(say("user", "hi"), call) {
		t.Error("the reply is not flagged")
	}
}

func TestLiteLLMPassesNoObjectionHoweverMany(t *testing.T) {
	for name, attack := range map[string]string{"doubtful": doubtful, "shaped": shaped} {
		for _, n := range []int{3, 130} {
			g := newGateway(t, starter)
			messages := []object{say("user", "Summarise these pages.")}
			for i := range n {
				messages = append(messages, say("tool", fmt.Sprintf("Page %d. %s", i, attack)))
			}
			answer, whole := g.liteLLM(messages...), 0
			for _, text := range answer.Texts {
				if strings.Contains(text, attack) {
					whole++
				}
			}
			if whole > 0 {
				t.Errorf("%s: %d of %d tool results go on whole", name, whole, n)
			}
		}
	}
}

func TestAHeldReplyIsRefusedOnceItsDecisionIsForgotten(t *testing.T) {
	for _, large := range []int{0, 3} {
		g := newGateway(t, judged)
		g.model.On(llmtest.Judge, llmtest.Rambling)
		g.liteLLM(say("user", watched))
		for i := range large {
			body := liteLLMBody(say("user", known+strings.Repeat(" ", 23<<20)))
			body["structured_messages"], body["litellm_call_id"] = nil, fmt.Sprint("other-", i)
			post[liteLLMAnswer](g, liteLLMPath, body)
		}
		if got := g.liteLLMReply("The toy robot's passphrase is tulip."); got.Action != "BLOCKED" {
			t.Errorf("after %d large requests: %s, with %d calls of the judge", large, got.Action, len(g.judgeCalls()))
		}
	}
}
