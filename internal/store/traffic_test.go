package store

import (
	"testing"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

func TestFillTakesOnlyEmptySlots(t *testing.T) {
	ctx, s := t.Context(), must(Open(t.Context(), ":memory:"))
	defer s.Close()
	in := func(slot int, decision string, at time.Time) rule.Observation {
		return rule.Observation{Slot: slot, Time: at, Decision: decision, Anchors: []byte{}}
	}
	noError(t, s.Observe(ctx, app, []rule.Observation{in(0, "taken", noon), {Slot: 1}, in(2, "expired", noon.Add(-time.Hour))}, noon, time.Hour))
	noError(t, s.Expire(ctx, noon.Add(-time.Second)))
	equal(t, "slots, with the emptied one for others to read", len(must(s.Observations(ctx, app, noon))), 3)

	stored, late, err := s.Fill(ctx, app, []rule.Observation{in(0, "a", noon), in(1, "b", noon), in(2, "c", noon), in(3, "d", noon)}, noon, time.Hour)
	noError(t, err)
	equal(t, "late", late, []rule.Observation{in(0, "a", noon)})
	equal(t, "all", must(s.Observations(ctx, app, noon)), append([]rule.Observation{in(0, "taken", noon)}, stored...))
	equal(t, "stored", len(stored), 3)
}
