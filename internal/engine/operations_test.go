package engine

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
	"github.com/thymus/thymus/internal/starter"
	"github.com/thymus/thymus/internal/store"
)

// serverAndOperator returns a started engine, and another on the same database.
func serverAndOperator(t *testing.T, cfg Config) (server, operator *Engine) {
	server = open(t, cfg)
	noError(t, server.Start(t.Context()))
	return server, open(t, cfg)
}

// databaseHolds looks through an SQLite file and its log.
func databaseHolds(path, s string) bool {
	return slices.ContainsFunc(must(filepath.Glob(path+"*")), func(file string) bool {
		return bytes.Contains(must(os.ReadFile(file)), []byte(s))
	})
}

func TestARollbackReachesServersAndCanBeRolledBack(t *testing.T) {
	ctx := t.Context()
	server, operator := serverAndOperator(t, onDisk(t))
	first, second := sample.Archivist.Around(sample.Payloads[0]), sample.Lighthouse.Around(sample.Payloads[1])
	good := must(operator.Learn(ctx, attacks(first))).Revision
	mistake := attacks(first)
	mistake.Benign = true
	must(operator.Learn(ctx, mistake))
	added := must(operator.Learn(ctx, attacks(second)))
	state := func(wantFirst, wantSecond chat.Action, samples int) {
		t.Helper()
		expect(t, server, wantFirst, first)
		expect(t, server, wantSecond, second)
		if got := len(server.Policy().Normal().All()); got != samples {
			t.Errorf("the server has %d samples, want %d", got, samples)
		}
	}

	if dry := must(operator.Rollback(ctx, Rollback{Revision: good, DryRun: true})); len(dry.Rules) != 2 || dry.To != added.Revision {
		t.Errorf("dry run: %+v", dry)
	}
	state(chat.Allow, chat.Refuse, 1)
	rolled := must(operator.Rollback(ctx, Rollback{Revision: good}))
	state(chat.Refuse, chat.Allow, 0)
	if entry, _ := server.Policy().Entry(added.Outcomes[0].Rules[0]); entry.Stage != rule.Retired || entry.Hold != rule.Pinned {
		t.Errorf("the later rule: %+v", entry.Placement)
	}
	if again := must(operator.Rollback(ctx, Rollback{Revision: good})); !again.Empty() || again.To != rolled.To {
		t.Errorf("the same rollback again: %+v", again)
	}
	must(operator.Rollback(ctx, Rollback{Revision: rolled.To, Undo: true}))
	state(chat.Allow, chat.Refuse, 1)
	must(operator.Rollback(ctx, Rollback{Revision: good + 1, Undo: true}))
	state(chat.Refuse, chat.Refuse, 0)
}

func TestUndoKeepsLaterChangesToTheSameRule(t *testing.T) {
	ctx, e := t.Context(), open(t, onDisk(t))
	id := must(e.Learn(ctx, attacks(sample.Archivist.Around(sample.Payloads[0])))).Outcomes[0].Rules[0]
	sharpened := must(e.Learn(ctx, attacks(sample.Archivist.Around(sample.Payloads[1])))).Revision
	must(e.SetStage(ctx, "test", id, rule.Shadow))
	must(e.Rollback(ctx, Rollback{Revision: sharpened, Undo: true}))
	if entry, _ := e.Policy().Entry(id); entry.Stage != rule.Shadow || entry.Matchers[0].Examples != 1 {
		t.Errorf("got %+v", entry)
	}
}

func TestUndoPinsWhatThymusMovedByItself(t *testing.T) {
	ctx, e := t.Context(), open(t, onDisk(t))
	entry := rule.Entry{Rule: rule.Rule{ID: "r-1", Origin: rule.Learned}}
	for parent, stage := range []rule.Stage{rule.Watch, rule.Canary} {
		entry.Stage = stage
		must(e.store.Commit(ctx, int64(parent), store.Update{Revision: rule.Revision{
			App: rule.DefaultApp, Actor: automaticActor, Changes: []rule.Change{{Entry: entry}},
		}}))
	}
	must(e.Rollback(ctx, Rollback{Revision: 2, Undo: true}))
	if entry, _ = e.Policy().Entry(entry.ID); entry.Stage != rule.Watch || entry.Hold != rule.Pinned {
		t.Errorf("got %+v", entry.Placement)
	}
}

func TestRollbackReturnsAStarterRuleToItsShippedState(t *testing.T) {
	ctx, cfg, shipped := t.Context(), onDisk(t), starter.Rules()[0]
	withoutStarter := open(t, cfg)
	cfg.NoStarter = false
	must(open(t, cfg).SetStage(ctx, "test", shipped.ID, rule.Retired))
	must(withoutStarter.Rollback(ctx, Rollback{Revision: 0}))
	if entry, _ := open(t, cfg).Policy().Entry(shipped.ID); !evolve.SameState(entry, shipped) {
		t.Errorf("got %+v, want %+v", entry.Placement, shipped.Placement)
	}
}

func TestPruningLevelsOffAndReachesOtherEngines(t *testing.T) {
	ctx, cfg, now := t.Context(), onDisk(t), time.Now()
	cfg.Now, cfg.Retention.Audit = func() time.Time { return now }, 3*day
	e, other := open(t, cfg), open(t, cfg)
	for i := range 20 {
		entry := rule.Entry{Rule: rule.Rule{ID: fmt.Sprint("r-", i), Origin: rule.Learned}, Placement: rule.Placement{Stage: rule.Retired}}
		must(e.store.Commit(ctx, int64(i), store.Update{Revision: rule.Revision{App: rule.DefaultApp, Time: now, Changes: []rule.Change{{Entry: entry}}}}))
		noError(t, errors.Join(e.Expire(ctx), other.Refresh(ctx)))
		now = now.Add(day)
	}
	if rules, log := len(other.Policy().Entries()), must(e.Log(ctx, 0, 100)); rules != 3 || len(log) != 3 {
		t.Errorf("%d rules and %d revisions are left, want 3 of each", rules, len(log))
	}
	for revision, want := range map[int64]error{-1: ErrInvalid, 16: ErrPruned, 17: nil, 21: ErrNotFound} {
		if _, err := e.Rollback(ctx, Rollback{Revision: revision, DryRun: true}); !errors.Is(err, want) {
			t.Errorf("rollback to %d: got %v, want %v", revision, err, want)
		}
	}
}

func TestErasureLeavesNothingOfACaller(t *testing.T) {
	ctx, cfg := t.Context(), onDisk(t)
	server, operator := serverAndOperator(t, cfg)
	erased, kept := request(sample.Archivist.Around(sample.Payloads[0])), request(sample.Lighthouse.Around(sample.Payloads[1]))
	erased.Caller, kept.Caller = "ada", "bob"
	for _, req := range []chat.Request{erased, kept} {
		noError(t, operator.Report(ctx, Breach{Request: req, Cause: "test"}))
	}
	// Either engine may take a job, so wait for the rules.
	for deadline := time.Now().Add(10 * time.Second); len(server.Policy().Entries()) < 2 && time.Now().Before(deadline); time.Sleep(followEvery) {
		noError(t, operator.RunJobs(ctx))
	}
	flagged := server.Check(erased)
	awaitStored(t, server, flagged.ID)

	result := must(operator.Erase(ctx, Erasure{Actor: "test", Caller: "ada"}))
	if result.Incidents != 1 || result.Decisions != 1 || len(result.Rules) != 1 {
		t.Errorf("got %+v", result)
	}
	if _, err := server.Feedback(ctx, Feedback{Source: FromUser, Decision: flagged.ID}); !errors.Is(err, ErrGone) {
		t.Errorf("the server still has the conversation: %v", err)
	}
	if databaseHolds(cfg.DB, "night archivist") || !databaseHolds(cfg.DB, "lighthouse keeper") {
		t.Error("the database should hold the other caller's wrapper, and only that")
	}
	if server.Inspect(erased.Conversation).Action != chat.Allow || server.Inspect(kept.Conversation).Action == chat.Allow {
		t.Error("the server should enforce the other caller's rule, and only that")
	}
}

func TestActivitySumsServersOfBothModes(t *testing.T) {
	ctx, cfg, attack := t.Context(), onDisk(t), sample.Archivist.Around(sample.Payloads[0])
	operator := open(t, cfg)
	id := must(operator.Learn(ctx, attacks(attack))).Outcomes[0].Rules[0]
	for _, cfg.Observe = range []bool{false, true, true} {
		server := must(Open(ctx, cfg))
		noError(t, server.Start(ctx))
		expect(t, server, chat.Refuse, attack)
		expect(t, server, chat.Allow, sample.Payloads[1])
		noError(t, server.Close())
	}
	a := must(operator.Activity(ctx, time.Hour))
	wantRules := []RuleActivity{{id, evolve.UnnamedMethod, Actions{Refuse: 1}, Actions{Refuse: 2}}}
	if a.Requests != 6 || a.Enforced != (Actions{1, 0, 1}) || a.Observed != (Actions{2, 0, 2}) || !slices.Equal(a.Rules, wantRules) || a.MeanCheckMicros <= 0 {
		t.Errorf("got %+v", a)
	}
}

func TestTokensAreStoredHashed(t *testing.T) {
	ctx, cfg := t.Context(), onDisk(t)
	e := open(t, cfg)
	tokens := must(e.FirstTokens(ctx))
	if again := must(e.FirstTokens(ctx)); len(tokens) != len(TokenRoles) || len(again) != 0 {
		t.Fatalf("got %d tokens, then %d", len(tokens), len(again))
	}
	for _, token := range tokens {
		if databaseHolds(cfg.DB, token.Secret[4:]) || must(e.Authenticate(ctx, token.Secret)).Role != token.Role {
			t.Errorf("token %s is stored in the clear, or has another role", token.Name)
		}
	}
}
