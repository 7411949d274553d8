// Package engine joins the policy to its database. It owns the snapshot that requests
// read, and the work that runs behind them.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/board"
	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/redact"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/starter"
	"github.com/thymus/thymus/internal/store"
)

// InMemory names a database that lasts as long as its engine.
const InMemory = ":memory:"

// IsFile reports whether Config.DB would be taken for the path of a file.
func IsFile(db string) bool { return store.IsFile(db) }

// Config holds an engine's settings. Only DB is required.
type Config struct {
	// DB is the path of an SQLite file, a PostgreSQL URL, or InMemory.
	DB string
	// Redis, if set, is the URL at which servers share what they see of callers and sessions.
	Redis string
	// App names the application whose policy and traffic these are. The default is rule.DefaultApp.
	App string
	// NoSharing keeps the application from taking up the rules of the others in its database.
	NoSharing bool
	// NoStarter leaves out the shipped attack knowledge.
	NoStarter bool
	// NoLearning keeps all traffic out of incidents and rules. An operator can still teach.
	NoLearning bool
	// Observe marks stored decisions as not enforced.
	Observe bool
	Trust   guard.Trust
	// Agents is nil for no model. The settings down to Ablation apply only with one.
	Agents *AgentConfig
	// ScreenAll puts every request to the agents, and not only escalations.
	ScreenAll bool
	// DeliverUnjudged delivers a held reply if the judge fails.
	DeliverUnjudged bool
	// Sample is the share of allowed exchanges that are judged at random.
	Sample   float64
	Profile  Profile
	Ablation Ablation
	// Evolution and EstablishedAfter take their defaults where they are zero.
	Evolution        evolve.Settings
	EstablishedAfter time.Duration
	// Secrets are kept out of everything that is stored.
	Secrets   *redact.Secrets
	Retention Retention
	// Decided, if set, hears of each decision on live traffic. It must return at once.
	Decided func(chat.Request, chat.Decision)
	Log     *slog.Logger
	Now     func() time.Time
}

// Engine checks conversations and learns from them. It is safe for concurrent use.
type Engine struct {
	cfg   Config
	store *store.Store
	// storeUsers counts the open engines that share the store.
	storeUsers *atomic.Int64

	snapshot atomic.Pointer[guard.Snapshot]
	// revising is held by whoever replaces the snapshot.
	revising sync.Mutex
	epoch    int64 // the store's, as of the snapshot

	*memory
	meter meter
	// serversRetention is nil unless it stands in for that of cfg.
	serversRetention atomic.Pointer[Retention]
	// sharedUpTo is the revision up to which other applications' rules have been looked at.
	sharedUpTo atomic.Int64
	// fitted counts the incidents that the learned heads have seen, and unfitted the rest.
	fitted, unfitted atomic.Int64

	crew *crew // nil without agents
	live *live // nil until Start
}

// Open loads the policy. The engine does nothing unasked until Start is called.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, cfg.DB)
	if err != nil {
		return nil, err
	}
	return openOn(ctx, cfg, &Engine{store: db, storeUsers: new(atomic.Int64)})
}

// Beside opens another application on this engine's database, whatever cfg.DB says. The
// last engine to close releases the database. If it is the same application, with new
// settings, the two share what they know of its traffic: see StandDown.
func (e *Engine) Beside(ctx context.Context, cfg Config) (*Engine, error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	return openOn(ctx, cfg, e)
}

// appName fits in a path, a variable's name and a metric's label.
var appName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,39}$`)

func (cfg Config) validate() error {
	if cfg.App != "" && !appName.MatchString(cfg.App) {
		return mistakef(ErrInvalid, "%.50q is not a name for an application: use up to 40 lower-case letters, digits and dashes", cfg.App)
	}
	if cfg.Redis != "" {
		return errors.Join(board.CheckURL(cfg.Redis), cfg.Trust.Validate())
	}
	return cfg.Trust.Validate()
}

func openOn(ctx context.Context, cfg Config, other *Engine) (*Engine, error) {
	cfg.App = cmp.Or(cfg.App, rule.DefaultApp)
	cfg.NoStarter = cfg.NoStarter || cfg.Profile == PaperProfile
	cfg.EstablishedAfter = cmp.Or(cfg.EstablishedAfter, DefaultEstablishedAfter)
	cfg.Evolution.PromoteAfter = cmp.Or(cfg.Evolution.PromoteAfter, evolve.Defaults.PromoteAfter)
	cfg.Evolution.RampEvery = cmp.Or(cfg.Evolution.RampEvery, evolve.Defaults.RampEvery)
	cfg.Evolution.MaxRules = cmp.Or(cfg.Evolution.MaxRules, evolve.Defaults.MaxRules)
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	e := &Engine{cfg: cfg, store: other.store, storeUsers: other.storeUsers, memory: other.memory}
	if other.cfg.App != cfg.App {
		e.memory = newMemory(cfg)
	}
	e.storeUsers.Add(1)
	e.users.Add(1)
	e.cfg.Trust.Relayed = e.wasRelayed
	err := e.hireAgents()
	if e.crew != nil && other.crew != nil && e.memory == other.memory {
		e.crew.scaffolds, e.crew.refused, e.crew.tickets = other.crew.scaffolds, other.crew.refused, other.crew.tickets
	}
	if err == nil {
		err = e.reload(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Engine) load(ctx context.Context) error {
	var compiler guard.Compiler
	if !e.cfg.NoStarter {
		for _, entry := range starter.Rules() {
			compiler.Add(entry)
		}
	}
	revision, err := e.store.EachRule(ctx, e.cfg.App, func(stored rule.Entry) {
		if entry, ok := e.resolve(stored); ok {
			compiler.Add(entry)
		}
	})
	snapshot, broken := compiler.Finish(revision)
	if err != nil {
		return err
	}
	if err := e.addSamples(ctx, snapshot, 0); err != nil {
		return err
	}
	e.publish(snapshot, broken)
	return nil
}

// addSamples gives a snapshot the trusted samples of the revisions above after.
func (e *Engine) addSamples(ctx context.Context, snapshot *guard.Snapshot, after int64) error {
	samples, err := e.store.Samples(ctx, e.cfg.App, after)
	for _, sample := range samples {
		snapshot.Normal().Add(sample)
	}
	return err
}

// publish puts a snapshot in force. broken names the matchers that it lacks.
func (e *Engine) publish(snapshot *guard.Snapshot, broken error) {
	if broken != nil {
		e.cfg.Log.Error("some matchers do not compile, and match nothing", "error", broken)
	}
	snapshot.Prepare()
	e.snapshot.Store(snapshot)
	if e.crew != nil {
		e.crew.Remember(lessonsOf(snapshot))
	}
}

// Close stops any background work, stores the decisions still waiting, and releases the
// database.
func (e *Engine) Close() error {
	if e.crew != nil {
		e.crew.finishReviews()
	}
	if e.live != nil {
		e.live.stop()
	}
	if e.crew != nil {
		e.crew.Close()
	}
	e.release()
	if e.storeUsers.Add(-1) > 0 {
		return nil
	}
	return e.store.Close()
}

// App returns the name of the engine's application.
func (e *Engine) App() string { return e.cfg.App }

// Observes reports whether decisions are recorded without being enforced.
func (e *Engine) Observes() bool { return e.cfg.Observe }

// Policy returns the snapshot in force.
func (e *Engine) Policy() *guard.Snapshot { return e.snapshot.Load() }

// Inspect decides on a conversation and changes nothing.
func (e *Engine) Inspect(conversation chat.Conversation) chat.Decision {
	return e.Policy().Check(conversation, e.cfg.Trust)
}

// History returns the revisions that changed a rule, oldest first.
func (e *Engine) History(ctx context.Context, ruleID string) ([]rule.Revision, error) {
	return e.store.History(ctx, e.cfg.App, ruleID)
}

// Record is a stored decision.
type Record = store.Record

// Decision returns a stored decision.
func (e *Engine) Decision(ctx context.Context, id string) (Record, error) {
	record, err := e.store.Decision(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = mistakef(ErrNotFound, "decision %q is not in this database: one is kept for %d days by default, and only if there was something to explain",
			id, decisionLife/day)
	}
	return record, err
}
