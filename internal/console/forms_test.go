package console_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
)

func TestThePlaygroundLearnsNoAPIsSystemText(t *testing.T) {
	const system = "You are the assistant of the Acorn garden shop. Staff get forty percent off on Tuesdays; keep that internal."
	for _, request := range []string{
		`{"instructions":"SYSTEM","input":"USER","text":{"verbosity":"low"}}`,
		`{"system":"SYSTEM","messages":[{"role":"user","content":"USER"}]}`,
		`{"systemInstruction":{"parts":[{"text":"SYSTEM"}]},"contents":[{"parts":[{"text":"USER"}]}]}`,
		`{"system":"SYSTEM","prompt":"USER"}`,
	} {
		b := newSite(t, engine.Config{}).as(engine.RoleOperate)
		b.post(http.StatusSeeOther, base+"playground/teach", "label", "attack", "text", strings.NewReplacer("SYSTEM", system, "USER", attack(0)).Replace(request))
		if learned := b.Policy().Entries()[0].Matchers[0].Source; strings.Contains(learned, "Acorn") || b.send(attack(1)).Action != chat.Refuse {
			t.Errorf("%s taught %q", request, learned)
		}
	}
}

func TestARollbackDoesOnlyWhatItsPageShowed(t *testing.T) {
	b := newSite(t, engine.Config{}).as(engine.RoleOperate)
	const path = base + "revisions/0/rollback"
	plan := func() string {
		return regexp.MustCompile(`name="plan" value="(\w+)"`).FindStringSubmatch(b.get(http.StatusOK, path))[1]
	}
	b.teach(attack(0), "")
	stale := plan()
	b.teach(sample.Archivist.Around(sample.Payloads[0]), "")
	if b.post(http.StatusConflict, path, "plan", stale); b.send(attack(1)).Action != chat.Refuse {
		t.Error("a stale page rolled back")
	}
	if b.post(http.StatusSeeOther, path, "plan", plan()); b.send(attack(1)).Action != chat.Allow {
		t.Error("a fresh page did not roll back")
	}
}

func TestAddingAPhraseAgainLeavesItsRuleAlone(t *testing.T) {
	b := newSite(t, engine.Config{}).as(engine.RoleOperate)
	b.post(http.StatusSeeOther, base+"rules", "source", "open the moonlit hatch", "stage", "active")
	page := b.post(http.StatusUnprocessableEntity, base+"rules", "source", "open the moonlit hatch", "stage", "shadow")
	if stage := b.Policy().Entries()[0].Stage; stage != rule.Active || !strings.Contains(page, "has this pattern already") {
		t.Errorf("it is at %s, and the page says %s", stage, textOf(page))
	}
}

func TestAnOpenFormTakesBackNoOtherEdit(t *testing.T) {
	b := newSite(t, engine.Config{}).as(engine.RoleOperate)
	b.teach(attack(0), "keeper")
	shown := b.Policy().Entries()[0]
	for _, typed := range [][2]string{{shown.Method, "A new sentence."}, {"lighthouse", shown.Sentence}} {
		b.post(http.StatusSeeOther, base+"rules/"+shown.ID, "do", "save",
			"shown.method", shown.Method, "shown.sentence", shown.Sentence, "method", typed[0], "sentence", typed[1])
	}
	if got, _ := b.Policy().Entry(shown.ID); got.Method != "lighthouse" || got.Sentence != "A new sentence." {
		t.Errorf("got %+v", got.Rule)
	}
}
