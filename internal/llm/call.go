package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/failsafe-go/failsafe-go/circuitbreaker"
)

const (
	// breakerFailures is the number of failed calls in a row that opens a model's breaker.
	breakerFailures = 5
	maxPause        = 2 * time.Minute
)

// model is what the client has learned about one model of its server.
type model struct {
	breaker circuitbreaker.CircuitBreaker[any]

	mu          sync.Mutex
	parameters  parameters
	lastFailure error
	pausedUntil time.Time
}

func (c *Client) model(name string) *model {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.models[name] == nil {
		c.models[name] = &model{breaker: circuitbreaker.NewBuilder[any]().
			WithFailureThreshold(breakerFailures).WithSuccessThreshold(1).WithDelay(c.cfg.Cooldown).Build()}
	}
	return c.models[name]
}

// Available returns the last failure of a model that is being left alone, or else nil.
func (c *Client) Available(name string) error { return c.model(name).available() }

func (m *model) available() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.breaker.IsOpen() && m.breaker.RemainingDelay() <= 0 {
		m.breaker.HalfOpen()
	}
	if m.breaker.IsOpen() || time.Now().Before(m.pausedUntil) {
		return fmt.Errorf("calls are paused: %w", m.lastFailure)
	}
	return nil
}

// record counts only the server's failures. A prompt can provoke a bad answer or a
// rejection, and must not be able to turn the model off for everyone.
func (m *model) record(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !errors.Is(err, ErrUnavailable) {
		m.breaker.RecordSuccess()
		return
	}
	m.lastFailure = err
	m.breaker.RecordFailure()
	if failure, ok := errors.AsType[*serverError](err); ok && failure.wait > 0 {
		m.pausedUntil = time.Now().Add(min(failure.wait, maxPause))
	}
}

// call is what a chat and an embedding have in common. Its cost is an estimate.
type call struct {
	model   string
	purpose Purpose
	cost    Usage
	timeout time.Duration
}

// call runs send behind the breaker, in a slot, within the budget and under a deadline.
func (c *Client) call(caller context.Context, k call, send func(context.Context, *model) (Usage, error)) error {
	m, timeout := c.model(k.model), cmp.Or(k.timeout, c.cfg.Timeout)
	if err := cmp.Or(caller.Err(), m.available()); err != nil {
		return err
	}
	background := k.purpose.background()
	queue, cancel := context.WithTimeout(caller, timeout)
	defer cancel()
	if background {
		queue = caller
	}
	if !c.slots.acquire(queue, background) {
		return cmp.Or(caller.Err(), errBusy)
	}
	defer c.slots.release(background)
	if err := m.available(); err != nil {
		return err
	}
	settle, err := c.cfg.Budget.reserve(k.purpose, Amount{1, k.cost.PromptTokens + k.cost.CompletionTokens})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(queue, timeout)
	defer cancel()
	usage, err := send(ctx, m)
	settle(charge(k.cost, usage, err))
	if err != nil && caller.Err() != nil {
		return caller.Err()
	}
	m.record(err)
	return err
}

// charge returns what a call cost. Where the server does not say, the estimate stands.
func charge(estimate, reported Usage, err error) Amount {
	if _, unserved := errors.AsType[*serverError](err); unserved {
		if errors.Is(err, ErrUnavailable) {
			return Amount{}
		}
		return Amount{Calls: 1}
	}
	if reported == (Usage{}) {
		reported = estimate
	}
	return Amount{1, reported.PromptTokens + reported.CompletionTokens}
}
