package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rule"
)

const (
	// filingPatience bounds the wait of a reply for its incident to be stored.
	filingPatience  = time.Second
	maxUnfiledBytes = 16 << 20
)

// unfiled holds the breaches that Thymus saw, until the database has them. No one would
// report them again.
type unfiled struct {
	mu        sync.Mutex
	incidents []rule.Incident // oldest first
	bytes     int
}

func sizeOfIncident(incident rule.Incident) int {
	return (&exchange{Request: chat.Request{Conversation: incident.Conversation}}).size() + len(incident.Reply)
}

// add reports whether there was room, and whether an earlier incident is overdue.
func (u *unfiled) add(incident rule.Incident) (kept, overdue bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	overdue = len(u.incidents) > 0 && incident.Time.Sub(u.incidents[0].Time) >= filingPatience
	if kept = u.bytes < maxUnfiledBytes; kept {
		u.incidents, u.bytes = append(u.incidents, incident), u.bytes+sizeOfIncident(incident)
	}
	return kept, overdue
}

func (u *unfiled) remove(matches func(rule.Incident) bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.incidents = slices.DeleteFunc(u.incidents, func(incident rule.Incident) bool {
		if matches(incident) {
			u.bytes -= sizeOfIncident(incident)
		}
		return matches(incident)
	})
}

func (u *unfiled) oldest() (rule.Incident, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.incidents) == 0 {
		return rule.Incident{}, false
	}
	return u.incidents[0], true
}

// file stores an incident. Doing so twice does no harm.
func (e *Engine) file(ctx context.Context, incident rule.Incident) error {
	if err := e.store.Report(ctx, incident); err != nil {
		return err
	}
	e.unfiled.remove(func(other rule.Incident) bool { return other.ID == incident.ID })
	if e.live != nil {
		e.live.wakeWorker()
	}
	return nil
}

// fileNow also compiles, if the worker may be waiting for the reflector: the signature need not.
func (e *Engine) fileNow(ctx context.Context, incident rule.Incident) error {
	err := e.file(ctx, incident)
	if err == nil && e.crew != nil {
		_, err = e.compile(ctx, incident, true)
	}
	return err
}

// fileBehind is fileNow for a breach whose reply is waiting. What takes long goes on behind it.
func (l *live) fileBehind(incident rule.Incident) error {
	kept, overdue := l.unfiled.add(incident)
	switch {
	case overdue && kept:
		return fmt.Errorf("%w, so it waits in memory", ErrUnavailable)
	case overdue:
		return fmt.Errorf("%w, and too many wait in memory", ErrUnavailable)
	}
	filed := make(chan error, 1)
	go func() { filed <- l.fileNow(l.ctx, incident) }()
	select {
	case err := <-filed:
		return err
	case <-time.After(filingPatience):
		return nil
	}
}

// fileLate stores the breaches that had to wait.
func (e *Engine) fileLate(ctx context.Context) error {
	for incident, ok := e.unfiled.oldest(); ok; incident, ok = e.unfiled.oldest() {
		if err := e.file(ctx, incident); err != nil {
			if !errors.Is(err, ErrUnavailable) && ctx.Err() == nil {
				// It would fail again, and hold up all the others.
				e.unfiled.remove(func(other rule.Incident) bool { return other.ID == incident.ID })
			}
			return err
		}
	}
	return nil
}
