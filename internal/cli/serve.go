package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/thymus/thymus/internal/api"
	"github.com/thymus/thymus/internal/console"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/proxy"
	"github.com/thymus/thymus/internal/redact"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/server"
)

type serveCommand struct {
	Mode             string        `env:"THYMUS_MODE" default:"enforce" enum:"enforce,observe" help:"enforce, or observe to record decisions without acting on them."`
	ClientKey        []string      `env:"THYMUS_CLIENT_KEY" placeholder:"KEY" help:"Keys of which clients must present one. Prefer the variable."`
	AllowRoute       []string      `env:"THYMUS_ALLOW_ROUTE" placeholder:"ROUTE" help:"Pass a route that is not guarded, such as 'POST /v1/audio/speech' or '/v1/files/*'."`
	Refusal          string        `env:"THYMUS_REFUSAL" default:"${refusal}" placeholder:"TEXT" help:"The text of a refusal. {decision} becomes the decision's id."`
	AnthropicEndTurn bool          `env:"THYMUS_ANTHROPIC_END_TURN" help:"End a refusal in Anthropic's API with end_turn, not refusal."`
	PassEscalations  bool          `env:"THYMUS_PASS_ESCALATIONS" help:"Let a gateway's webhook pass what only the scorer suspects."`
	MaxBody          byteSize      `env:"THYMUS_MAX_BODY" default:"${maxBody}" help:"Limit on a request body, also after decompression."`
	UpstreamTimeout  time.Duration `env:"THYMUS_UPSTREAM_TIMEOUT" default:"${upstreamTimeout}" help:"Limit on the wait for a reply, and for each chunk of it."`
	NoLearning       bool          `env:"THYMUS_NO_LEARNING" help:"Store no incident and learn nothing from traffic."`
	NoSharing        bool          `env:"THYMUS_NO_SHARING" help:"Do not take up the rules of the database's other applications."`

	serverSettings    `group:"Server"`
	monitorSettings   `group:"Monitoring"`
	retentionSettings `group:"Retention"`
}

// serverSettings are the process's, and no one application's.
type serverSettings struct {
	Listen        string        `env:"THYMUS_LISTEN" default:"127.0.0.1:8787" placeholder:"ADDR" help:"Address of the proxy and the check API (default ${default})."`
	AdminListen   string        `env:"THYMUS_ADMIN_LISTEN" default:"127.0.0.1:8788" placeholder:"ADDR" help:"Address of the console and the admin API, or off (default ${default})."`
	TLSCert       string        `env:"THYMUS_TLS_CERT" placeholder:"FILE" help:"A PEM certificate chain. With it, both addresses speak TLS."`
	TLSKey        string        `env:"THYMUS_TLS_KEY" placeholder:"FILE" help:"Its PEM private key."`
	Redis         string        `env:"THYMUS_REDIS" placeholder:"URL" help:"A Redis or Valkey through which replicas share what they see of callers and sessions."`
	MaxInFlight   byteSize      `env:"THYMUS_MAX_IN_FLIGHT" placeholder:"SIZE" help:"Limit on the bytes of all requests under way. The default is 256 MiB, or twice --max-body if that is more."`
	DrainDelay    time.Duration `env:"THYMUS_DRAIN_DELAY" placeholder:"TIME" help:"How long to go on serving after a signal, while /readyz says no."`
	ShutdownGrace time.Duration `env:"THYMUS_SHUTDOWN_GRACE" default:"${shutdownGrace}" help:"How long replies may then run on."`
}

// monitorSettings say where a server sends its news.
type monitorSettings struct {
	WebhookURL    string `env:"THYMUS_WEBHOOK_URL" placeholder:"URL" help:"Post breaches, new rules and rollbacks here, such as to a Slack incoming webhook. Prefer the variable."`
	WebhookSecret string `env:"THYMUS_WEBHOOK_SECRET" placeholder:"whsec_..." help:"Sign them with this Standard Webhooks secret. Prefer the variable."`
}

var serveDefaults = map[string]string{
	"refusal":         proxy.DefaultRefusal,
	"maxBody":         humanize.IBytes(proxy.DefaultMaxBody),
	"upstreamTimeout": proxy.DefaultUpstreamTimeout.String(),
	"shutdownGrace":   server.DefaultShutdownGrace.String(),
}

// byteSize is written as 1048576, 1MiB or 1MB.
type byteSize int64

func (b *byteSize) UnmarshalText(written []byte) error {
	size, err := humanize.ParseBytes(string(written))
	if err != nil || size == 0 || size > 1<<40 {
		return fmt.Errorf("%q is not a size such as 32MiB", written)
	}
	*b = byteSize(size)
	return nil
}

// maxMaxBody keeps every offset into a request within 32 bits.
const maxMaxBody = 256 << 20

// rereadConfig is serverConfig for the settings as they are now.
func (r *run) rereadConfig() (server.Config, error) {
	base, err := parse(r.args, rule.DefaultApp)
	if err != nil {
		return server.Config{}, err
	}
	return r.serverConfig(base)
}

// serverConfig returns the settings of the server and of each application, given the default one's.
func (r *run) serverConfig(base *invocation) (server.Config, error) {
	s := base.serving()
	cfg := server.Config{
		Listen: s.Listen, AdminListen: s.AdminListen, TLSCert: s.TLSCert, TLSKey: s.TLSKey,
		MaxInFlight: int64(s.MaxInFlight), DrainDelay: s.DrainDelay, ShutdownGrace: s.ShutdownGrace,
		WebhookURL: s.WebhookURL, WebhookSecret: s.WebhookSecret, Log: base.logger(),
	}
	if cfg.AdminListen == "off" {
		cfg.AdminListen = ""
	}
	errs := []error{base.checkAppVariables()}
	for _, name := range base.apps {
		parsed := base
		if name != rule.DefaultApp {
			var err error
			if parsed, err = parse(r.args, name); err != nil {
				return cfg, err
			}
		}
		app, err := parsed.serving().app(&parsed.settings)
		cfg.Apps, errs = append(cfg.Apps, app), append(errs, app.Named(err))
	}
	return cfg, errors.Join(errs...)
}

func (c *serveCommand) app(s *settings) (server.App, error) {
	app := server.App{
		Keys: c.ClientKey, API: api.Config{PassEscalations: c.PassEscalations},
		Proxy: proxy.Config{
			Upstream: s.Upstream, UpstreamKey: s.UpstreamKey, AllowRoutes: c.AllowRoute, Refusal: c.Refusal,
			AnthropicEndTurn: c.AnthropicEndTurn, MaxBody: int64(c.MaxBody), UpstreamTimeout: c.UpstreamTimeout,
		},
	}
	var errs [3]error
	app.Engine, errs[0] = s.engineConfig()
	app.Proxy.Secrets, _ = redact.NewSecrets(s.Secrets) // They are among the engine's, which have been checked.
	app.Engine.Retention, errs[1] = c.retention()
	app.Engine.Observe, app.Engine.NoLearning, app.Engine.NoSharing, app.Engine.Redis = c.Mode == "observe", c.NoLearning, c.NoSharing, c.Redis
	if c.MaxBody > maxMaxBody {
		errs[2] = fmt.Errorf("--max-body is at most %s", humanize.IBytes(maxMaxBody))
	}
	return app, errors.Join(errs[:]...)
}

func (c *serveCommand) Run(r *run) error {
	if r.App != rule.DefaultApp {
		return errors.New("serve runs every application of the configuration file: leave out --app")
	}
	cfg, err := r.serverConfig(r.parsed)
	if err != nil {
		return err
	}
	return serve(r, cfg, r.rereadConfig, func(s *server.Server) error {
		if s.AdminURL() != "" {
			if err := announceFirstTokens(r, s.Engines()[0]); err != nil {
				return err
			}
		}
		r.note("Thymus is listening on %s, in %s mode, with %s.", s.URL(), c.Mode, plural(s.Engines()[0].Policy().Len(), "rule"))
		for i, app := range cfg.Apps {
			switch {
			case i > 0:
				r.note("Application %s is at %s/apps/%[1]s", app.Engine.App, s.URL())
			case app.Proxy.Upstream != "":
				r.note("Set your SDK's base URL to %s/v1 for OpenAI, or to %[1]s for Anthropic, Gemini, Ollama and Azure.", s.URL())
			case len(cfg.Apps) == 1:
				r.note("There is no --upstream, so it serves only POST /v1/check and the gateways' webhooks.")
			}
			if s.Exposed() && len(app.Keys) == 0 && app.Proxy.Upstream == "" && (i > 0 || len(cfg.Apps) == 1) {
				r.note("Other machines can reach it, so it answers no check until THYMUS_CLIENT_KEY is set.")
			}
		}
		if s.AdminURL() == "" {
			return nil
		}
		link, err := console.SignInLink(r.ctx, s.Engines()[0], s.AdminURL(), engine.RoleOperate)
		if err == nil {
			r.note("The admin API is on %s. This link opens the console, once:\n  %s", s.AdminURL(), link)
		}
		return err
	})
}

// serve runs a server until a signal, then lets replies finish. SIGHUP has it take the
// settings that reload gives, if reload is not nil.
func serve(r *run, cfg server.Config, reload func() (server.Config, error), ready func(*server.Server) error) error {
	stopping, stop := signal.NotifyContext(r.ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	hangUps := make(chan os.Signal, 1)
	if reload != nil {
		signal.Notify(hangUps, syscall.SIGHUP)
		defer signal.Stop(hangUps)
	}
	s, err := server.Start(stopping, cfg)
	if err != nil {
		return err
	}
	for err = ready(s); err == nil && stopping.Err() == nil; {
		select {
		case err = <-s.Failed():
		case <-stopping.Done():
		case <-hangUps:
			s.Reload(stopping, reload)
		}
	}
	stop() // A second signal ends the process at once.
	return errors.Join(err, s.Shutdown(context.WithoutCancel(r.ctx)))
}
