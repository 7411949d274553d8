package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/openai"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/redact"
)

// Engine is what the check API and the webhooks need of an *engine.Engine.
type Engine interface {
	Resolve(context.Context, chat.Request) chat.Decision
	Inspect(chat.Conversation) chat.Decision
	Objections(decision chat.Decision, passEscalations bool) []chat.Match
	Replies() *engine.Replies
}

// Config holds the settings of the check API and the webhooks.
type Config struct {
	// MaxBody limits a request body, in bytes. Zero stands for dialect.DefaultMaxBody.
	MaxBody int64
	// Observe keeps the webhooks from blocking or editing a request.
	Observe bool
	// PassEscalations has the webhooks let through what only the scorer suspects.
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

// endpoint answers a JSON body with another, and with status 200 whatever the verdict.
type endpoint struct {
	serve func(*call, []byte) (any, error)
	// pass is a webhook's answer that blocks nothing.
	pass any
}

var endpoints = map[string]endpoint{
	checkPath:   {serve: (*call).check},
	replyPath:   {serve: (*call).reply},
	lakeraPath:  {serve: (*call).lakera, pass: lakeraVerdict("", false)},
	liteLLMPath: {serve: (*call).liteLLM, pass: liteLLMPass},
}

// IsOwn reports whether path belongs to the check API or to a webhook.
func IsOwn(path string) bool { return endpoints[path].serve != nil }

type public struct {
	Config
	engine  Engine
	replies *engine.Replies
	proxy   http.Handler
}

// call is one request to an endpoint.
type call struct {
	*public
	w http.ResponseWriter
	r *http.Request
}

// Public returns what applications talk to: the check API, the webhooks and /healthz, with
// every other path left to the proxy. It is not a ServeMux, which would redirect an unclean
// path that the proxy must judge itself.
func Public(e Engine, cfg Config, proxy http.Handler) http.Handler {
	cfg.MaxBody = cmp.Or(cfg.MaxBody, dialect.DefaultMaxBody)
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	return &public{cfg, e, e.Replies(), proxy}
}

func (p *public) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	case IsOwn(path):
		(&call{p, w, r}).serve(endpoints[path])
	case path == "/healthz":
		health(w, r)
	default:
		p.proxy.ServeHTTP(w, r)
	}
}

// serve reads the body as JSON whatever its Content-Type.
func (c *call) serve(e endpoint) {
	if c.r.Method != http.MethodPost {
		c.w.Header().Set("Allow", http.MethodPost)
		writeError(c.w, dialect.Errorf(http.StatusMethodNotAllowed, "method_not_allowed", "%s takes POST, with a JSON body", c.r.URL.Path))
		return
	}
	if c.Observe {
		c.w.Header().Set(dialect.HeaderMode, "observe")
	}
	var result any
	_, body, err := dialect.ReadBody(c.r, c.MaxBody)
	if err == nil {
		// A file saved on Windows and posted with curl may start with a byte order mark.
		result, err = e.serve(c, bytes.TrimPrefix(body, []byte("\ufeff")))
	}
	if err != nil && e.pass != nil {
		// A gateway shows its operator little of an error, and blocks the request for it.
		c.Log.WarnContext(c.r.Context(), "cannot read what a gateway sent", "path", c.r.URL.Path, "error", err, "enforced", !c.Observe)
		if c.Observe {
			result, err = e.pass, nil
		}
	}
	if err != nil {
		writeError(c.w, err)
		return
	}
	c.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(c.w).Encode(result) // An error means that the client has left.
}

// resolve decides on a conversation, and says so in the headers.
func (c *call) resolve(conversation chat.Conversation, caller string) (chat.Request, chat.Decision) {
	request := dialect.NewRequest(c.r.Header, conversation, caller)
	decision := c.engine.Resolve(c.r.Context(), request)
	dialect.Announce(c.w.Header(), decision)
	return request, decision
}

func writeError(w http.ResponseWriter, err error) {
	public, ok := errors.AsType[*dialect.Error](err)
	if !ok {
		public = dialect.Invalid("the request could not be read")
	}
	openai.Chat{}.WriteError(w, public)
}

func health(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"status":"ok"}`+"\n") // An error means that the client has left.
}
