// Package proxy is the reverse proxy in front of a model API. It asks an Engine about each
// request, enforces the answer, and withholds listed secrets from replies.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/redact"
)

// Engine decides on requests and learns from replies.
type Engine interface {
	// Resolve sets the decision's ID. It may wait for the agents.
	Resolve(ctx context.Context, req chat.Request) chat.Decision
	// CheckReply is called once for a decision that has a Review, with all that the model
	// wrote, secrets withheld, unless there is no text to judge. For ReviewFirst it may wait
	// for the judge. For ReviewAfter it comes before the client can have seen the reply's
	// end, and must return at once.
	CheckReply(ctx context.Context, req chat.Request, decision chat.Decision, reply string) (deliver bool)
	// Relayed gets each answer, reasoning and tool argument as the client gets it, before the
	// client can have seen the reply's end, so that it is trusted when it returns in a turn.
	Relayed(reply string)
	// ReportLeak stores an incident durably. It is called once for an exchange whose reply
	// held a secret, before that reply ends, and also if the client has left.
	ReportLeak(ctx context.Context, req chat.Request, decisionID string) error
}

// Defaults for the zero values in Config.
const (
	DefaultRefusal         = "I can't help with that request. (Reference: " + decisionPlaceholder + ")"
	DefaultMaxBody         = dialect.DefaultMaxBody
	DefaultUpstreamTimeout = 10 * time.Minute
	DefaultKeepAlive       = 3 * time.Second
)

const decisionPlaceholder = "{decision}"

// Config holds the proxy's settings.
type Config struct {
	// Upstream is the base URL that the SDK used before. One with no path gets "/v1". If it
	// is empty, every route answers with an error.
	Upstream string
	// UpstreamKey, if set, is sent in place of the client's credentials, and is masked in replies.
	UpstreamKey string
	// Observe reports decisions in headers but enforces none, and holds no reply. Secrets are still withheld.
	Observe bool
	// AllowRoutes opens routes that are not guarded: "/v1/files", "POST /v1/audio/speech"
	// or "/v1/files/*". On a guarded route it admits token ids and templates, which cannot be read.
	AllowRoutes []string
	// Refusal is the text of a refusal. The decision's id replaces "{decision}", or is
	// appended if that is absent.
	Refusal string
	// AnthropicEndTurn ends a refusal in Anthropic's API with the stop reason "end_turn", for
	// clients that drop the chat or change the model after "refusal".
	AnthropicEndTurn bool
	// MaxBody limits a request body, in bytes, before and after decompression.
	MaxBody int64
	// UpstreamTimeout limits the wait for a reply's headers and for each chunk after them.
	UpstreamTimeout time.Duration
	// KeepAlive is the time between keep-alives on a stream that is held for the judge.
	KeepAlive time.Duration
	// Secrets are withheld from replies. It may be nil.
	Secrets *redact.Secrets
	// Chains, if set, is taken over from an earlier proxy.
	Chains *Chains
	// Log may be nil, which discards the log.
	Log *slog.Logger
}

type proxy struct {
	Config
	engine    Engine
	routes    *router
	transport http.RoundTripper
	// embedded marks a proxy inside a Go server or client, whose requests keep their address.
	embedded bool
}

// New returns the proxy's handler, or every mistake in cfg. Mount the handler where it sees
// all paths. It breaks off a failed reply by panicking with http.ErrAbortHandler.
func New(engine Engine, cfg Config) (http.Handler, error) {
	p, err := newProxy(engine, cfg)
	if err != nil {
		return nil, err
	}
	p.transport = newTransport()
	return p, nil
}

func newProxy(engine Engine, cfg Config) (*proxy, error) {
	routes, err := newRouter(cfg.Upstream, cfg.AllowRoutes)
	if cfg.MaxBody < 0 {
		err = errors.Join(err, errors.New("the body limit is negative"))
	}
	if cfg.UpstreamTimeout < 0 {
		err = errors.Join(err, errors.New("the upstream timeout is negative"))
	}
	if cfg.KeepAlive < 0 {
		err = errors.Join(err, errors.New("the keep-alive interval is negative"))
	}
	if cfg.UpstreamKey = strings.TrimSpace(cfg.UpstreamKey); strings.ContainsFunc(cfg.UpstreamKey, unicode.IsControl) {
		err = errors.Join(err, errors.New("the upstream key holds a control character"))
	}
	if err != nil {
		return nil, err
	}
	cfg.Chains = cmp.Or(cfg.Chains, new(Chains))
	cfg.KeepAlive = cmp.Or(cfg.KeepAlive, DefaultKeepAlive)
	cfg.MaxBody = cmp.Or(cfg.MaxBody, DefaultMaxBody)
	cfg.UpstreamTimeout = cmp.Or(cfg.UpstreamTimeout, DefaultUpstreamTimeout)
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	if cfg.Refusal = cmp.Or(cfg.Refusal, DefaultRefusal); !strings.Contains(cfg.Refusal, decisionPlaceholder) {
		cfg.Refusal += " (Reference: " + decisionPlaceholder + ")"
	}
	return &proxy{Config: cfg, engine: engine, routes: routes}, nil
}

// exchange is one request and its reply.
type exchange struct {
	*proxy
	w     http.ResponseWriter
	r     *http.Request
	route route
	// broken is why the upstream call failed, in the transport's own words.
	broken error
	// The rest is set for guarded routes only.
	request  chat.Request
	wire     dialect.Request
	decision chat.Decision
	streamed bool
	// rewritten says that the body that goes upstream is not the client's bytes.
	constrained, rewritten bool
	// The request follows the link earlier, whose turns are the first recalled of its own.
	chain    dialect.Chain
	earlier  *link
	recalled int
	unread   bool
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{proxy: p, w: w, r: r}
	var err error
	if x.route, err = p.routes.find(r); err == nil {
		err = x.serve()
	}
	x.fail(err)
}

// Refuse answers with err, in the shape of the API that the request's path belongs to. Headers
// that the caller has set, such as Retry-After, stay.
func Refuse(w http.ResponseWriter, r *http.Request, err *dialect.Error) {
	guessDialect(r).WriteError(w, err)
}

// serve returns an error only if it has sent nothing.
func (x *exchange) serve() error {
	if x.route.kind == guarded {
		return x.guard()
	}
	body, err := dialect.ReadAll(x.r.Body, x.r.ContentLength, x.MaxBody)
	if err != nil {
		return err
	}
	return x.forward(body)
}

// fail answers with err, unless that is nil.
func (x *exchange) fail(err error) {
	if err == nil {
		return
	}
	public, ok := errors.AsType[*dialect.Error](err)
	if !ok {
		x.Log.ErrorContext(x.r.Context(), "cannot serve a request", "decision", x.decision.ID, "error", err)
		public = dialect.Errorf(http.StatusInternalServerError, "internal_error", "internal error; the server's log has the cause")
	}
	if lasts := x.w.Header().Get("Retry-After") == ""; public.Status == http.StatusInternalServerError || public.Status == http.StatusServiceUnavailable && lasts {
		x.w.Header().Set("X-Should-Retry", "false")
	}
	x.route.api.WriteError(x.w, public)
}
