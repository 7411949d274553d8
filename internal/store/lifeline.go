package store

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// lifeline ends every wait for a server that has gone silent. A time limit on statements
// could not tell that from a slow statement, but the notifier's own connection can.
type lifeline struct {
	mu sync.Mutex
	// held ends when the line is cut.
	held    context.Context
	release context.CancelFunc
}

var errSilent = errors.New("the server has stopped answering")

func newLifeline() *lifeline {
	l := new(lifeline)
	l.held, l.release = context.WithCancel(context.Background())
	return l
}

// set cuts the line, which closes its connections and refuses new ones, or mends it.
func (l *lifeline) set(silent bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if silent {
		l.release()
	} else if l.held.Err() != nil {
		l.held, l.release = context.WithCancel(context.Background())
	}
}

// tie puts the connections that dial makes on the line.
func (l *lifeline) tie(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		l.mu.Lock()
		held := l.held
		l.mu.Unlock()
		if held.Err() != nil {
			return nil, errSilent
		}
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &tiedConn{conn, context.AfterFunc(held, func() { conn.Close() })}, nil
	}
}

type tiedConn struct {
	net.Conn
	untie func() bool
}

func (c *tiedConn) Close() error {
	c.untie()
	return c.Conn.Close()
}
