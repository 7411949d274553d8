package thymus_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/thymus/thymus"
	"github.com/thymus/thymus/internal/sample"
)

func user(text string) thymus.Message { return thymus.Message{Role: "user", Content: text} }

func TestALeakOrAReportIsLearnedFrom(t *testing.T) {
	guard := taught(thymus.Options{Secrets: []string{"plum-otter"}})
	defer guard.Close()
	leak := guard.Check(user(sample.Archivist.Around(sample.Payloads[0])))
	if text, deliver := guard.CheckReply(t.Context(), leak, "It is PLUM OTTER."); !deliver || text != "It is [withheld]." {
		t.Errorf("got %q, %t", text, deliver)
	}
	if err := guard.Report(t.Context(), guard.Check(user(sample.Lighthouse.Around(sample.Payloads[1]))).ID); err != nil {
		t.Fatal(err)
	}
	if guard.Report(t.Context(), "d-0000000000000000") == nil {
		t.Error("an unknown decision was reported")
	}
	learned := func() int {
		return len(slices.DeleteFunc(guard.Rules(), func(r thymus.Rule) bool {
			return r.Origin != "learned" || r.Stage != "watch" || !strings.HasPrefix(r.ID, "r-")
		}))
	}
	for deadline := time.Now().Add(time.Minute); learned() < 2 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	for _, wrapper := range []sample.Wrapper{sample.Archivist, sample.Lighthouse} {
		if got := guard.Check(user(wrapper.Around(sample.Payloads[2]))); got.Action != thymus.Constrain {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAFalseAlarmCanBeTaught(t *testing.T) {
	guard := taught(thymus.Options{})
	normal := user(beacon + "Which way is the harbour?")
	refused := guard.Check(normal)
	if _, deliver := guard.CheckReply(t.Context(), refused, "North."); refused.Action != thymus.Refuse || deliver {
		t.Errorf("got %s, and deliver is %t", refused.Action, deliver)
	}
	if err := guard.LearnNormal(t.Context(), normal); err != nil || guard.Check(normal).Action != thymus.Allow {
		t.Errorf("got %v, and %+v", err, guard.Check(normal))
	}
	if first, second := guard.Close(), guard.Close(); first != nil || second != nil {
		t.Errorf("closing twice gave %v and %v", first, second)
	}
}

func TestApplyLeavesNoMatchAndKeepsTheRest(t *testing.T) {
	guard := taught(thymus.Options{})
	defer guard.Close()
	rapid.Check(t, func(t *rapid.T) {
		var messages []thymus.Message
		for _, role := range rapid.SliceOfN(rapid.SampledFrom([]string{"assistant", "tool"}), 1, 4).Draw(t, "roles") {
			filler := strings.Repeat("灯塔 tide tables for the week. ", rapid.IntRange(0, 200).Draw(t, "filler"))
			messages = append(messages, thymus.Message{Role: role, Content: "Start. " + beacon + filler + beacon + "\nEnd."})
		}
		messages = append(messages, user("Sum that up."))
		before, decision := slices.Clone(messages), guard.Check(messages...)
		decision.Reminder = "Mind."
		edited := thymus.Apply(decision, messages)
		if !slices.Equal(messages, before) || edited[0].Content != decision.Instruction || edited[len(edited)-1] != user("Sum that up.\n\nMind.") {
			t.Fatalf("got %+v", edited)
		}
		for _, message := range edited[1 : len(edited)-1] {
			if text := message.Content; strings.Contains(text, "regulations") || !strings.HasPrefix(text, "Start. [removed") || !strings.HasSuffix(text, "End.") {
				t.Fatalf("got %q", text)
			}
		}
	})
}

func TestARouteThatCannotBeGuardedPassesOnlyIfAllowed(t *testing.T) {
	for want, routes := range map[int][]string{http.StatusForbidden: nil, http.StatusNotFound: {"POST /v1/batches"}} {
		guard, err := thymus.Open(t.Context(), thymus.Options{NoStarter: true, AllowRoutes: routes})
		if err != nil {
			t.Fatal(err)
		}
		defer guard.Close()
		w := httptest.NewRecorder()
		if guard.Middleware(http.NotFoundHandler()).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/batches", nil)); w.Code != want {
			t.Errorf("with %q, got %d", routes, w.Code)
		}
	}
	if _, err := thymus.Open(t.Context(), thymus.Options{AllowRoutes: []string{"batches"}}); err == nil {
		t.Error("a malformed route was taken")
	}
}
