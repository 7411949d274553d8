package store

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// notifyChannel is the same for every schema of a database: a needless look costs little.
	notifyChannel = "thymus_revisions"
	// A listener that has heard nothing for pingEvery checks its connection. A server that
	// takes maxSilence to answer that is taken for hung.
	pingEvery     = 2 * time.Second
	maxSilence    = 5 * time.Second
	relistenAfter = time.Second
)

// notifier hears of other processes' revisions, on a connection of its own.
type notifier struct {
	config *pgx.ConnConfig
	// pool holds the store's other connections.
	pool   *lifeline
	breaks atomic.Int64

	mu       sync.Mutex
	watchers map[chan<- struct{}]bool
	stop     func() // nil until the first Watch
}

// Watch signals on wake, without blocking, when there may be a new revision, until stop is
// called. A signal can be lost, and SQLite gives none, so poll as well.
func (s *Store) Watch(wake chan<- struct{}) (stop func()) {
	n := s.notifier
	if n == nil {
		return func() {}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.stop == nil {
		ctx, cancel := context.WithCancel(context.Background())
		var listener sync.WaitGroup
		listener.Go(func() { n.run(ctx) })
		n.watchers, n.stop = map[chan<- struct{}]bool{}, func() { cancel(); listener.Wait() }
	}
	n.watchers[wake] = true
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.watchers, wake)
	}
}

// IsRemote reports whether the database is a server, which signals to Watch, and for which a
// poll is a query over the network.
func (s *Store) IsRemote() bool { return s.notifier != nil }

// Breaks counts the times that a watched server was lost, or found again. The one that answers next may be a
// standby that lacks the last revisions, and has given their numbers to others.
func (s *Store) Breaks() int64 {
	if s.notifier == nil {
		return 0
	}
	return s.notifier.breaks.Load()
}

// announce notifies the listeners once tx has committed.
func (n *notifier) announce(ctx context.Context, tx *sql.Tx) error {
	if n == nil {
		return nil
	}
	_, err := tx.ExecContext(ctx, `NOTIFY `+notifyChannel)
	return err
}

func (n *notifier) close() {
	if n == nil {
		return
	}
	n.mu.Lock()
	stop := n.stop
	n.mu.Unlock()
	if stop != nil {
		stop()
	}
}

func (n *notifier) run(ctx context.Context) {
	for again := false; ctx.Err() == nil; again = true {
		// The poll behind it reports a database that is down.
		failure, ok := errors.AsType[net.Error](n.listen(ctx, again))
		n.pool.set(ok && failure.Timeout())
		select {
		case <-ctx.Done():
		case <-time.After(relistenAfter):
		}
	}
}

func (n *notifier) listen(ctx context.Context, again bool) error {
	conn, err := pgx.ConnectConfig(ctx, n.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	within := func(limit time.Duration, step func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return step(ctx)
	}
	// Listening again does no harm, and shows that the server answers.
	listen := func(ctx context.Context) error { _, err := conn.Exec(ctx, `LISTEN `+notifyChannel); return err }
	hear := func(ctx context.Context) error { _, err := conn.WaitForNotification(ctx); return err }
	if err := within(maxSilence, listen); err != nil {
		return err
	}
	if n.pool.set(false); again {
		n.breaks.Add(1) // Any number of servers may have come and gone since the last one.
	}
	defer n.breaks.Add(1)
	for {
		n.wakeAll() // The first time, for what was missed.
		for err = within(pingEvery, hear); errors.Is(err, context.DeadlineExceeded); err = within(pingEvery, hear) {
			if err := within(maxSilence, listen); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}

func (n *notifier) wakeAll() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for wake := range n.watchers {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}
