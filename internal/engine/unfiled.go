package engine

import (
	"context"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

const (
	// filingTimeout bounds the wait of a reply for its incident to be stored.
	filingTimeout = 2 * time.Second
	maxUnfiled    = 100
)

// unfiled holds the breaches that the database could not take. No one would report them again.
type unfiled struct {
	mu        sync.Mutex
	incidents []rule.Incident
}

func (u *unfiled) add(incidents ...rule.Incident) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.incidents = append(u.incidents, incidents[:min(len(incidents), maxUnfiled-len(u.incidents))]...)
}

func (u *unfiled) take() []rule.Incident {
	u.mu.Lock()
	defer u.mu.Unlock()
	incidents := u.incidents
	u.incidents = nil
	return incidents
}

// fileLate stores the breaches that had to wait.
func (e *Engine) fileLate(ctx context.Context) error {
	incidents := e.unfiled.take()
	for i, incident := range incidents {
		if err := e.store.Report(ctx, incident); err != nil {
			e.unfiled.add(incidents[i:]...)
			return err
		}
	}
	return nil
}
