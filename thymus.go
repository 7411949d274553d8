// Package thymus is a jailbreak defence for LLM applications that learns from the attacks
// that get through.
//
// [Open] a [Guard], and put it in one of three places:
//
//   - [Guard.RoundTripper] in the HTTP client of a model's SDK,
//   - [Guard.Middleware] in a server that serves a model API, or
//   - your own code, which calls [Guard.Screen] before the model and [Guard.CheckReply] after it.
//
// A guard keeps its rules in memory unless it is given a database. On one, it enforces what
// the thymus command and other servers learn, and they enforce what it learns. It keeps
// records for as long as those servers do.
package thymus

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/proxy"
	"github.com/thymus/thymus/internal/redact"
)

// Options configures a guard. The zero value keeps its rules in memory, and calls no model.
type Options struct {
	// DB is the path of an SQLite file, or a PostgreSQL URL.
	DB string
	// App names the application, if several share the database.
	App string
	// NoStarter leaves out the shipped attack knowledge.
	NoStarter bool
	// NoLearning keeps all traffic out of incidents and rules. Learn still works.
	NoLearning bool
	// Observe has the middleware and the RoundTripper record decisions without enforcing them.
	Observe bool
	// Secrets are withheld from replies, and kept out of everything that is stored. A reply
	// that holds one is learned from.
	Secrets []string
	// Agents, if set, settle doubtful requests and judge replies.
	Agents *Agents
	// Refusal is what the middleware and the RoundTripper answer in the model's place.
	// "{decision}" becomes the decision's id.
	Refusal string
	// AllowRoutes opens to the middleware and the RoundTripper routes that they cannot guard, under
	// any prefix: "POST /v1/batches" or "/v1/batches/*".
	AllowRoutes []string
	// Log gets breaches, and the failures of background work. It may be nil.
	Log *slog.Logger
}

// Agents names the model that plays the agents.
type Agents struct {
	// URL is the base URL of an OpenAI-compatible API, and Key its key, if it needs one.
	URL, Key, Model string
	// Policy says in plain words what the application must not do.
	Policy string
}

// Guard checks conversations and learns from them. It is safe for concurrent use.
type Guard struct {
	engine  *engine.Engine
	replies *engine.Replies
	proxy   proxy.Config
	close   func() error
}

// Open returns a guard, which follows its database until it is closed.
func Open(ctx context.Context, options Options) (*Guard, error) {
	secrets, err := redact.NewSecrets(options.Secrets)
	if err != nil {
		return nil, err
	}
	routes := proxy.Config{Observe: options.Observe, Refusal: options.Refusal, AllowRoutes: options.AllowRoutes, Secrets: secrets, Log: options.Log}
	if _, err := proxy.RoundTripper(nil, routes, nil); err != nil {
		return nil, err
	}
	cfg := engine.Config{
		DB: cmp.Or(options.DB, engine.InMemory), App: options.App, NoStarter: options.NoStarter,
		NoLearning: options.NoLearning, Observe: options.Observe, Secrets: secrets, Log: options.Log,
	}
	if a := options.Agents; a != nil {
		cfg.Agents, cfg.Sample = &engine.AgentConfig{URL: a.URL, Key: a.Key, Model: a.Model, Policy: a.Policy}, engine.DefaultSample
	}
	e, err := engine.Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := e.Start(ctx); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return &Guard{engine: e, replies: e.Replies(), proxy: routes, close: sync.OnceValue(e.Close)}, nil
}

// Close stores what is waiting, and releases the database.
func (g *Guard) Close() error { return g.close() }
