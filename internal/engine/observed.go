package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

// observed stores the requests that were picked, and returns the baseline.
func (e *Engine) observed(ctx context.Context) (evolve.Traffic, error) {
	t := e.traffic
	t.sampling.Lock()
	defer t.sampling.Unlock()
	if err := e.loadObservations(ctx); err != nil {
		return evolve.Traffic{}, err
	}
	changed, err := e.takePicked(ctx)
	if err == nil && len(changed) > 0 {
		t.view, err = nil, e.store.Observe(ctx, e.cfg.App, changed, observedLife)
	}
	if t.view == nil {
		t.view = new(evolve.NewTraffic(slices.DeleteFunc(slices.Clone(t.slots), func(o rule.Observation) bool { return o.Anchors == nil })))
	}
	view := *t.view
	view.Recent = sync.OnceValue(e.recentTexts)
	return view, err
}

func (e *Engine) loadObservations(ctx context.Context) error {
	t := e.traffic
	if t.slots != nil {
		return nil
	}
	stored, err := e.store.Observations(ctx, e.cfg.App, e.cfg.Now())
	if err != nil {
		return err
	}
	t.slots = make([]rule.Observation, MaxObservations)
	for _, o := range stored {
		t.slots[o.Slot%MaxObservations] = o
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen, t.seenAt, t.fresh = t.seen+float64(len(stored)), e.cfg.Now(), len(stored)
	return nil
}

// takePicked fills free slots, or else random ones, and returns those that changed.
func (e *Engine) takePicked(ctx context.Context) ([]rule.Observation, error) {
	t := e.traffic
	t.mu.Lock()
	picked, dropped := t.picked, t.dropped
	t.picked, t.pickedBytes, t.dropped = nil, 0, nil
	t.mu.Unlock()
	var free []int
	changed := map[int]bool{}
	for i, o := range t.slots {
		if o.Anchors != nil && (e.cfg.Now().Sub(o.Time) >= observedLife || slices.Contains(dropped, o.Decision)) {
			t.slots[i], changed[i] = rule.Observation{Slot: i}, true
		}
		if t.slots[i].Anchors == nil {
			free = append(free, i)
		}
	}
	var key []byte
	var err error
	if len(picked) > 0 {
		if key, err = e.store.Key(ctx); err != nil {
			return nil, err
		}
	}
	for _, x := range picked {
		if slices.Contains(dropped, x.decision.ID) {
			continue
		}
		slot := rand.IntN(MaxObservations)
		if len(free) > 0 {
			slot, free = free[0], free[1:]
		}
		t.slots[slot] = rule.Observation{
			Slot: slot, Time: x.time, Caller: hashCaller(key, x.Caller), Established: x.established, Decision: x.decision.ID,
			Anchors: evolve.Observe(e.observedTexts(x.Conversation)),
		}
		changed[slot] = true
		t.fresh++
	}
	var all []rule.Observation
	for slot := range changed {
		all = append(all, t.slots[slot])
	}
	return all, nil
}

// observedTexts returns what is new in a request, and its system text, redacted.
func (e *Engine) observedTexts(conversation chat.Conversation) []string {
	var texts []string
	answered := false
	for _, passage := range slices.Backward(e.cfg.Trust.Passages(prose(conversation))) {
		answered = answered || passage.Source == chat.Assistant
		if !passage.Newest && passage.Source != chat.System && (answered || passage.Source != chat.Tool) || len(texts) >= 8 {
			continue
		}
		s := passage.Text
		if len(s) > 2*observedText {
			// Cutting between words leaves no half of a key for redaction to miss.
			head, tail := s[:observedText], s[len(s)-observedText:]
			s = head[:max(strings.LastIndexAny(head, " \n"), 0)] + "\n" + tail[strings.IndexAny(tail+" ", " \n"):]
		}
		texts = append(texts, e.redact(s))
	}
	return texts
}

// recentTexts returns the user's words in some requests that nothing flagged.
func (e *Engine) recentTexts() []evolve.Recent {
	var texts []evolve.Recent
	for _, x := range e.traffic.recent.all() {
		if x.observed && x.decision.Action == chat.Allow {
			words := newestWords(e.cfg.Trust, x.Conversation)
			if texts = append(texts, evolve.Recent{Text: endOf(words), Time: x.time}); len(texts) == maxReplayed {
				break
			}
		}
	}
	return texts
}
