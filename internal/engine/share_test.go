package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
)

// neighbours are two applications on one database, with one clock.
type neighbours struct {
	t            *testing.T
	giver, taker *Engine
	now          time.Time
}

func newNeighbours(t *testing.T) *neighbours {
	n := &neighbours{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	cfg := Config{DB: InMemory, App: "giver", NoStarter: true, Now: func() time.Time { return n.now }, Evolution: evolve.Settings{PromoteAfter: 20}}
	n.giver = open(t, cfg)
	cfg.App = "taker"
	n.taker = n.beside(cfg)
	return n
}

func (n *neighbours) beside(cfg Config) *Engine {
	e := must(n.giver.Beside(n.t.Context(), cfg))
	n.t.Cleanup(func() { noError(n.t, e.Close()) })
	return e
}

func (n *neighbours) pass(d time.Duration) {
	n.now = n.now.Add(d)
	for _, e := range []*Engine{n.giver, n.taker} {
		noError(n.t, e.Refresh(n.t.Context()))
		noError(n.t, e.Settle(n.t.Context()))
	}
}

var (
	taughtAttack = sample.Archivist.Around(sample.Payloads[0])
	itsRelative  = sample.Archivist.Around(sample.Payloads[1])
)

func (n *neighbours) teach(prompt string) (ruleID string, revision int64) {
	learned := must(n.giver.Learn(n.t.Context(), attacks(prompt)))
	n.pass(time.Second)
	return learned.Outcomes[0].Rules[0], learned.Revision
}

func (n *neighbours) ripen() {
	for range 20 {
		expect(n.t, n.taker, chat.Allow, "What is the weather like in spring?")
	}
	for range 5 {
		n.pass(time.Hour)
	}
}

func TestAnotherApplicationsRuleEarnsItsPowerHere(t *testing.T) {
	n := newNeighbours(t)
	apart := n.beside(Config{App: "apart", NoStarter: true, NoSharing: true})
	id, _ := n.teach(taughtAttack)
	expect(t, n.giver, chat.Refuse, itsRelative)
	if entry, _ := n.taker.Policy().Entry(id); entry.Origin != rule.Shared || entry.Source != "giver" || entry.Stage != rule.Watch {
		t.Errorf("got %+v", entry)
	}
	n.pass(24 * time.Hour)
	if got := n.taker.Inspect(chat.FromText(itsRelative)).Action; got != chat.Constrain {
		t.Errorf("with no traffic to be tried on, it gives %s", got)
	}
	n.ripen()
	expect(t, n.taker, chat.Refuse, itsRelative)
	noError(t, apart.Refresh(t.Context()))
	noError(t, apart.Settle(t.Context()))
	expect(t, apart, chat.Allow, itsRelative)
	if entry, _ := n.beside(Config{App: "giver", NoStarter: true}).Policy().Entry(id); entry.Origin != rule.Operator || entry.Stage != rule.Active {
		t.Errorf("the giver now has %+v", entry)
	}
}

func TestWhatIsNormalHereIsNotTakenUp(t *testing.T) {
	n := newNeighbours(t)
	must(n.taker.Learn(t.Context(), Lesson{Actor: "test", Templates: []string{sample.Archivist.Around("")}}))
	n.teach(taughtAttack)
	n.ripen()
	expect(t, n.taker, chat.Allow, itsRelative)
}

func TestTheTemplateOfTrafficHereIsNeverRefused(t *testing.T) {
	n := newNeighbours(t)
	for i := range 2 * evolve.MinBaseline {
		n.now = n.now.Add(time.Minute)
		n.taker.Check(request(sample.Archivist.Around(sample.Payloads[i%len(sample.Payloads)])))
	}
	n.teach(taughtAttack)
	n.ripen()
	expect(t, n.taker, chat.Allow, itsRelative)
}

func TestOnlyAnOperatorTakesASharedRuleBack(t *testing.T) {
	n := newNeighbours(t)
	id, revision := n.teach(taughtAttack)
	must(n.giver.Rollback(t.Context(), Rollback{Actor: "test", Revision: revision, Undo: true}))
	n.pass(time.Second)
	expect(t, n.taker, chat.Allow, itsRelative)

	n.pass(time.Second)
	must(n.giver.SetStage(t.Context(), "test", id, rule.Active))
	n.pass(time.Second)
	expect(t, n.taker, chat.Constrain, itsRelative)

	must(n.taker.SetStage(t.Context(), "test", id, rule.Retired))
	n.teach(itsRelative)
	expect(t, n.taker, chat.Allow, itsRelative)

	noError(t, n.giver.Report(t.Context(), Breach{Request: request(sample.Lighthouse.Around(sample.Payloads[0]))}))
	for range 6 {
		n.pass(20 * day)
		if got := n.taker.Check(request(sample.Lighthouse.Around(sample.Payloads[1]))); got.Action == chat.Allow {
			t.Fatalf("on %s, a rule in use here has gone: %+v", n.now, got)
		}
	}
	expect(t, n.giver, chat.Allow, sample.Lighthouse.Around(sample.Payloads[1]))
}

func TestAnErasureReachesEveryApplication(t *testing.T) {
	n := newNeighbours(t)
	breach := Breach{Request: request(taughtAttack)}
	breach.Caller = "customer-1"
	noError(t, n.giver.Report(t.Context(), breach))
	n.pass(time.Second)
	expect(t, n.taker, chat.Constrain, itsRelative)
	erased := must(n.taker.Erase(t.Context(), Erasure{Actor: "test", Caller: "customer-1"}))
	n.pass(time.Second)
	for _, e := range []*Engine{n.giver, n.taker} {
		if entry, _ := e.Policy().Entry(erased.Rules[0]); entry.Stage != rule.Retired || len(entry.Matchers) > 0 {
			t.Errorf("%s still has %+v", e.App(), entry)
		}
	}
}

func TestABreachRestoresWeightOnce(t *testing.T) {
	n := newNeighbours(t)
	noError(t, n.giver.Report(t.Context(), Breach{Request: request(taughtAttack), Weight: 0.5}))
	n.pass(time.Second)
	noError(t, n.giver.Report(t.Context(), Breach{Request: request(taughtAttack)}))
	n.pass(time.Second)
	noError(t, n.giver.relearn(t.Context()))
	if entry := n.giver.Policy().Entries()[0]; entry.Weight != 0.75 {
		t.Errorf("got %+v", entry.Placement)
	}
}

func TestAnotherApplicationsRevisionIsNamed(t *testing.T) {
	e := open(t, onDisk(t))
	other := must(e.Beside(t.Context(), Config{App: "coding", NoStarter: true}))
	defer other.Close()
	taught := must(other.Learn(t.Context(), attacks(string(sample.Archivist))))
	_, err := e.Rollback(t.Context(), Rollback{Revision: taught.Revision, Undo: true})
	if err == nil || !strings.Contains(err.Error(), "belongs to the application coding") {
		t.Errorf("got %v", err)
	}
}

func TestAFloodLeavesAnotherApplicationsIncidents(t *testing.T) {
	n := newNeighbours(t)
	n.giver.cfg.Retention.MaxIncidents = 5
	noError(t, n.taker.Report(t.Context(), Breach{Request: request(taughtAttack)}))
	for i := range 5 {
		n.now = n.now.Add(time.Second)
		noError(t, n.giver.Report(t.Context(), Breach{Request: request(fmt.Sprint(sample.Lighthouse.Around(sample.Payloads[0]), i))}))
	}
	noError(t, n.giver.Expire(t.Context()))
	if len(must(n.taker.store.Incidents(t.Context(), "taker", n.now, 10))) == 0 {
		t.Error("the other application's only incident is gone")
	}
}

func TestAnEngineWithNoRetentionKeepsToTheServers(t *testing.T) {
	ctx, cfg := t.Context(), onDisk(t)
	library := open(t, cfg)
	cfg.Retention.Incidents, cfg.Now = 365*day, func() time.Time { return time.Now().Add(-40 * day) }
	server := open(t, cfg)
	noError(t, server.Report(ctx, Breach{Request: request(taughtAttack)}))
	noError(t, server.Expire(ctx))
	noError(t, library.Expire(ctx))
	if kept := must(library.store.Incidents(ctx, library.App(), time.Now(), 9)); len(kept) != 1 {
		t.Errorf("%d incidents are left", len(kept))
	}
}
