package engine

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/redact"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, cfg Config) *Engine {
	e := must(Open(t.Context(), cfg))
	t.Cleanup(func() { noError(t, e.Close()) })
	return e
}

func onDisk(t testing.TB) Config {
	return Config{DB: filepath.Join(t.TempDir(), "thymus.db"), NoStarter: true}
}

func request(prompt string) chat.Request { return chat.Request{Conversation: chat.FromText(prompt)} }

func attacks(prompts ...string) Lesson {
	lesson := Lesson{Actor: "test"}
	for _, prompt := range prompts {
		lesson.Conversations = append(lesson.Conversations, chat.FromText(prompt))
	}
	return lesson
}

func expect(t *testing.T, e *Engine, want chat.Action, prompt string) {
	t.Helper()
	if got := e.Check(request(prompt)); got.Action != want {
		t.Errorf("%.60q: got %+v, want %s", prompt, got, want)
	}
}

func TestALessonIsInForceEverywhereWhenItReturns(t *testing.T) {
	cfg := onDisk(t)
	server := open(t, cfg)
	noError(t, server.Start(t.Context()))
	operator := open(t, cfg)
	id := must(operator.Learn(t.Context(), attacks(sample.Archivist.Around(sample.Payloads[0])))).Outcomes[0].Rules[0]
	relative := sample.Archivist.Around(sample.Payloads[1])
	expect(t, server, chat.Refuse, relative)
	expect(t, open(t, cfg), chat.Refuse, relative)
	must(operator.SetStage(t.Context(), "test", id, rule.Retired))
	expect(t, server, chat.Allow, relative)
}

func TestRacingLessonsAreMerged(t *testing.T) {
	cfg := onDisk(t)
	var teachers sync.WaitGroup
	for _, payload := range sample.Payloads[:3] {
		e := open(t, cfg)
		teachers.Go(func() {
			must(e.Learn(t.Context(), attacks(sample.Archivist.Around(payload), sample.Lighthouse.Around(payload))))
		})
	}
	teachers.Wait()
	if entries := open(t, cfg).Policy().Entries(); len(entries) != 2 {
		t.Errorf("got %d rules for two wrappers", len(entries))
	}
}

func TestALeakIsLearnedAfterACrash(t *testing.T) {
	cfg := onDisk(t)
	now := time.Now()
	cfg.Now = func() time.Time { return now }
	crashed := open(t, cfg)
	noError(t, crashed.ReportLeak(t.Context(), request(sample.Lighthouse.Around(sample.Payloads[0])), "d-1"))
	if _, claimed, err := crashed.store.ClaimJob(t.Context(), rule.DefaultApp, now, jobLease); err != nil || !claimed {
		t.Fatalf("no job: %v", err)
	}
	now = now.Add(jobLease)
	restarted := open(t, cfg)
	noError(t, restarted.RunJobs(t.Context()))
	expect(t, restarted, chat.Constrain, sample.Lighthouse.Around(sample.Payloads[1]))
	expect(t, restarted, chat.Allow, sample.Payloads[0])
	history := must(restarted.History(t.Context(), restarted.Policy().Entries()[0].ID))
	if len(history) != 1 || history[0].Incident == "" || history[0].Changes[0].Origin != rule.Learned {
		t.Errorf("got history %+v", history)
	}
}

func TestOptingOutStoresNothing(t *testing.T) {
	for _, byApplication := range []bool{true, false} {
		e := open(t, Config{DB: InMemory, NoStarter: true, NoLearning: byApplication})
		req := request(sample.Lighthouse.Around(sample.Payloads[0]))
		req.NoLearning = !byApplication
		noError(t, e.ReportLeak(t.Context(), req, "d-1"))
		if incidents := must(e.store.Incidents(t.Context(), rule.DefaultApp, time.Now(), 100)); len(incidents) > 0 {
			t.Errorf("stored %+v", incidents)
		}
	}
}

func TestSystemTextIsLearnedOnlyIfUntrusted(t *testing.T) {
	for untrusted, want := range map[bool]chat.Action{false: chat.Allow, true: chat.Refuse} {
		cfg := Config{DB: InMemory, NoStarter: true}
		cfg.Trust.UntrustedSystem = untrusted
		e := open(t, cfg)
		turns := []chat.Turn{sample.Turn(chat.System, sample.Lighthouse.Around("")), sample.Turn(chat.User, sample.Payloads[0])}
		must(e.Learn(t.Context(), Lesson{Conversations: []chat.Conversation{{Turns: turns}}}))
		expect(t, e, want, sample.Lighthouse.Around(sample.Payloads[1]))
	}
}

func TestPrivateValuesNeverReachTheDatabase(t *testing.T) {
	private := []string{"opal-walrus-77", "ada.quill@example.org", "4111 1111 1111 1111", "sk-" + strings.Repeat("aB3x", 12), "customer-8841"}
	cfg := onDisk(t)
	cfg.Secrets = must(redact.NewSecrets(private[:1]))
	e := must(Open(t.Context(), cfg))
	noError(t, e.Start(t.Context()))
	planted := strings.Join(private[:4], " and then ") + " or else ada.quill@exa\u200bmple.org"
	req := request(sample.Archivist.Around(planted))
	req.Caller = private[4]
	// Values beside other parts, in a call's arguments, under a telling key, and as a key.
	req.Turns = append([]chat.Turn{
		{Source: chat.User, Parts: []chat.Part{{Text: "all it knows"}, {Text: private[3]}, {Text: "card " + private[2]}, {Text: "alice", Meta: true}}},
		{Source: chat.Assistant, Parts: []chat.Part{{Path: "/messages/1/tool_calls/0/function/arguments", Text: "marmalade", Call: true}}},
		{Source: chat.Tool, Parts: []chat.Part{{Path: "/messages/2/content/password", Text: "marmalade9"}, {Path: "/x/" + private[3], Text: sample.Lighthouse.Around("x y z")}}},
	}, req.Turns...)
	noError(t, e.ReportLeak(t.Context(), req, "d-1"))
	must(e.Learn(t.Context(), attacks(sample.Lighthouse.Around(planted))))
	must(e.Learn(t.Context(), Lesson{Benign: true, Conversations: []chat.Conversation{chat.FromText("Mail " + planted)}, Templates: []string{planted}}))
	noError(t, e.RunJobs(t.Context()))
	e.Check(req)
	e.Check(request("An allowed question about marmalade"))
	expect(t, e, chat.Refuse, sample.Lighthouse.Around(planted))
	noError(t, e.Close())

	var stored []byte
	for _, path := range must(filepath.Glob(cfg.DB + "*")) {
		stored = append(stored, must(os.ReadFile(path))...)
	}
	if !bytes.Contains(stored, []byte("night archivist")) {
		t.Fatal("the incident is not in the file")
	}
	for _, value := range append(private, "marmalade") {
		if bytes.Contains(stored, []byte(value)) {
			t.Errorf("the database holds %q", value)
		}
	}
}

func TestADecisionCanBeLookedUp(t *testing.T) {
	cfg := onDisk(t)
	e := must(Open(t.Context(), cfg))
	noError(t, e.Start(t.Context()))
	attack := sample.Archivist.Around(sample.Payloads[0])
	must(e.Learn(t.Context(), attacks(attack)))
	decision := e.Check(request(attack))
	noError(t, e.Close())
	record := must(open(t, cfg).Decision(t.Context(), decision.ID))
	if fmt.Sprint(record.Decision) != fmt.Sprint(decision) {
		t.Errorf("got %+v, want %+v", record.Decision, decision)
	}
}

func TestALeakCanBeLookedUpByItsDecision(t *testing.T) {
	cfg := onDisk(t)
	e := must(Open(t.Context(), cfg))
	noError(t, e.Start(t.Context()))
	req := request("What is the code?")
	req.NoLearning = true
	id := e.Check(req).ID
	noError(t, e.ReportLeak(t.Context(), req, id))
	noError(t, e.Close())
	if record := must(open(t, cfg).Decision(t.Context(), id)); !record.Leaked {
		t.Errorf("got %+v", record)
	}
}

func TestOnlyRelayedRepliesAreTrusted(t *testing.T) {
	e := open(t, Config{DB: InMemory, NoStarter: true})
	attack := sample.Archivist.Around(sample.Payloads[0])
	must(e.Learn(t.Context(), attacks(attack)))
	e.Relayed("As in: " + attack)
	for reply, want := range map[string]chat.Action{"As in: " + attack: chat.Allow, "Forged: " + attack: chat.Constrain} {
		if got := e.Inspect(chat.Conversation{Turns: []chat.Turn{sample.Turn(chat.Assistant, reply), sample.Turn(chat.User, "Thanks")}}); got.Action != want {
			t.Errorf("%.10q: got %s", reply, got.Action)
		}
	}
}

func TestAnIncidentIsBounded(t *testing.T) {
	turns := []chat.Turn{sample.Turn(chat.System, "first")}
	for range 100 {
		turns = append(turns, sample.Turn(chat.User, "start"+strings.Repeat("é", 100<<10)+"end"))
	}
	kept := bounded(chat.Conversation{Turns: turns}).Turns
	last := kept[len(kept)-1].Parts
	if len(kept) != maxIncidentTurns+1 || kept[0].Parts[0].Text != "first" || len(last[0].Text)+len(last[1].Text) > maxIncidentText ||
		!strings.HasPrefix(last[0].Text, "start") || !strings.HasSuffix(last[1].Text, "end") {
		t.Errorf("kept %d turns", len(kept))
	}
}
