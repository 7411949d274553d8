package proxy

import (
	"net/http"
	"net/url"
	"path"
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
			if strings.HasPrefix(tt.route, "GET") {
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
	f.Fuzz(func(t *testing.T, method, decoded string) {
		found, err := rt.find(&http.Request{Method: method, URL: &url.URL{Path: decoded}, ContentLength: 1})
		if err != nil {
			return
		}
		equal(t, "host", found.target.Host, "model.test")
		upstreamSees := strings.ToUpper(path.Clean(found.target.Path))
		if !strings.HasPrefix(upstreamSees, "/OPENAI") || strings.Contains(upstreamSees, "/CHAT/COMPLETIONS") && found.kind != guarded {
			t.Errorf("%s %q goes to %q as kind %d", method, decoded, found.target.Path, found.kind)
		}
	})
}
