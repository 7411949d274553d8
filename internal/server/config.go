// Package server runs Thymus's listeners. It opens an engine for each application, decides
// who and how much gets in, takes new settings without a restart, and lets replies finish.
package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/thymus/thymus/internal/api"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/monitor"
	"github.com/thymus/thymus/internal/proxy"
	"github.com/thymus/thymus/internal/rule"
)

// Defaults for the zero values in Config.
const (
	DefaultMaxInFlight   = 256 << 20
	DefaultShutdownGrace = 5 * time.Minute
)

// Config holds a server's settings.
type Config struct {
	// Listen is the address of the proxy and the check API. AdminListen is that of the admin
	// API and the console, or empty for none.
	Listen, AdminListen string
	// TLSCert and TLSKey name PEM files. With them, both addresses speak TLS only.
	TLSCert, TLSKey string
	// Apps has the default application first. All use the first one's database.
	Apps []App
	// MaxInFlight bounds the bytes of the requests that are being served. Its default is raised
	// to twice the largest body limit.
	MaxInFlight int64
	// DrainDelay is how long a stopping server still takes requests while it says that it is
	// not ready. ShutdownGrace is how long replies may run on after that.
	DrainDelay, ShutdownGrace time.Duration
	// WebhookURL, if set, hears of breaches, new rules and rollbacks, signed with WebhookSecret if that is set.
	WebhookURL, WebhookSecret string
	// Demo makes the console say that the traffic is made up.
	Demo bool
	Log  *slog.Logger
}

// App holds one application's settings. The proxy and the API take their mode and log from
// the engine's, and the API its secrets and body limit from the proxy's. The proxy's secrets, which
// are withheld from replies, default to the engine's, which are never stored.
type App struct {
	Engine engine.Config
	Proxy  proxy.Config
	API    api.Config
	// Keys are what its clients must present. With none, they need none, except for the
	// check API and the webhooks beyond loopback.
	Keys []string
}

// minKey is too long to guess.
const minKey = 16

// Validate returns every mistake that shows without opening a database or an address.
func (c Config) Validate() error {
	_, err := c.certificate()
	_, webhookErr := c.notifier(monitor.NewMetrics())
	errs := []error{err, webhookErr}
	for _, address := range []string{c.Listen, c.AdminListen} {
		if _, _, invalid := net.SplitHostPort(address); address != "" && invalid != nil {
			errs = append(errs, fmt.Errorf("cannot listen on %q: write HOST:PORT", address))
		}
	}
	if c.DrainDelay < 0 || c.ShutdownGrace < 0 {
		errs = append(errs, errors.New("--drain-delay and --shutdown-grace cannot be negative"))
	}
	for _, app := range c.Apps {
		errs = append(errs, app.Named(app.validate(c.MaxInFlight)))
	}
	return errors.Join(errs...)
}

func (a App) validate(maxInFlight int64) error {
	_, err := proxy.New(nil, a.Proxy)
	errs := []error{err}
	if a.Proxy.UpstreamKey != "" && len(a.Keys) == 0 {
		errs = append(errs, errors.New("with an upstream key, anyone who can reach Thymus could spend it: set THYMUS_CLIENT_KEY, and give clients that as their API key"))
	}
	if a.Proxy.UpstreamKey != "" && a.Proxy.Upstream == "" {
		errs = append(errs, errors.New("an upstream key needs --upstream"))
	}
	for _, key := range a.Keys {
		if len(key) < minKey {
			errs = append(errs, fmt.Errorf("a client key needs at least %d characters: `openssl rand -hex 16` makes one", minKey))
			break
		}
	}
	if maxInFlight != 0 && shareOfLarge(maxInFlight) < a.Proxy.MaxBody+perRequest {
		errs = append(errs, errors.New("--max-in-flight is too small for a request of --max-body: make it at least twice as large"))
	}
	return errors.Join(errs...)
}

// Named says whose mistake err is, unless it is the default application's.
func (a App) Named(err error) error {
	if err == nil || a.Engine.App == "" || a.Engine.App == rule.DefaultApp {
		return err
	}
	return fmt.Errorf("application %s: %w", a.Engine.App, err)
}

// notifier returns nil, whose Run does nothing, if there is no webhook.
func (c Config) notifier(metrics *monitor.Metrics) (*monitor.Notifier, error) {
	switch {
	case c.WebhookURL != "":
		return metrics.Notifier(c.WebhookURL, c.WebhookSecret)
	case c.WebhookSecret != "":
		return nil, errors.New("--webhook-secret needs --webhook-url")
	}
	return nil, nil
}

// certificate returns nil if TLS is off.
func (c Config) certificate() (*tls.Certificate, error) {
	if c.TLSCert == "" && c.TLSKey == "" {
		return nil, nil
	}
	if c.TLSCert == "" || c.TLSKey == "" {
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("load --tls-cert and --tls-key: %w", err)
	}
	return &certificate, nil
}
