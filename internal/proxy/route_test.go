package proxy

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestRoutes(t *testing.T) {
	tests := []struct {
		base, allow, route string
		// want is the upstream's path, after "guarded " if it was checked, or part of an error.
		want string
	}{
		{"", "", "POST /v1/chat/completions", "guarded /v1/chat/completions"},
		{"/v1/", "", "POST /chat/completions", "guarded /v1/chat/completions"},
		{"/openai/v1", "", "POST /v1/chat/completions", "guarded /openai/v1/chat/completions"},
		{"/v1beta/openai/", "", "POST /v1beta/openai/chat/completions", "guarded /v1beta/openai/chat/completions"},
		{"/d/m?version=1", "", "POST /v1/chat/completions?a=b", "guarded /d/m/chat/completions?version=1&a=b"},
		{"", "", "GET /v1/models", "/v1/models"},
		{"", "", "GET /v1/models/org%2Fm:1", "/v1/models/org/m:1"},
		{"", "", "POST /embeddings", "/v1/embeddings"},
		{"", "", "POST /v1/moderations", "/v1/moderations"},
		{"", "", "DELETE /v1/models/m", `--allow-route \"DELETE /v1/models/m\"`},
		{"", "", "GET /v1/models/../files", `--allow-route \"GET /v1/files\"`},
		{"", "", "POST /v1/Chat/Completions", "--allow-route"},

		{"/anthropic", "", "POST /v1/messages?beta=true", "guarded /anthropic/v1/messages?beta=true"},
		{"/anthropic", "", "POST /anthropic/v1/messages", "guarded /anthropic/v1/messages"},
		{"/api/v1", "", "POST /v1/messages", "guarded /api/v1/messages"},
		{"/api/v1", "", "POST /api/v1/messages", "guarded /api/v1/messages"},
		{"/anthropic", "", "POST /v1/messages/count_tokens", "/anthropic/v1/messages/count_tokens"},
		{"/gemini", "", "GET /v1/models?key=k", "/gemini/v1/models?key=k"},
		{"/gemini", "", "POST /v1/models/m:generateContent", "guarded /gemini/v1/models/m:generateContent"},
		{"/v1beta", "", "POST /v1beta/models/m:generateContent", "guarded /v1beta/models/m:generateContent"},
		{"/v1beta", "", "POST /models/m:streamGenerateContent", "guarded /v1beta/models/m:streamGenerateContent"},
		{"", "", "POST /v1beta1/publishers/google/models/m:generateContent", "guarded /v1beta1/publishers/google/models/m:generateContent"},
		{"", "", "POST /v1beta/models/m:batchEmbedContents", "/v1beta/models/m:batchEmbedContents"},
		{"", "", "POST /v1beta/openai/chat/completions", "guarded /v1beta/openai/chat/completions"},
		{"", "", "GET /v1beta/models", "/v1beta/models"},
		{"/api", "", "POST /api/chat", "guarded /api/chat"},
		{"/ollama", "", "POST /api/generate", "guarded /ollama/api/generate"},
		{"/ollama", "", "GET /", "/ollama/"},
		{"", "", "HEAD /", "/"},
		{"", "", "GET /api/version", "/api/version"},
		{"", "", "POST /api/show", "/api/show"},
		{"", "", "POST /openai/deployments/m/embeddings?api-version=1", "/openai/deployments/m/embeddings?api-version=1"},
		{"/openai", "", "POST /openai/responses", "guarded /openai/responses"},
		{"/openai/v1", "", "POST /openai/v1/responses", "guarded /openai/v1/responses"},
		{"", "", "POST /responses/compact", "guarded /v1/responses/compact"},
		{"", "", "POST /v1/responses/input_tokens", "/v1/responses/input_tokens"},
		{"", "", "POST /v1/messages/batches", `"type":"permission_error"`},
		{"", "", "POST /v1beta/models/m:batchGenerateContent", `"status":"PERMISSION_DENIED"`},
		{"", "", "GET /v1/models/m:generateContent", "is not guarded"},
		{"", "", "POST /api/create", `"error":"thymus: POST /api/create is not guarded`},
		{"", "/v1/responses", "POST /v1/responses", "guarded /v1/responses"},
		{"", "/v1/threads/*", "POST /v1/threads/t/messages", "/v1/threads/t/messages"},
		{"", "/*", "POST /x/V1/Messages", "guarded /x/V1/Messages"},
		{"", "/*", "POST /v1beta/models/org/m:generateContent", "guarded /v1beta/models/org/m:generateContent"},

		{"", "/v1/files", "POST /v1/files", "/v1/files"},
		{"", "/v1/files", "POST /files", "/v1/files"},
		{"", "/v1/files", "GET /v1/files/f1", "is not guarded"},
		{"", "/v1/files/*", "GET /v1/files/f1/content", "/v1/files/f1/content"},
		{"", "/v1/files/*", "GET /v1/filesystem", "is not guarded"},
		{"", "post /v1/audio/speech", "POST /v1/audio/speech", "/v1/audio/speech"},
		{"", "POST /v1/audio/speech", "PUT /v1/audio/speech", "is not guarded"},
		{"/ollama/v1", "/api/tags", "GET /api/tags", "/ollama/api/tags"},
		{"/openai/v1", "/openai/v1/files", "GET /v1/files", "/openai/v1/files"},

		{"", "/v1/chat/completions", "POST /v1/chat/completions", "guarded /v1/chat/completions"},
		{"", "/v1/files/*", "POST /v1/files/%2e%2e/chat//completions/", "guarded /v1/chat/completions"},
		{"", "/*", "POST /v1/chat%2F%63ompletions", "guarded /v1/chat/completions"},
		{"", "/*", "POST /V1/CHAT/Completions", "guarded /V1/CHAT/Completions"},
		{"", "/*", "PUT /v1/chat/completions", "guarded /v1/chat/completions"},
		{"", "/*", "POST /deployments/m/chat/completions", "guarded /deployments/m/chat/completions"},
		{"", "/*", "GET /v1/chat/completions/c1", "/v1/chat/completions/c1"},
		{"", "/*", "POST /v1/chat/completions/batch", "not even --allow-route"},
		{"", "/*", "POST /v1/chat/completions.json", "not even --allow-route"},
		{"", "/*", "POST /v1/chat%252Fcompletions", "invalid_path"},
		{"", "/*", "POST /v1/chat;a/completions", "invalid_path"},
		{"", "/*", "POST /v1/chat%5Ccompletions", "invalid_path"},
	}
	for _, tt := range tests {
		t.Run(tt.route, func(t *testing.T) {
			cfg, body := Config{Upstream: tt.base}, hello
			if tt.allow != "" {
				cfg.AllowRoutes = []string{tt.allow}
			}
			if strings.HasPrefix(tt.route, "GET") || strings.HasPrefix(tt.route, "HEAD") {
				body = ""
			}
			r := newRig(t, cfg, answers(200, "{}"))
			if a, text := r.do(tt.route, body); a.status != 200 {
				contains(t, "error", text, tt.want)
				equal(t, "an error was expected", strings.HasPrefix(tt.want, "/") || len(r.received.all()) > 0, false)
				return
			}
			equal(t, "route", strings.Repeat("guarded ", len(r.engine.checked.all()))+r.received.all()[0].target, tt.want)
		})
	}
}

func FuzzNoRouteGoesRoundTheGuard(f *testing.F) {
	rt, err := newRouter("http://model.test/openai/v1", []string{"/*"})
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{completions, "/openai/v1/chat/x/../Completions/", "/v1/models/../chat/completionſ"} {
		f.Add(http.MethodPost, seed)
	}
	writes := regexp.MustCompile(`/CHAT/COMPLETIONS|(/COMPLETIONS|/RESPONSES|/V1/MESSAGES|:(STREAM)?GENERATECONTENT|/API/CHAT|/API/GENERATE)$`)
	f.Fuzz(func(t *testing.T, method, decoded string) {
		found, err := rt.find(&http.Request{Method: method, URL: &url.URL{Path: decoded}, ContentLength: 1})
		if err != nil {
			return
		}
		equal(t, "host", found.target.Host, "model.test")
		upstreamSees := strings.ToUpper(path.Clean(found.target.Path))
		if !strings.HasPrefix(upstreamSees, "/OPENAI") || writes.MatchString(upstreamSees) && found.kind != guarded {
			t.Errorf("%s %q goes to %q as kind %d", method, decoded, found.target.Path, found.kind)
		}
	})
}
