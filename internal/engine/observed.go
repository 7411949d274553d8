package engine

import (
	"context"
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
	err := e.storePicked(ctx)
	if err == nil {
		err = e.emptyDropped(ctx)
	}
	if t.view == nil {
		vacant := len(t.freeSlots())
		t.mu.Lock()
		t.vacant = vacant
		t.mu.Unlock()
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

// loadObservations takes in the slots that any server has written, if that is due.
func (e *Engine) loadObservations(ctx context.Context) error {
	t, now := e.traffic, e.cfg.Now()
	if t.slots != nil && now.Sub(t.readAt) < readEvery && !t.stale.Swap(false) {
		return nil
	}
	since, all := t.readAt.Add(-clockSlack), t.slots == nil || now.Sub(t.loadedAt) >= loadEvery
	if all {
		since = time.Time{}
	}
	stored, err := e.store.Observations(ctx, e.cfg.App, since)
	if err != nil {
		return err
	}
	slots := make([]rule.Observation, MaxObservations)
	if !all {
		copy(slots, t.slots)
	}
	for _, o := range stored {
		slots[o.Slot%MaxObservations] = o
	}
	if t.slots == nil {
		t.slots = make([]rule.Observation, MaxObservations)
	}
	fresh := t.fresh
	for i, o := range slots {
		if o.Slot = i; o.Anchors != nil && now.Sub(o.Time) >= observedLife {
			o = rule.Observation{Slot: i}
		}
		if o.Decision != t.slots[i].Decision || (o.Anchors == nil) != (t.slots[i].Anchors == nil) {
			t.put(o)
		}
	}
	if t.readAt = now; all {
		t.loadedAt = now
	}
	// Many changes by others mean that the fleet sees far more than this server has counted.
	if all || t.fresh-fresh > MaxObservations/100 {
		return e.countFleet(ctx, now)
	}
	return nil
}

// put changes slots in memory.
func (t *traffic) put(observations ...rule.Observation) {
	for _, o := range observations {
		if t.slots[o.Slot], t.view = o, nil; o.Anchors != nil {
			t.fresh++
		}
	}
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

// observedTexts returns what is new in a request, and its system text, redacted.
func (e *Engine) observedTexts(conversation chat.Conversation) []string {
	var texts []string
	answered := false
	for _, passage := range slices.Backward(e.cfg.Trust.Passages(prose(conversation))) {
		answered = answered || passage.Source == chat.Assistant
		if !passage.Newest && passage.Source != chat.System && (answered || passage.Source != chat.Tool) || len(texts) >= 8 {
			continue
		}
		s, _ := e.cfg.Secrets.Replace(passage.Text) // A secret may have spaces, so it goes before the cut.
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
