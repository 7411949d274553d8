package api

import (
	"context"
	"io"
	"log/slog"
	"net/http"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/redact"
)

// Engine decides on requests. It must be safe for concurrent use.
type Engine interface {
	Resolve(context.Context, chat.Request) chat.Decision
}

// Config holds the settings of the check API and the webhooks.
type Config struct {
	// MaxBody limits a request body, in bytes. Zero stands for dialect.DefaultMaxBody.
	MaxBody int64
	// Observe keeps the webhooks from blocking or editing a request.
	Observe bool
	// PassEscalations lets through a request that only the scorer suspects, where a webhook
	// cannot constrain it.
	PassEscalations bool
	// Secrets are withheld from reported replies. It may be nil.
	Secrets *redact.Secrets
	// Log may be nil, which discards the log.
	Log *slog.Logger
}

const (
	checkPath   = "/v1/check"
	replyPath   = "/v1/reply"
	lakeraPath  = "/v2/guard"
	liteLLMPath = "/beta/litellm_basic_guardrail_api"
)

// IsOwn reports whether path belongs to the check API or to a webhook.
func IsOwn(path string) bool {
	return path == checkPath || path == replyPath || path == lakeraPath || path == liteLLMPath
}

// Public returns what applications talk to: the check API and /healthz, with every other
// path left to the proxy. It is not a ServeMux, which would redirect an unclean path
// that the proxy must judge itself.
func Public(e Engine, cfg Config, proxy http.Handler) http.Handler {
	check := Check(e, cfg.MaxBody)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case checkPath:
			check.ServeHTTP(w, r)
		case "/healthz":
			health(w, r)
		default:
			proxy.ServeHTTP(w, r)
		}
	})
}

func health(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"status":"ok"}`+"\n") // An error means that the client has left.
}
