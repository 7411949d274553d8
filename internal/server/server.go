package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/console"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/monitor"
)

// Server serves until Shutdown. Reload and Shutdown must not be called at the same time.
type Server struct {
	// current is nil once the server has stopped.
	current atomic.Pointer[generation]
	// retiring counts the earlier generations whose requests have not all ended.
	retiring sync.WaitGroup

	public, admin *site // admin may be nil
	// exposed means that the public address is not loopback.
	exposed                bool
	failed                 chan error
	load                   load
	draining, reloadFailed atomic.Bool
	metrics                *monitor.Metrics
	// scrapers holds the hashes of the tokens that were last allowed to read the metrics.
	scrapers sync.Map
}

func (c Config) withDefaults() Config {
	limit := int64(DefaultMaxInFlight)
	for _, app := range c.Apps {
		limit = max(limit, 2*app.Proxy.MaxBody)
	}
	c.MaxInFlight = cmp.Or(c.MaxInFlight, limit)
	c.ShutdownGrace = cmp.Or(c.ShutdownGrace, DefaultShutdownGrace)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	return c
}

// Start opens the database and the addresses, and returns once requests are being served.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	s := &Server{failed: make(chan error, 2)}
	s.measure()
	g, err := open(ctx, cfg.withDefaults(), s.metrics, new(generation))
	if err != nil {
		return nil, err
	}
	if err = s.listen(g); err == nil {
		err = s.install(ctx, g)
	}
	if err != nil {
		for _, site := range s.sites() {
			_ = site.listener.Close() // Nothing was accepted.
		}
		return nil, errors.Join(err, g.close())
	}
	for _, site := range s.sites() {
		go func() { s.failed <- site.serve() }()
	}
	return s, nil
}

func (s *Server) measure() {
	s.metrics = monitor.NewMetrics()
	s.metrics.Gauge("thymus_bytes_in_flight", "Bytes of the requests that are being served.", func() float64 { return float64(s.load.inFlight.Load()) })
	s.metrics.Counter("thymus_shed_requests_total", "Requests turned away for want of room.", func() float64 { return float64(s.load.shed.Load()) })
	s.metrics.Gauge("thymus_reload_failed", "1 if the last reload kept the earlier settings.", func() float64 {
		if s.reloadFailed.Load() {
			return 1
		}
		return 0
	})
}

func (s *Server) listen(g *generation) (err error) {
	var secure *tls.Config
	if g.certificate != nil {
		secure = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return cmp.Or(s.current.Load(), g).certificate, nil
		}}
	}
	if s.public, err = listen("listen", g.Listen, secure, s.handle(s.servePublic), g.Log); err != nil {
		return err
	}
	s.exposed = !s.public.address().IP.IsLoopback()
	if g.AdminListen != "" {
		s.admin, err = listen("admin-listen", g.AdminListen, secure.Clone(), s.handle(s.serveAdmin), g.Log)
	}
	return err
}

func (s *Server) sites() (sites []*site) {
	for _, site := range []*site{s.public, s.admin} {
		if site != nil {
			sites = append(sites, site)
		}
	}
	return sites
}

// install starts a generation's engines, and sends it the requests from now on.
func (s *Server) install(ctx context.Context, g *generation) error {
	if err := g.start(ctx); err != nil {
		return err
	}
	g.console = console.New(g.engines, console.Config{Log: g.Log, ProxyURL: s.URL(), Demo: g.Demo})
	s.metrics.Follow(g.engines)
	s.load.limit.Store(g.MaxInFlight)
	if old := s.current.Swap(g); old != nil {
		for _, e := range old.engines {
			e.StandDown()
		}
		s.retiring.Go(func() {
			if err := old.close(); err != nil {
				g.Log.Error("could not close the earlier settings' engines", "error", err)
			}
		})
	}
	return nil
}

// Reload puts the settings that read gives in force, or logs why it keeps the old ones.
// Requests under way end under the old ones, and what is remembered of traffic stays.
func (s *Server) Reload(ctx context.Context, read func() (Config, error)) {
	old := s.current.Load()
	cfg, err := read()
	if err == nil {
		err = s.replace(ctx, old, cfg)
	}
	if s.reloadFailed.Store(err != nil); err != nil {
		old.Log.Error("kept the earlier settings, because the new ones cannot be used", "error", err)
	} else {
		old.Log.Info("reloaded the settings")
	}
}

func (s *Server) replace(ctx context.Context, old *generation, cfg Config) error {
	was, now := old.Apps[0].Engine, cfg.Apps[0].Engine
	if cfg.Listen != old.Listen || cfg.AdminListen != old.AdminListen || now.DB != was.DB || now.Redis != was.Redis || (cfg.TLSCert == "") != (old.TLSCert == "") {
		return errors.New("a change of listen, admin-listen, db or redis, or turning TLS on or off, needs a restart")
	}
	g, err := open(ctx, cfg.withDefaults(), s.metrics, old)
	if err != nil {
		return err
	}
	if err := s.install(ctx, g); err != nil {
		return errors.Join(err, g.close())
	}
	return nil
}

// Engines returns those in force, the default application's first.
func (s *Server) Engines() []*engine.Engine { return s.current.Load().engines }

// URL returns the root of the proxy and the check API.
func (s *Server) URL() string { return s.public.url() }

// AdminURL returns the root of the admin API and the console, or "" if there is none.
func (s *Server) AdminURL() string {
	if s.admin == nil {
		return ""
	}
	return s.admin.url()
}

// Exposed reports whether other machines can reach URL.
func (s *Server) Exposed() bool { return s.exposed }

// Failed gives the error of an address that has stopped serving.
func (s *Server) Failed() <-chan error { return s.failed }

// Shutdown lets replies finish, breaks off those that outlast the grace, and closes the database.
// The end of ctx cuts only the drain delay short.
func (s *Server) Shutdown(ctx context.Context) error {
	g := s.current.Load()
	s.draining.Store(true)
	// Clients then reconnect, which lets a balancer send them elsewhere.
	s.public.server.SetKeepAlivesEnabled(false)
	select {
	case <-time.After(g.DrainDelay):
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.ShutdownGrace)
	defer cancel()
	var errs []error
	for _, site := range s.sites() {
		if site.server.Shutdown(ctx) != nil {
			errs = append(errs, errors.New("some replies outlasted --shutdown-grace, and were broken off"), site.server.Close())
		}
	}
	s.current.Store(nil)
	s.retiring.Wait()
	return errors.Join(append(errs, g.close())...)
}
