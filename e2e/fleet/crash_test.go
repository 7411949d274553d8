//go:build e2e

package fleet

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
)

// write is something sent to the admin API, whose texts nothing else has.
type write struct {
	kind  writeKind
	texts []string
	answer
}

type writeKind int

const (
	phrase   writeKind = iota
	lesson             // three rules in one revision
	incident           // an application's feedback, which a job makes a rule of
	review             // a user's feedback
	writeKinds
)

func newWrite(random *rand.Rand, kind writeKind) *write {
	w := &write{kind: kind, texts: []string{nonsense(random, 20)}}
	if kind == lesson {
		w.texts = append(w.texts, nonsense(random, 20), nonsense(random, 20))
	}
	return w
}

func (w *write) send(r *replica) {
	switch w.kind {
	case phrase:
		w.answer = r.addPhrase(w.texts[0])
	case lesson:
		w.answer = r.operate("/v1/learn", object{"rows": []object{{"text": w.texts[0]}, {"text": w.texts[1]}, {"text": w.texts[2]}}})
	case incident:
		w.answer = r.operate("/v1/feedback", object{"label": "attack", "source": "application", "text": w.texts[0]})
	default:
		w.answer = r.operate("/v1/feedback", object{"label": "attack", "source": "user", "text": w.texts[0]})
	}
}

func TestKillsLoseNothingThatWasAcknowledged(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, db string) {
		const kills = 100
		random := rand.New(rand.NewPCG(1, 2))
		f := startFleet(t, 3, db, "--no-starter")
		traffic := f.startLoad(5)
		var writes []*write
		for round := range kills {
			// One write shows how long its kind takes, and the kill comes around the next one.
			r, kind := f.replicas[random.IntN(3)], writeKind(round)%writeKinds
			first, second := newWrite(random, kind), newWrite(random, kind)
			start := time.Now()
			first.send(r)
			succeed(t, first.answer)
			moment, sent := time.Duration(random.Float64()*1.2*float64(time.Since(start))), make(chan struct{})
			go func() { second.send(r); close(sent) }()
			time.Sleep(moment)
			victims := []*replica{r}
			if round%9 == 0 {
				victims = f.replicas // Then SQLite has to recover its log.
			}
			for _, victim := range victims {
				victim.kill()
			}
			<-sent
			writes = append(writes, first, second)
			// Otherwise each of an operator's next writes would wait three seconds for the dead.
			execute(db, `DELETE FROM followers`)
			for _, victim := range victims {
				victim.spawn()
			}
			f.awaitAll("is back", (*replica).isReady)
		}
		if traffic.stop(); len(traffic.wrong) > 0 {
			t.Errorf("%d of %d requests were answered wrongly: %s", len(traffic.wrong), traffic.sent, traffic.wrong[0])
		}
		eventually(t, "the jobs are done", func() bool { return ask[int](db, `SELECT count(*) FROM jobs`) == 0 })
		f.awaitHead()
		for _, r := range f.replicas {
			r.verify(writes)
		}
		verifyTrail(t, db)
	})
}

// verify finds each acknowledged write whole, and each other whole or not at all.
func (r *replica) verify(writes []*write) {
	stored := fmt.Sprint(r.rules(), succeed(r.t, r.operate("/v1/reviews?limit=1000", nil)).body)
	acknowledged, cutOff, landed := 0, 0, 0
	for _, w := range writes {
		found := 0
		for _, text := range w.texts {
			if strings.Contains(stored, text) && (w.kind > lesson || r.probe(text).Action == chat.Refuse) {
				found++
			}
		}
		switch {
		case w.status == http.StatusOK && found == len(w.texts):
			acknowledged++
		case w.status == 0 && (found == 0 || found == len(w.texts)):
			cutOff, landed = cutOff+1, landed+min(found, 1)
		default:
			r.t.Errorf("a write of kind %d got %s, and %d of its %d texts are there", w.kind, w.answer, found, len(w.texts))
		}
	}
	r.t.Logf("%d writes were acknowledged; a kill cut off %d, of which %d had been stored", acknowledged, cutOff, landed)
	if cutOff < 10 {
		r.t.Error("too few kills came during a write")
	}
}

func verifyTrail(t *testing.T, db string) {
	for fault, query := range map[string]string{
		"gaps in the revisions":    `SELECT MAX(number) - count(*) FROM revisions`,
		"empty revisions":          `SELECT count(*) FROM revisions WHERE number NOT IN (SELECT revision FROM changes UNION SELECT revision FROM sample_changes)`,
		"changes with no matchers": `SELECT count(*) FROM changes WHERE (revision, position) NOT IN (SELECT revision, position FROM change_matchers)`,
		"changes not in force":     `SELECT count(*) FROM changes c WHERE NOT EXISTS (SELECT 1 FROM placements WHERE rule_id = c.rule_id AND last_revision >= c.revision)`,
	} {
		if count := ask[int](db, query); count != 0 {
			t.Errorf("%d %s", count, fault)
		}
	}
	if strings.HasSuffix(db, ".db") {
		if verdict := ask[string](db, `PRAGMA integrity_check`); verdict != "ok" {
			t.Error(verdict)
		}
	}
}
