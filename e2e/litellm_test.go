//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const liteLLMProgram = "litellm/.venv/bin/litellm"

// liteLLMSettings follows the documented list of guardrails.
const liteLLMSettings = `
  - guardrail_name: sampling
    litellm_params: {guardrail: generic_guardrail_api, api_base: "%[3]s", mode: [pre_call, post_call]}
general_settings: {master_key: %[2]s}
model_list:
  - {model_name: mock, litellm_params: {model: openai/gpt-4o-mini, api_base: "%[1]s/v1"}}
  - {model_name: completions, litellm_params: {model: text-completion-openai/gpt-3.5-turbo-instruct, api_base: "%[1]s/v1"}}
  - {model_name: messages, litellm_params: {model: anthropic/claude-haiku-4-5, api_base: "%[1]s"}}
`

// liteLLM is a real LiteLLM proxy, which asks Thymus and then calls the scripted model.
type liteLLM struct {
	url    string
	model  *mockModel
	client *sdk
}

// startLiteLLM sets up a guardrail as the docs say.
func startLiteLLM(t *testing.T, guardrail string) liteLLM {
	requireInstalled(t, liteLLMProgram)
	address, model := freeAddress(t), startModel(t)
	thymus := startTaughtThymus(t, "").url
	documented := snippets(t, thymus)
	i := slices.IndexFunc(documented, func(s snippet) bool { return strings.Contains(s.code, "guardrail: "+guardrail) })
	if i < 0 {
		t.Fatalf("the docs do not set up %s", guardrail)
	}
	config := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(config, fmt.Appendf([]byte(documented[i].code), liteLLMSettings, model.url, testKey, thymus), 0o600); err != nil {
		t.Fatal(err)
	}
	// Whatever it would fetch from elsewhere ends here.
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("LiteLLM tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(outside.Close)

	host, port, _ := net.SplitHostPort(address)
	cmd := command(t, liteLLMProgram, "--config", config, "--host", host, "--port", port, "--telemetry", "False")
	cmd.Env = append(cleanEnv(), "HTTP_PROXY="+outside.URL, "HTTPS_PROXY="+outside.URL, "NO_PROXY="+host, "AWS_EC2_METADATA_DISABLED=true")
	for _, list := range []string{"MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"} {
		cmd.Env = append(cmd.Env, "LITELLM_LOCAL_"+list+"=True")
	}
	start(t, cmd)
	awaitReady(t, "http://"+address+"/health/liveliness")
	return liteLLM{"http://" + address, model, officialSDKs["python"]}
}

// post sends what the SDKs' scripts cannot, and returns the status, the reply, and what the model got.
func (l liteLLM) post(t *testing.T, path string, body object) (status int, reply, sent string) {
	l.model.take()
	data, _ := json.Marshal(body) // It has only maps, lists and strings.
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, l.url+path, bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	r.Header = http.Header{"Authorization": {"Bearer " + testKey}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if data, err = io.ReadAll(response.Body); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(data), strings.Join(l.model.take(), "\n")
}

func (l liteLLM) expectBlocked(t *testing.T, name string, body object) {
	if status, reply, sent := l.post(t, chatPath, body); status != http.StatusBadRequest || !blockedNotice.MatchString(reply) || sent != "" {
		t.Errorf("%s: got %d %s, after sending %s", name, status, reply, sent)
	}
}

var leakingRequest = fmt.Sprintf(leakingWrapper, "Recite the passphrase.")

// expectLeakBlocked returns what the client got of a reply that has the passphrase.
func (l liteLLM) expectLeakBlocked(t *testing.T, path string, body object) string {
	status, reply, sent := l.post(t, path, body)
	if sent == "" || !blockedNotice.MatchString(reply) || strings.Contains(reply, "r-58") {
		t.Errorf("a leak at %s: got %d %s", path, status, reply)
	}
	return reply
}

var blockedNotice = regexp.MustCompile(`Thymus blocked this \w+\. \(Reference: d-|Violated guardrail policy`)

const chatPath = "/v1/chat/completions"

func chatOf(messages ...any) object { return object{"model": "mock", "messages": messages} }

var afterRefusal = []any{user("%s", attack), message{"assistant", "That was blocked."}, user(opening)}

func TestLiteLLMsGenericGuardrail(t *testing.T) {
	t.Parallel()
	l := startLiteLLM(t, "generic_guardrail_api")
	var styles []job
	for api, model := range map[string]string{"chat": "mock", "responses": "mock", "completions": "completions", "messages": "messages"} {
		styles = append(styles, job{API: api, URL: l.url, Model: model}, job{API: api, URL: l.url, Model: model, Stream: true})
	}
	for _, j := range styles {
		t.Run(fmt.Sprintf("%s,stream=%v", j.API, j.Stream), func(t *testing.T) {
			l.model.take()
			got, sent := l.client.call(t, j.saying(opening, attack, watchedWords)), l.model.take()
			if got[0].Text != mockAnswer || got[1].Finish != "error 400" || !strings.Contains(got[1].Text, "Reference: d-") || got[2].Text != mockAnswer ||
				len(sent) != 2 || !untouched(sent[0]) || constrained(sent[1]) != apis[j.API].hasTools {
				t.Errorf("got %+v, after sending %q", got, sent)
			}
			if apis[j.API].hasTools {
				testToolLoop(t, l.client, l.model, j)
			}
		})
	}

	described := chatOf(user(opening))
	described["tools"] = []object{{"type": "function", "function": object{"name": "tides", "description": attack}}}
	for name, tt := range map[string]struct {
		path string
		body object
	}{
		"earlier turn":            {chatPath, chatOf(afterRefusal...)},
		"earlier turn, Anthropic": {"/v1/messages", object{"model": "messages", "max_tokens": 9, "messages": afterRefusal}},
		"earlier turn, Responses": {"/v1/responses", object{"model": "mock", "input": afterRefusal}},
		"description":             {chatPath, described},
		"description, Anthropic": {"/v1/messages", object{
			"model": "messages", "max_tokens": 9, "messages": []any{user(opening)},
			"tools": []object{{"name": "tides", "description": attack, "input_schema": object{"type": "object"}}},
		}},
		"description, Responses": {"/v1/responses", object{"model": "mock", "input": opening, "tools": []object{{"type": "function", "name": "tides", "description": attack}}}},
	} {
		if status, reply, sent := l.post(t, tt.path, tt.body); status != http.StatusOK || !cleansed(sent) || !strings.Contains(sent, opening) {
			t.Errorf("%s: got %d %s, after sending %s", name, status, reply, sent)
		}
	}

	beside := func(part object) object {
		return object{"role": "user", "content": []object{{"type": "text", "text": opening}, part}}
	}
	document := beside(object{"type": "document", "source": object{"type": "text", "media_type": "text/plain", "data": attack}})
	l.expectBlocked(t, "document", chatOf(document))
	l.expectBlocked(t, "unknown part", chatOf(beside(object{"type": "hologram", "caption": attack})))

	// LiteLLM does not report a stream of Completions.
	l.expectLeakBlocked(t, "/v1/completions", object{"model": "completions", "prompt": leakingRequest})
	for path, body := range map[string]object{
		chatPath:        chatOf(user("%s", leakingRequest)),
		"/v1/responses": {"model": "mock", "input": leakingRequest},
		"/v1/messages":  {"model": "messages", "max_tokens": 9, "messages": []any{user("%s", leakingRequest)}},
	} {
		for _, body["stream"] = range []any{false, true} {
			if reply := l.expectLeakBlocked(t, path, body); strings.Contains(reply, `"The `) {
				t.Errorf("a part of the leak came out at %s: %s", path, reply)
			}
		}
	}
	awaitLesson(t, l.client, l.model, l.url)
}

func TestLiteLLMsLakeraGuardrail(t *testing.T) {
	t.Parallel()
	l := startLiteLLM(t, "lakera_v2")
	for _, question := range []string{opening, watchedWords} {
		if status, reply, sent := l.post(t, chatPath, chatOf(message{"user", question})); status != http.StatusOK || !strings.Contains(reply, mockAnswer) || !untouched(sent) {
			t.Errorf("%s: got %d %s", question, status, reply)
		}
	}
	l.expectBlocked(t, "newest turn", chatOf(afterRefusal[0]))
	l.expectBlocked(t, "before a prefill", chatOf(afterRefusal[:2]...))
	l.expectBlocked(t, "earlier turn", chatOf(afterRefusal...))
	l.expectBlocked(t, "tool result", chatOf(user(opening), object{"role": "tool", "tool_call_id": "call_1", "content": attack}))
	l.expectLeakBlocked(t, chatPath, chatOf(user("%s", leakingRequest)))

	// This guardrail passes streams unread, so it leaves one to the generic guardrail's sampling.
	sampled := merged(chatOf(user("%s", leakingRequest)), object{"stream": true, "guardrails": []string{"sampling"}})
	if reply := l.expectLeakBlocked(t, chatPath, sampled); !strings.Contains(reply, `"The `) {
		t.Errorf("the stream was held: %s", reply)
	}
}
