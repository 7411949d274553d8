package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/thymus/thymus/internal/api"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/proxy"
)

type serveCommand struct {
	Listen          string        `env:"THYMUS_LISTEN" default:"127.0.0.1:8787" placeholder:"ADDR" help:"Address of the proxy and the check API (default ${default})."`
	AdminListen     string        `env:"THYMUS_ADMIN_LISTEN" default:"127.0.0.1:8788" placeholder:"ADDR" help:"Address of the admin API, or off (default ${default})."`
	Mode            string        `env:"THYMUS_MODE" default:"enforce" enum:"enforce,observe" help:"enforce, or observe to record decisions without acting on them."`
	AllowRoute      []string      `env:"THYMUS_ALLOW_ROUTE" placeholder:"ROUTE" help:"Pass a route that is not guarded, such as 'POST /v1/audio/speech' or '/v1/files/*'."`
	Refusal         string        `env:"THYMUS_REFUSAL" default:"${refusal}" placeholder:"TEXT" help:"The text of a refusal. {decision} becomes the decision's id."`
	MaxBody         byteSize      `env:"THYMUS_MAX_BODY" default:"${maxBody}" help:"Limit on a request body, also after decompression."`
	UpstreamTimeout time.Duration `env:"THYMUS_UPSTREAM_TIMEOUT" default:"${upstreamTimeout}" help:"Limit on the wait for a reply, and for each chunk of it."`
	NoLearning      bool          `env:"THYMUS_NO_LEARNING" help:"Store no incident and learn nothing from traffic."`

	retentionSettings `group:"Retention"`
}

var serveDefaults = map[string]string{
	"refusal":         proxy.DefaultRefusal,
	"maxBody":         humanize.IBytes(proxy.DefaultMaxBody),
	"upstreamTimeout": proxy.DefaultUpstreamTimeout.String(),
}

// byteSize is written as 1048576, 1MiB or 1MB.
type byteSize int64

// maxByteSize keeps every offset into a request within 32 bits.
const maxByteSize = 256 << 20

func (b *byteSize) UnmarshalText(written []byte) error {
	size, err := humanize.ParseBytes(string(written))
	if err != nil || size == 0 || size > maxByteSize {
		return fmt.Errorf("%q is not a size between 1 byte and %s", written, humanize.IBytes(maxByteSize))
	}
	*b = byteSize(size)
	return nil
}

const (
	headerTimeout = 30 * time.Second
	idleTimeout   = 2 * time.Minute
	// shutdownGrace is how long replies may run on after a signal.
	shutdownGrace = 30 * time.Second
)

func (c *serveCommand) Run(r *run) error {
	cfg, err := r.engineConfig()
	if err != nil {
		return err
	}
	cfg.Observe, cfg.NoLearning = c.Mode == "observe", c.NoLearning
	if cfg.Retention, err = c.retention(); err != nil {
		return err
	}
	return r.open(cfg, func(e *engine.Engine) error {
		guarded, err := proxy.New(e, proxy.Config{
			Upstream: r.Upstream, Observe: cfg.Observe, AllowRoutes: c.AllowRoute, Refusal: c.Refusal,
			MaxBody: int64(c.MaxBody), UpstreamTimeout: c.UpstreamTimeout, Secrets: cfg.Secrets, Log: r.log,
		})
		if err != nil {
			return err
		}
		if err := e.Start(r.ctx); err != nil {
			return err
		}
		public := api.Public(e, api.Config{MaxBody: int64(c.MaxBody), Observe: cfg.Observe, Secrets: cfg.Secrets, Log: r.log}, guarded)
		sites := []site{{"listen", c.Listen, public}}
		if c.AdminListen != "off" && c.AdminListen != "" {
			if err := announceFirstTokens(r, e); err != nil {
				return err
			}
			sites = append(sites, site{"admin-listen", c.AdminListen, api.Admin(e, int64(c.MaxBody), r.log)})
		}
		return serve(r, sites, func(addresses []net.Addr) {
			r.note("Thymus is listening on http://%s, in %s mode, with %s.", addresses[0], c.Mode, plural(len(e.Policy().Entries()), "rule"))
			if r.Upstream == "" {
				r.note("There is no --upstream, so it serves only POST /v1/check.")
			} else {
				r.note("Set your SDK's base URL to http://%s/v1", addresses[0])
			}
			if len(addresses) > 1 {
				r.note("The admin API is on http://%s.", addresses[1])
			}
		})
	})
}

// site is a handler at the address that a flag gave.
type site struct {
	flag, address string
	handler       http.Handler
}

// serve runs the sites until a signal, then lets replies finish.
func serve(r *run, sites []site, ready func([]net.Addr)) error {
	ctx, stop := signal.NotifyContext(r.ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	var servers []*http.Server
	var addresses []net.Addr
	failed := make(chan error, len(sites))
	for _, s := range sites {
		listener, err := net.Listen("tcp", s.address)
		if err != nil {
			return fmt.Errorf("%w; choose another address with --%s", err, s.flag)
		}
		server := &http.Server{
			Handler: s.handler, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
			ErrorLog: slog.NewLogLogger(r.log.Handler(), slog.LevelWarn),
		}
		defer server.Close()
		servers, addresses = append(servers, server), append(addresses, listener.Addr())
		go func() { failed <- server.Serve(listener) }()
	}
	ready(addresses)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	stop() // A second signal ends the process at once.
	ctx, cancel := context.WithTimeout(r.ctx, shutdownGrace)
	defer cancel()
	var errs []error
	for _, server := range servers {
		errs = append(errs, server.Shutdown(ctx))
	}
	return errors.Join(errs...)
}
