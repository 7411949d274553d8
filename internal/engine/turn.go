package engine

import (
	"context"
	"time"
)

// inTurn runs a chore that any one server can do for all, unless one has begun it within a
// period. It is for a fleet: without a database server, it just runs the chore.
func (e *Engine) inTurn(name string, period time.Duration, chore task) task {
	if e.live == nil || !e.store.IsRemote() {
		return chore
	}
	name = "turn/" + name
	return func(ctx context.Context) error {
		last, err := e.store.Load(ctx, name)
		// A time that cannot be read is long ago.
		if begun, _ := time.Parse(time.RFC3339Nano, string(last)); err != nil || e.cfg.Now().Sub(begun).Abs() < period {
			return err
		}
		mine := []byte(e.cfg.Now().Format(time.RFC3339Nano))
		if taken, err := e.store.Swap(ctx, name, last, mine); !taken {
			return err
		}
		if err = chore(ctx); err != nil {
			_, _ = e.store.Swap(ctx, name, mine, []byte("failed")) // Or else the turn lapses.
		}
		return err
	}
}
