package monitor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/engine"
)

const (
	pollEvery = time.Second
	// lease is how long a server may take over one event before another sends it.
	lease = 4 * sendTimeout
	// A pause doubles up to maxPause while the receiver fails, or breaches keep coming.
	maxPause = time.Minute
	// maxAge is how long news waits for a receiver.
	maxAge = 72 * time.Hour
	// saveTimeout bounds the write that follows a delivery, even on a server that is stopping.
	saveTimeout = 5 * time.Second
)

// Notifier tells a webhook of breaches, new rules and rollbacks. It reads them from the
// database, so it covers every process, and nothing waits for it.
type Notifier struct {
	hook     webhook
	log      *slog.Logger
	now      func() time.Time
	failures *atomic.Int64
}

// Notifier returns a notifier for a URL, whose failures count in these metrics. The secret
// is optional.
func (m *Metrics) Notifier(url, secret string) (*Notifier, error) {
	hook, err := newWebhook(url, secret)
	if err != nil {
		return nil, err
	}
	return &Notifier{hook, m.Log, time.Now, &m.webhookFailures}, nil
}

// Run tells the applications' news until ctx ends, and must return before their engines
// close. A nil Notifier returns at once.
func (n *Notifier) Run(ctx context.Context, apps []*engine.Engine) {
	if n == nil {
		return
	}
	var all sync.WaitGroup
	for _, e := range apps {
		all.Go(func() {
			for logged := time.Now().Add(-maxPause); ctx.Err() == nil; {
				if err := n.step(ctx, e); err != nil && ctx.Err() == nil && time.Since(logged) >= maxPause {
					logged = time.Now()
					n.log.Error("could not notify the webhook; will keep trying", "app", e.App(), "error", err)
				}
				select {
				case <-ctx.Done():
				case <-time.After(pollEvery):
				}
			}
		})
	}
	all.Wait()
}

// outbox is the state that an application's servers share. An event is saved before it is
// sent, so its id survives a crash.
type outbox struct {
	Told    *engine.Bookmark `json:"told"`
	Pending []event          `json:"pending"`
	// NotBefore is the end of a server's lease, or of a pause.
	NotBefore time.Time `json:"not_before"`
	// Retry is the last pause after a failure, and Quiet the one that follows these events.
	Retry time.Duration `json:"retry"`
	Quiet time.Duration `json:"quiet"`

	saved []byte
}

// save reports false if another server has changed the outbox.
func (o *outbox) save(ctx context.Context, e *engine.Engine) (bool, error) {
	value, err := json.Marshal(o)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	old := o.saved
	o.saved = value
	return e.SwapOutbox(ctx, old, value)
}

func doubled(pause time.Duration) time.Duration { return min(max(2*pause, pollEvery), maxPause) }

// step sends what is due, unless another server is at it.
func (n *Notifier) step(ctx context.Context, e *engine.Engine) error {
	saved, err := e.Outbox(ctx)
	if err != nil {
		return err
	}
	box := outbox{saved: saved}
	if saved != nil {
		if err := json.Unmarshal(saved, &box); err != nil {
			return fmt.Errorf("read the webhook's outbox: %w", err)
		}
	}
	now := n.now()
	// No lease or pause is this long: a clock that has since been put right wrote it.
	if wait := box.NotBefore.Sub(now); wait > 0 && wait < time.Hour {
		return nil
	}
	box.Pending = slices.DeleteFunc(box.Pending, func(e event) bool { return now.Sub(e.Timestamp) > maxAge })
	if len(box.Pending) == 0 {
		if changed, err := box.fill(ctx, e, now); err != nil || !changed {
			return err
		}
	}
	return n.drain(ctx, e, &box)
}

// fill makes an event of each kind of news, and reports whether the outbox needs saving.
func (o *outbox) fill(ctx context.Context, e *engine.Engine, now time.Time) (bool, error) {
	news, next, err := e.NewsAfter(ctx, o.Told, now.Add(-maxAge))
	if err != nil {
		return false, err
	}
	changed := o.Told == nil || next.Revision != o.Told.Revision || len(news) > 0 || o.Quiet > 0
	if o.Quiet = doubled(o.Quiet); len(news) == 0 || news[0].Kind != engine.Breached {
		o.Quiet = 0
	}
	o.Told = &next
	for _, item := range news {
		o.Pending = append(o.Pending, newEvent(item, now))
	}
	return changed, nil
}

// drain sends the pending events in order, each under a lease of its own.
func (n *Notifier) drain(ctx context.Context, e *engine.Engine, box *outbox) error {
	for len(box.Pending) > 0 {
		box.NotBefore = n.now().Add(lease)
		if leased, err := box.save(ctx, e); !leased {
			return err
		}
		if failure := n.hook.send(ctx, box.Pending[0], n.now()); failure != nil {
			if ctx.Err() == nil {
				n.failures.Add(1)
			}
			box.Retry = doubled(box.Retry)
			box.NotBefore = n.now().Add(box.Retry)
			_, err := box.save(ctx, e)
			return errors.Join(failure, err)
		}
		box.Pending, box.Retry = box.Pending[1:], 0
	}
	box.NotBefore = n.now().Add(box.Quiet)
	_, err := box.save(ctx, e)
	return err
}
