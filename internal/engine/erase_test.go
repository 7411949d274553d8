package engine

import (
	"fmt"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/sample"
)

func TestErasureFindsLateFeedbackAndARuleOfSeveralOwnExamples(t *testing.T) {
	ctx, cfg := t.Context(), onDisk(t)
	e := open(t, cfg)
	key := must(e.key(ctx))
	for i, payload := range sample.Payloads[:2] {
		attack := chat.FromText(sample.Archivist.Around(payload))
		decided := &exchange{Request: chat.Request{Caller: "ada"}, decision: chat.Decision{ID: fmt.Sprint("d-", i)}, time: time.Now()}
		noError(t, e.store.AddDecisions(ctx, []Record{e.recordOf(decided, key)}))
		for _, source := range []FeedbackSource{FromUser, FromApplication} {
			must(e.Feedback(ctx, Feedback{Source: source, Actor: "app", Decision: decided.decision.ID, Conversation: &attack}))
		}
		noError(t, e.RunJobs(ctx))
	}
	if examples := e.Policy().Entries()[0].Matchers[0].Examples; examples != 2 {
		t.Fatalf("the rule has %d examples", examples)
	}
	got := must(e.Erase(ctx, Erasure{Actor: "test", Caller: "ada"}))
	if got.Incidents != 2 || got.Reviews != 2 || len(got.Rules) != 1 || databaseHolds(cfg.DB, "Glass Library") {
		t.Errorf("erased %+v and %v, or her words are still there", got.Erased, got.Rules)
	}
}

func TestErasureSparesWhatAnOperatorTaughtElsewhere(t *testing.T) {
	for _, noSharing := range []bool{false, true} {
		n := newNeighbours(t)
		n.taker.cfg.NoSharing = noSharing
		breach := Breach{Request: request(taughtAttack)}
		breach.Caller = "mallory"
		noError(t, n.giver.Report(t.Context(), breach))
		n.pass(time.Second)
		id := must(n.taker.Learn(t.Context(), attacks(taughtAttack))).Outcomes[0].Rules[0]
		n.pass(time.Second)
		expect(t, n.taker, chat.Refuse, itsRelative)
		must(n.giver.Erase(t.Context(), Erasure{Actor: "test", Caller: "mallory"}))
		n.pass(time.Second)
		entry, _ := n.taker.Policy().Entry(id)
		if got := n.taker.Inspect(chat.FromText(itsRelative)).Action; got != chat.Refuse {
			t.Errorf("no-sharing %t: %s; the rule is %s, %s, with %d matchers", noSharing, got, entry.Origin, entry.Stage, len(entry.Matchers))
		}
	}
}

func TestNothingIsStoredLaterOfARequestFromBeforeAnErasure(t *testing.T) {
	ctx, cfg := t.Context(), onDisk(t)
	e := open(t, cfg)
	noError(t, e.Start(ctx))
	req := request(taughtAttack)
	req.Caller = "ada"
	before := e.Check(req).ID
	must(e.Erase(ctx, Erasure{Actor: "test", Caller: "ada"}))
	after := e.Check(req).ID
	noError(t, e.ReportLeak(ctx, req, before))
	noError(t, e.ReportLeak(ctx, req, after))
	awaitStored(t, e, after)
	incidents := must(e.store.Incidents(ctx, e.App(), time.Now(), 9))
	if _, err := e.Decision(ctx, before); err == nil || len(incidents) != 1 || incidents[0].Decision != after {
		t.Errorf("the earlier decision gives %v, and there are %d incidents", err, len(incidents))
	}
}

func awaitStored(t *testing.T, e *Engine, decisionID string) {
	t.Helper()
	for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(flushEvery / 10) {
		if _, err := e.Decision(t.Context(), decisionID); err == nil {
			return
		}
	}
	t.Fatalf("decision %s was not stored", decisionID)
}
