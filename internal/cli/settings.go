package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/monitor"
	"github.com/thymus/thymus/internal/redact"
)

// settings apply to every command. A flag with an env tag is also a key of the YAML file.
type settings struct {
	Config      string     `env:"THYMUS_CONFIG" placeholder:"FILE" help:"YAML file of settings. Flags and variables override it."`
	DB          string     `env:"THYMUS_DB" placeholder:"PATH|URL" help:"SQLite file or postgres:// URL. The default is in your data folder."`
	App         string     `env:"THYMUS_APP" default:"default" placeholder:"NAME" help:"The application to work on, of those that the configuration file names."`
	NoStarter   bool       `env:"THYMUS_NO_STARTER" help:"Leave out the shipped attack knowledge."`
	Upstream    string     `env:"THYMUS_UPSTREAM" placeholder:"URL" help:"The base URL that your SDK used before, with or without /v1."`
	UpstreamKey string     `env:"THYMUS_UPSTREAM_KEY" placeholder:"KEY" help:"Its API key, if Thymus is to hold that in place of the clients. Prefer the variable."`
	LogFormat   string     `env:"THYMUS_LOG_FORMAT" default:"text" enum:"text,json" help:"How the log is written: ${enum}."`
	LogLevel    slog.Level `env:"THYMUS_LOG_LEVEL" default:"info" help:"debug, info, warn or error. At debug, allowed requests are logged too."`

	Secrets         []string               `env:"THYMUS_SECRETS" group:"Trust" placeholder:"TEXT" help:"Secrets that no reply may hold and no rule may store. Prefer the variable: other users can read flags."`
	UntrustedSystem bool                   `env:"THYMUS_UNTRUSTED_SYSTEM" group:"Trust" help:"End users can write the system text, so learn from it too."`
	Context         []string               `env:"THYMUS_CONTEXT" group:"Trust" placeholder:"OPEN...CLOSE" help:"Delimiters around retrieved text, such as '<doc>...</doc>'. It counts as a tool result."`
	OnMatch         map[string]chat.Action `env:"THYMUS_ON_MATCH" group:"Trust" mapsep:"," placeholder:"PLACE=ACTION" help:"Action for a refusing match in user, history, system, assistant, tool, tool:NAME or definition."`

	// allSecrets has those of every application.
	allSecrets []string

	agentSettings     `group:"Agents"`
	evolutionSettings `group:"Learned rules"`
}

func (s *settings) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	if s.LogFormat == "json" {
		return slog.New(monitor.Traced(slog.NewJSONHandler(os.Stderr, options)))
	}
	return slog.New(monitor.Traced(slog.NewTextHandler(os.Stderr, options)))
}

func (s *settings) engineConfig() (engine.Config, error) {
	cfg := engine.Config{
		DB: s.DB, NoStarter: s.NoStarter, App: s.App, Log: s.logger(),
		Trust: guard.Trust{UntrustedSystem: s.UntrustedSystem, OnMatch: s.OnMatch},
	}
	for _, pair := range s.Context {
		opening, closing, ok := strings.Cut(pair, "...")
		if !ok {
			return cfg, fmt.Errorf("context %q needs three dots between its delimiters, as in '<doc>...</doc>'", pair)
		}
		cfg.Trust.Context = append(cfg.Trust.Context, guard.Delimiters{Open: opening, Close: closing})
	}
	err := errors.Join(s.agentSettings.apply(&cfg, s.Upstream), s.evolutionSettings.apply(&cfg))
	if err != nil {
		return cfg, err
	}
	if cfg.Secrets, err = redact.NewSecrets(s.allSecrets); err != nil || cfg.DB != "" {
		return cfg, err
	}
	folder, err := dataFolder()
	if err != nil {
		return cfg, fmt.Errorf("find the data folder: %w; pass --db", err)
	}
	cfg.DB = filepath.Join(folder, "thymus", "thymus.db")
	return cfg, nil
}

func dataFolder() (string, error) {
	if folder := os.Getenv("XDG_DATA_HOME"); folder != "" {
		return folder, nil
	}
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return os.UserConfigDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}

// access says what a command makes of a database file that does not exist.
type access int

const (
	reading  access = iota // it is empty
	writing                // it is created
	changing               // it is an error
)

// withEngine runs use on an open engine.
func (r *run) withEngine(mode access, use func(*engine.Engine) error) error {
	cfg, err := r.engineConfig()
	if err != nil {
		return err
	}
	if mode != writing && engine.IsFile(cfg.DB) {
		if _, err := os.Stat(cfg.DB); errors.Is(err, fs.ErrNotExist) {
			if mode == changing {
				return fmt.Errorf("the database %s does not exist", cfg.DB)
			}
			if r.DB != "" {
				r.note("Note: %s does not exist, so nothing has been learned yet.", cfg.DB)
			}
			cfg.DB = engine.InMemory
		}
	}
	return r.open(cfg, use)
}

func (r *run) open(cfg engine.Config, use func(*engine.Engine) error) error {
	e, err := engine.Open(r.ctx, cfg)
	if err != nil {
		return err
	}
	err = use(e)
	if closed := e.Close(); closed != nil {
		return closed
	}
	return err
}

// actor names whoever runs the command, for the record of a revision.
func actor() string {
	if current, err := user.Current(); err == nil {
		return "cli:" + current.Username
	}
	return "cli"
}
