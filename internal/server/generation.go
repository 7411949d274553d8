package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/thymus/thymus/internal/api"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/monitor"
	"github.com/thymus/thymus/internal/proxy"
	"github.com/thymus/thymus/internal/rule"
)

// generation is all that one set of settings makes. A request ends in the generation in
// which it began.
type generation struct {
	Config
	certificate *tls.Certificate
	engines     []*engine.Engine
	apps        map[string]*application
	console     http.Handler
	notifier    *monitor.Notifier
	// quiet stops the notifier, and waits for that.
	quiet func()
	// inUse is read-locked by each request, and locked for good once the last has ended.
	inUse sync.RWMutex
}

// application is what serves one application's two addresses.
type application struct {
	public, admin http.Handler
	keys          keyring
	chains        *proxy.Chains
}

// open makes a generation that takes over from the previous one, once started. The first
// follows an empty one.
func open(ctx context.Context, cfg Config, metrics *monitor.Metrics, previous *generation) (*generation, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	g := &generation{Config: cfg, apps: map[string]*application{}, quiet: func() {}}
	var err error
	if g.certificate, err = cfg.certificate(); err != nil {
		return nil, err
	}
	metrics.Log = cfg.Log
	if g.notifier, err = cfg.notifier(metrics); err != nil {
		return nil, err
	}
	for _, app := range cfg.Apps {
		app.Engine.App = cmp.Or(app.Engine.App, rule.DefaultApp)
		app.Engine.Decided = metrics.Decided(app.Engine.App, app.Engine.Observe)
		if err := g.add(ctx, app, previous); err != nil {
			return nil, errors.Join(app.Named(err), g.close())
		}
	}
	return g, nil
}

func (g *generation) add(ctx context.Context, app App, previous *generation) error {
	openEngine := engine.Open
	if others := slices.Concat(previous.engines, g.engines); len(others) > 0 {
		same := slices.IndexFunc(others, func(e *engine.Engine) bool { return e.App() == app.Engine.App })
		openEngine = others[max(same, 0)].Beside
	}
	log := g.Log
	if len(g.Apps) > 1 {
		log = log.With("app", app.Engine.App)
	}
	app.Engine.Log = log
	e, err := openEngine(ctx, app.Engine)
	if err != nil {
		return err
	}
	g.engines = append(g.engines, e)
	app.Proxy.Observe, app.Proxy.Secrets, app.Proxy.Log = app.Engine.Observe, cmp.Or(app.Proxy.Secrets, app.Engine.Secrets), log
	app.API.Observe, app.API.Secrets, app.API.Log, app.API.MaxBody = app.Engine.Observe, app.Proxy.Secrets, log, app.Proxy.MaxBody
	app.Proxy.Chains = new(proxy.Chains)
	if same := previous.apps[e.App()]; same != nil {
		app.Proxy.Chains = same.chains
	}
	guarded, err := proxy.New(e, app.Proxy)
	if err != nil {
		return err
	}
	served := &application{public: api.Public(e, app.API, guarded), keys: newKeyring(app.Keys), chains: app.Proxy.Chains}
	if g.AdminListen != "" {
		// Describing its operations would take a tenth of a start.
		admin := sync.OnceValue(func() http.Handler { return api.Admin(e, app.Proxy.MaxBody, log) })
		served.admin = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { admin().ServeHTTP(w, r) })
	}
	g.apps[e.App()] = served
	return nil
}

// start starts the work behind the requests.
func (g *generation) start(ctx context.Context) error {
	for _, e := range g.engines {
		if err := e.Start(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var notifying sync.WaitGroup
	notifying.Go(func() { g.notifier.Run(ctx, g.engines) })
	g.quiet = func() { cancel(); notifying.Wait() }
	return nil
}

// close waits for the generation's requests to end.
func (g *generation) close() error {
	g.quiet()
	g.inUse.Lock()
	var errs []error
	for _, e := range g.engines {
		errs = append(errs, e.Close())
	}
	return errors.Join(errs...)
}
