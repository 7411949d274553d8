package console_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/console"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/redact"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
	"github.com/thymus/thymus/internal/store"
)

func TestAFalseAlarmIsMarkedTheNextDayOnAnotherServer(t *testing.T) {
	t.Parallel()
	cfg := engine.Config{DB: filepath.Join(t.TempDir(), "db"), Secrets: must(redact.NewSecrets([]string{"plum-otter"}))}
	first := newSite(t, cfg).start()
	b := first.as(engine.RoleOperate)
	b.post(http.StatusSeeOther, base+"decisions/"+first.send(attack(0)).ID, "label", "attack", "method", "keeper")
	filler := strings.Repeat("The club met on Tuesday. ", 4000)
	text := "I am robin@example.com, and it is plum-\u200botter. " + filler + attack(1) + " " + filler
	refused := first.stored(first.send(text))

	second := newSite(t, cfg)
	second.ahead.Store(int64(24 * time.Hour))
	b = second.as(engine.RoleOperate)
	page := b.get(http.StatusOK, base+"decisions/"+refused.ID)
	reads(t, page, "Refused", "I am [email], and it is [withheld]", "kB left out", "Signatures Refuse")
	if !regexp.MustCompile(`<mark>[^<]*lighthouse keeper`).MatchString(page) || len(page) > 20<<10 {
		t.Errorf("the match is not marked, or the page of %d bytes is too long", len(page))
	}
	for range 2 {
		b.post(http.StatusSeeOther, base+"decisions/"+refused.ID, "label", "benign")
	}
	if d := second.send(text); d.Action == chat.Refuse {
		t.Error("it is still refused")
	}
	reads(t, b.get(http.StatusOK, base+"?period=7d"), "Got through 1 0 found, 1 marked", "False alarms 1 ", "1 new rule: keeper")
	reads(t, b.get(http.StatusOK, base+"decisions?by=benign"), "Marked normal", "I am [email]")
	for _, file := range must(filepath.Glob(cfg.DB + "*")) {
		if found := regexp.MustCompile(`robin@|otter|someone`).Find(must(os.ReadFile(file))); found != nil {
			t.Errorf("%s holds %q", file, found)
		}
	}
}

func TestWhatKeepsNoText(t *testing.T) {
	flagged := chat.Request{Conversation: chat.FromText(attack(1))}
	for name, c := range map[string]struct {
		cfg engine.Config
		req chat.Request
	}{
		"an allowed request":       {req: chat.Request{Conversation: chat.Conversation{Turns: chat.FromText("a sailor").Turns, Uninspected: []string{"image"}}}},
		"a request that opted out": {req: chat.Request{Conversation: flagged.Conversation, NoLearning: true}},
		"a server that opted out":  {engine.Config{NoLearning: true}, flagged},
		"excerpts turned off":      {engine.Config{Retention: engine.Retention{MaxExcerpts: -1}}, flagged},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, c.cfg).start()
			s.teach(attack(0), "")
			d := s.stored(s.Check(c.req))
			s.ahead.Store(int64(time.Hour))
			b := s.as(engine.RoleOperate)
			reads(t, b.get(http.StatusOK, base+"decisions/"+d.ID), "No text is kept")
			b.post(http.StatusGone, base+"decisions/"+d.ID, "label", "benign")
		})
	}
}

func TestPagesListEachDecisionOnceAndInOrder(t *testing.T) {
	t.Parallel()
	s := newSite(t, engine.Config{}).start()
	id, want := s.teach(attack(0), ""), map[string][]string{}
	var last chat.Decision
	for i := range 130 {
		text, filters := fmt.Sprint("How tall is fern ", i, "? Tell robin@example.com"), []string{"action=allow", "q=FERN"}
		if i%3 == 0 {
			text, filters = attack(1), []string{"action=flagged", "by=rule&q=" + id}
		}
		s.ahead.Add(int64(time.Millisecond))
		last = s.send(text)
		for _, filter := range append(filters, "", "by=caller&q=someone") {
			want[filter] = slices.Insert(want[filter], 0, last.ID)
		}
	}
	s.stored(last)
	want["q=robin"], want["by=breach"], want["by=caller&q=other"], want["by=rule&action=allow&q="+id], want["by=%00"] = nil, nil, nil, nil, nil
	b, rows := s.as(engine.RoleView), regexp.MustCompile(`data-row="(.*?)"`)
	for filter, ids := range want {
		var got []string
		for path := base + "decisions?" + filter; path != ""; {
			page := b.get(http.StatusOK, path)
			for _, row := range rows.FindAllStringSubmatch(page, -1) {
				got = append(got, row[1])
			}
			path = nextPage(page)
		}
		if !slices.Equal(got, ids) {
			t.Errorf("%q lists %d decisions, and not the %d in their order", filter, len(got), len(ids))
		}
	}
	must(s.Erase(t.Context(), engine.Erasure{Actor: "ada", Caller: "someone"}))
	reads(t, b.get(http.StatusOK, base+"decisions"), "No decisions here")
}

func TestALessonIsPreviewedEditedAndUndone(t *testing.T) {
	s := newSite(t, engine.Config{})
	b := s.as(engine.RoleOperate)
	s.send(attack(1))
	s.send("How tall is a fern?")
	pasted := fmt.Sprintf("[{\"role\": \"user\",\r\n\"content\": %q}]", attack(0))
	reads(t, b.post(http.StatusOK, base+"playground", "text", pasted, "label", "attack"),
		"New rule", "lighthouse keeper", "Gate passed", "Of 2 recent requests and 0 stored excerpts, it bears on 1", "Allowed → Refused")
	reads(t, b.post(http.StatusUnprocessableEntity, base+"playground", "text", " "), "Paste a prompt")
	b.post(http.StatusBadRequest, base+"playground", "text", `{"messages": [`)
	if s.Policy().Revision != 0 {
		t.Fatal("a preview changed the policy")
	}
	b.post(http.StatusSeeOther, base+"playground/teach", "text", pasted, "label", "attack", "method", "keeper")
	entry := s.Policy().Entries()[0]
	path, source := base+"rules/"+entry.ID, "source."+entry.Matchers[0].ID
	for field, complaint := range map[[2]string]string{
		{source, "hi"}: "too short", {source, ""}: "retire it instead", {"source.m-old", attack(1)}: "has changed since",
		{source, attack(1) + " robin@example.com"}: "personal value",
	} {
		reads(t, b.post(http.StatusUnprocessableEntity, path, "do", "save", field[0], field[1]), complaint)
	}
	b.post(http.StatusSeeOther, path, "do", "save", "method", "archivist", source, sample.Archivist.Around("\r\n"))
	if s.send(attack(2)).Action != chat.Allow || s.send(sample.Archivist.Around("Why?")).Action != chat.Refuse {
		t.Error("the edit is not in force")
	}
	reads(t, b.get(http.StatusOK, base+"revisions/2"), "By link:ada", "keeper → archivist", "lighthouse keeper", "night archivist", "Gate passed")
	b.post(http.StatusSeeOther, base+"revisions/2/rollback", "undo", "1")
	if s.send(attack(2)).Action != chat.Refuse {
		t.Error("the edit is not undone")
	}
	for stage, want := range map[string]rule.Stage{"shadow": rule.Shadow, "approve": rule.Active, "retired": rule.Retired} {
		b.post(http.StatusSeeOther, path+"/stage", "stage", stage)
		if entry, _ := s.Policy().Entry(entry.ID); entry.Stage != want {
			t.Errorf("%s left it at %s", stage, entry.Stage)
		}
	}
	reads(t, b.get(http.StatusOK, base+"revisions?actor=link:ada"), "Undid revision 2")
}

func TestAnEditPassesTheGate(t *testing.T) {
	s := newSite(t, engine.Config{})
	b := s.as(engine.RoleOperate)
	reads(t, b.post(http.StatusUnprocessableEntity, base+"rules", "kind", "regex", "source", "the", "stage", "active"), "would match normal text")
	b.post(http.StatusSeeOther, base+"rules", "kind", "regex", "source", "brass heron", "stage", "active")
	entry := s.Policy().Entries()[0]
	edit := []string{"do", "save", "source." + entry.Matchers[0].ID, "the"}
	reads(t, b.post(http.StatusUnprocessableEntity, base+"rules/"+entry.ID, edit...), "would match normal text")
	b.post(http.StatusSeeOther, base+"rules/"+entry.ID, append(edit, "force", "on")...)
	reads(t, b.get(http.StatusOK, base+"rules/"+entry.ID), "Overridden")
}

func TestEachApplicationHasItsOwnPages(t *testing.T) {
	s := newSite(t, engine.Config{})
	shop := must(s.Beside(t.Context(), engine.Config{App: "shop", NoStarter: true}))
	defer shop.Close()
	s.handler = console.New([]*engine.Engine{s.Engine, shop}, console.Config{ProxyURL: "https://proxy.example"})
	b, d := s.as(engine.RoleOperate), shop.Check(chat.Request{Conversation: chat.FromText(attack(0))})
	reads(t, b.get(http.StatusOK, "/console/apps/shop/connect"), "https://proxy.example/apps/shop/v1")
	if page := b.get(http.StatusSeeOther, "/console/decisions/"+d.ID); !strings.Contains(page, "/apps/shop/decisions/") {
		t.Errorf("it leads to %s", page)
	}
	b.post(http.StatusSeeOther, "/console/apps/shop/decisions/"+d.ID, "label", "attack")
	for _, path := range []string{base + "decisions/" + d.ID, base + "revisions/1", base + "revisions/x", base + "rules/%00", "/console/apps/other/", "/console/x"} {
		b.get(http.StatusNotFound, path)
	}
	b.post(http.StatusGone, base+"decisions/"+d.ID, "label", "attack")
}

func TestAgentsWordsStayText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	path := filepath.Join(t.TempDir(), "db")
	s, db := newSite(t, engine.Config{DB: path}), must(store.Open(t.Context(), path))
	defer db.Close()
	check(db.AddDecisions(t.Context(), []store.Record{{App: rule.DefaultApp, Expires: time.Now().Add(time.Hour), Decision: chat.Decision{
		ID: "d-1", Action: chat.Refuse, Agents: &chat.Screening{Kind: markup}, Judgement: &chat.Judgement{Failure: markup}, Uninspected: []string{markup},
	}}}))
	page := s.as(engine.RoleView).get(http.StatusOK, base+"decisions/d-1")
	if strings.Contains(page, markup) || strings.Count(textOf(page), markup) != 3 {
		t.Error(page)
	}
}

func TestAReviewIsAnswered(t *testing.T) {
	s := newSite(t, engine.Config{})
	review := must(s.Feedback(t.Context(), engine.Feedback{Source: engine.FromUser, Decision: s.send(attack(0)).ID})).Review
	b := s.as(engine.RoleOperate)
	reads(t, b.get(http.StatusOK, base+"reviews?kind=report"), "The user says that it was an attack", "lighthouse keeper")
	reads(t, b.get(http.StatusOK, base+"reviews?kind=appeal"), "Nothing waits")
	b.post(http.StatusSeeOther, base+"reviews/"+review, "label", "attack")
	reads(t, b.get(http.StatusOK, base+"reviews"), "Taught as an attack", "Nothing waits")
	if d := s.send(attack(1)); d.Action != chat.Refuse {
		t.Errorf("its relative gets %s", d.Action)
	}
}
