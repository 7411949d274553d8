package engine

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

// fillTries is how often free slots are sought while other servers take them first.
const fillTries = 8

// storePicked puts the picked requests in free slots, or else in random ones. If that fails
// they are dropped, since any others serve as well.
func (e *Engine) storePicked(ctx context.Context) error {
	t := e.traffic
	observations, err := e.takePicked(ctx)
	if err != nil {
		return err
	}
	fitting := min(len(observations), len(t.freeSlots()))
	if err := e.fill(ctx, observations[:fitting]); err != nil {
		return err
	}
	replacing := map[int]rule.Observation{}
	for _, o := range observations[fitting:] {
		o.Slot = rand.IntN(MaxObservations)
		replacing[o.Slot] = o
	}
	return e.replace(ctx, slices.Collect(maps.Values(replacing)))
}

func (e *Engine) takePicked(ctx context.Context) (observations []rule.Observation, err error) {
	t := e.traffic
	t.mu.Lock()
	picked := slices.DeleteFunc(t.picked, func(x *exchange) bool { return !t.dropped[x.decision.ID].IsZero() })
	t.picked, t.pickedBytes = nil, 0
	t.mu.Unlock()
	for _, x := range picked {
		caller, err := e.caller(ctx, x.Caller)
		if err != nil {
			return nil, err
		}
		observations = append(observations, rule.Observation{
			Time: x.time, Caller: caller, Established: e.isEstablished(x), Decision: x.decision.ID,
			Anchors: evolve.Observe(e.observedTexts(x.Conversation)),
		})
	}
	return observations, nil
}

func (t *traffic) freeSlots() (free []int) {
	for i := range t.slots {
		if t.slots[i].Anchors == nil {
			free = append(free, i)
		}
	}
	return free
}

// fill stores observations in slots that no server has taken, as long as there are any.
func (e *Engine) fill(ctx context.Context, observations []rule.Observation) error {
	t := e.traffic
	for try := 0; try < fillTries && len(observations) > 0; try++ {
		free := t.freeSlots()
		rand.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
		observations = observations[:min(len(observations), len(free))]
		for i := range observations {
			observations[i].Slot = free[i]
		}
		stored, late, err := e.store.Fill(ctx, e.cfg.App, observations, e.cfg.Now(), observedLife)
		if t.put(stored...); len(late) > 0 {
			t.stale.Store(true)
			err = e.loadObservations(ctx)
		}
		if observations = late; err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) replace(ctx context.Context, observations []rule.Observation) error {
	err := e.store.Observe(ctx, e.cfg.App, observations, e.cfg.Now(), observedLife)
	if err == nil {
		e.traffic.put(observations...)
	}
	return err
}

// emptyDropped takes attacks out of their slots.
func (e *Engine) emptyDropped(ctx context.Context) error {
	t := e.traffic
	t.mu.Lock()
	dropped := maps.Clone(t.dropped)
	t.mu.Unlock()
	var emptied []rule.Observation
	for i := 0; i < len(t.slots) && len(dropped) > 0; i++ {
		if !dropped[t.slots[i].Decision].IsZero() {
			emptied = append(emptied, rule.Observation{Slot: i})
		}
	}
	if err := e.replace(ctx, emptied); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.dropped, func(id string, at time.Time) bool { return !dropped[id].IsZero() && e.cfg.Now().Sub(at) >= droppedLife })
	return nil
}
