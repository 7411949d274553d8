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
