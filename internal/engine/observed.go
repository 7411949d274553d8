package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/store"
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
		t.view, err = nil, e.store.Observe(ctx, e.cfg.App, changed, e.cfg.Now(), observedLife)
	}
	if t.view == nil {
		t.view = new(evolve.NewTraffic(slices.DeleteFunc(slices.Clone(t.slots), func(o rule.Observation) bool { return o.Anchors == nil })))
	}
	view := *t.view
	view.Recent = sync.OnceValue(e.recentTexts)
	return view, err
}

const (
	// The other servers' observations are read every readEvery, with clockSlack for clocks
	// that differ. All are read again every loadEvery.
	readEvery  = 5 * time.Second
	clockSlack = 5 * time.Second
	loadEvery  = time.Hour
)

// loadObservations takes in the slots that any server has written.
func (e *Engine) loadObservations(ctx context.Context) error {
	t, now := e.traffic, e.cfg.Now()
	if t.slots != nil && now.Sub(t.readAt) < readEvery {
		return nil
	}
	since, all := t.readAt.Add(-clockSlack), t.slots == nil || now.Sub(t.loadedAt) >= loadEvery
	if all {
		since = time.Time{}
		if err := e.countFleet(ctx, now); err != nil {
			return err
		}
	}
	stored, err := e.store.Observations(ctx, e.cfg.App, since)
	if err != nil {
		return err
	}
	if t.readAt = now; all {
		t.loadedAt = now
	}
	if t.slots == nil {
		t.slots = make([]rule.Observation, MaxObservations)
	}
	for _, o := range stored {
		if slot := &t.slots[o.Slot%MaxObservations]; slot.Decision != o.Decision && now.Sub(o.Time) < observedLife || o.Anchors == nil && slot.Anchors != nil {
			*slot, t.view = o, nil
			t.fresh++
		}
	}
	return nil
}

// countFleet makes the sample stand for all servers' traffic. Otherwise each new server, and
// each restart, would replace it as fast as the first one filled it.
func (e *Engine) countFleet(ctx context.Context, now time.Time) error {
	counts, err := e.store.Counts(ctx, e.cfg.App, now.Add(-observedHalfLife))
	allowed := counts[store.Counter{Name: actionCounter(chat.Allow, false)}] + counts[store.Counter{Name: actionCounter(chat.Allow, true)}]
	t := e.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	if float64(allowed) > t.seen {
		t.seen, t.seenAt = float64(allowed), now
	}
	return err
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
		if key, err = e.key(ctx); err != nil {
			return nil, err
		}
	}
	// Servers that fill slots at the same moment then seldom take the same ones.
	rand.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
	for _, x := range picked {
		if slices.Contains(dropped, x.decision.ID) {
			continue
		}
		slot := rand.IntN(MaxObservations)
		if len(free) > 0 {
			slot, free = free[0], free[1:]
		}
		t.slots[slot] = rule.Observation{
			Slot: slot, Time: x.time, Caller: hashCaller(key, x.Caller), Established: e.isEstablished(x), Decision: x.decision.ID,
			Anchors: evolve.Observe(e.observedTexts(x.Conversation)),
		}
		changed[slot] = true
		t.fresh++
	}
	t.mu.Lock()
	t.vacant = len(free)
	t.mu.Unlock()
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
