package proxy

import (
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/redact"
)

func TestASecretThatIsANumberIsWithheldFromAToolCall(t *testing.T) {
	secrets, err := redact.NewSecrets([]string{"48291734"})
	if err != nil {
		t.Fatal(err)
	}
	const ask = `{"model":"m","stream":false,"messages":[{"role":"user","content":"hi"}]}`
	const args = `{"pin":48291734,"tries":3}`
	for _, c := range []struct{ path, request, reply string }{
		{"/v1/messages", ask, `{"type":"message","content":[{"type":"tool_use","id":"t","name":"f","input":` + args + `}]}`},
		{"/api/chat", ask, `{"message":{"role":"assistant","tool_calls":[{"function":{"name":"f","arguments":` + args + `}}]},"done":true}`},
		{"/v1beta/models/m:generateContent", `{"contents":[{"parts":[{"text":"hi"}]}]}`, `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"f","args":` + args + `}}]}}]}`},
	} {
		r := newRig(t, Config{Secrets: secrets}, answers(200, c.reply))
		_, got := r.do("POST "+c.path, c.request)
		equal(t, c.path, got, strings.Replace(c.reply, "48291734", `"[withheld]"`, 1))
		equal(t, "leaks", len(r.engine.leaks.all()), 1)
	}
}
