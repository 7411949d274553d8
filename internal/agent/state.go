package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/thymus/thymus/internal/llm"
)

const spendKey = "agent-spend"

// loadState returns the zero value for what is absent or damaged, which a save then replaces.
func loadState[T any](ctx context.Context, state State, key string) (value T, err error) {
	data, err := state.Load(ctx, key)
	if err != nil {
		return value, fmt.Errorf("load the agents' state: %w", err)
	}
	var decoded T
	if json.Unmarshal(data, &decoded) == nil {
		value = decoded
	}
	return value, nil
}

func saveState(ctx context.Context, state State, key string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = state.Save(ctx, key, data)
	}
	if err != nil {
		return fmt.Errorf("save the agents' state: %w", err)
	}
	return nil
}

// refresh takes in what other processes, and earlier runs, have saved.
func (a *Agents) refresh() {
	if a.cfg.State == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), stateTimeout)
	defer cancel()
	if err := errors.Join(a.budget.Load(a.storedSpend(ctx)), a.adoptFindings(ctx)); err != nil {
		a.cfg.Log.Warn("the agents' state was not loaded", "error", err)
	}
}

func (a *Agents) storedSpend(ctx context.Context) func() (llm.Ledger, error) {
	return func() (llm.Ledger, error) { return loadState[llm.Ledger](ctx, a.cfg.State, spendKey) }
}

// adoptFindings replaces each finding that is not a pass with a newer saved one.
func (a *Agents) adoptFindings(ctx context.Context) error {
	for _, r := range a.trials.all {
		if a.cfg.State == nil || a.trials.snapshot(r).Passed {
			continue
		}
		saved, err := loadState[finding](ctx, a.cfg.State, r.key)
		if err != nil {
			return err
		}
		a.trials.mu.Lock()
		if saved.At.After(r.At) {
			r.finding, r.obstacle = saved, nil
		}
		a.trials.mu.Unlock()
	}
	return nil
}

// save writes what has changed.
func (a *Agents) save(ctx context.Context) error {
	if a.cfg.State == nil {
		return nil
	}
	for _, r := range a.trials.all {
		a.trials.mu.Lock()
		f, unsaved := r.finding, r.unsaved
		r.unsaved = false
		a.trials.mu.Unlock()
		if !unsaved {
			continue
		}
		if err := saveState(ctx, a.cfg.State, r.key, f); err != nil {
			a.trials.mu.Lock()
			r.unsaved = true
			a.trials.mu.Unlock()
			return err
		}
	}
	return a.budget.Save(a.storedSpend(ctx), func(l llm.Ledger) error { return saveState(ctx, a.cfg.State, spendKey, l) })
}
