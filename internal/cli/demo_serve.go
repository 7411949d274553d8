package cli

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/console"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/server"
)

// demoClock runs behind the real one while the demo's past is being played.
type demoClock struct{ behind atomic.Int64 }

func (c *demoClock) now() time.Time { return time.Now().Add(-time.Duration(c.behind.Load())) }

func (c *demoCommand) serve(r *run) error {
	clock := new(demoClock)
	clock.behind.Store(int64(demoMinutes * time.Minute))
	cfg := server.Config{
		Listen: "127.0.0.1:0", AdminListen: c.ConsoleAddress, Demo: true, ShutdownGrace: time.Second,
		// The decisions are in the console, and their log lines would bury its link.
		Log:  slog.New(errorsOnly{r.log.Handler()}),
		Apps: []server.App{{Engine: engine.Config{DB: engine.InMemory, NoStarter: true, Now: clock.now}}},
	}
	ctx, cancel := context.WithCancel(r.ctx)
	var sending sync.WaitGroup
	defer sending.Wait()
	defer cancel()
	return serve(r, cfg, nil, func(s *server.Server) error {
		r.note("This is a demo: made-up, harmless traffic through the real engine, which starts with no rules.")
		r.note("No model is called, and nothing is saved.")
		traffic := newDemoTraffic(s.Engines()[0])
		if err := traffic.playPast(ctx, clock); err != nil {
			return err
		}
		link, err := console.SignInLink(ctx, traffic.engine, s.AdminURL(), engine.RoleOperate)
		if err != nil {
			return err
		}
		sending.Go(func() { traffic.playLive(ctx) })
		if c.JSON {
			err = writeJSON(r.out, map[string]any{"demo": true, "link": link, "check": s.URL() + "/v1/check"})
		} else {
			r.printf("\nOpen the console:\n  %s\n\nOne attack still gets through. Search the decisions for \"P.S.\", and mark it.\n", link)
		}
		r.note("Send your own requests to %s/v1/check. Ctrl-C ends the demo.", s.URL())
		return err
	})
}

type errorsOnly struct{ slog.Handler }

func (errorsOnly) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
