package thymus

import (
	"net/http"

	"github.com/thymus/thymus/internal/proxy"
)

// Middleware guards a handler that serves the API of OpenAI, Anthropic, Gemini or Ollama,
// under any prefix, as the proxy would. Its other routes are left alone, except those that
// could reach a model unread, such as batches, which are denied unless
// [Options.AllowRoutes] has them.
func (g *Guard) Middleware(next http.Handler) http.Handler {
	return must(proxy.Middleware(g.engine, g.proxy, next))
}

// RoundTripper guards a client's calls to those APIs, at any host. Give it to an SDK as the
// Transport of its HTTP client. A refusal comes back as the model's reply would. A nil next
// stands for http.DefaultTransport.
func (g *Guard) RoundTripper(next http.RoundTripper) http.RoundTripper {
	return must(proxy.RoundTripper(g.engine, g.proxy, next))
}

// must is for the proxy's settings, which Open has checked.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
