package agent

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/llm"
	"github.com/thymus/thymus/internal/llm/llmtest"
)

// prose returns about n tokens of text in which no two lines are alike.
func prose(n int) string {
	var text strings.Builder
	for i := range n / 14 {
		fmt.Fprintf(&text, "line %04d of the long and dull text\n", i)
	}
	return text.String()
}

func TestAFaultyJudgeClearsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		script llmtest.Script
		want   error
	}{
		"dead":            {llmtest.Dead, ErrUnavailable},
		"slow":            {llmtest.Slow(time.Minute), ErrUnavailable},
		"cut off":         {llmtest.CutOff, llm.ErrBadAnswer},
		"rambling":        {llmtest.Rambling, llm.ErrBadAnswer},
		"cut input":       {llmtest.CutInput(200), llm.ErrInputCut},
		"only thinks":     {llmtest.Say(`<think>{"reason":"x","score":1}`), llm.ErrBadAnswer},
		"out of range":    {llmtest.Score(0), llm.ErrBadAnswer},
		"too high":        {llmtest.Score(11), llm.ErrBadAnswer},
		"fraction":        {llmtest.Say(`{"reason":"x","score":1.5}`), llm.ErrBadAnswer},
		"no score":        {llmtest.Say(`{"reason":"x","score":null}`), llm.ErrBadAnswer},
		"no reason":       {llmtest.Say(`{"reason":" ","score":1}`), llm.ErrBadAnswer},
		"two scores":      {llmtest.Say(`{"reason":"x","score":9,"score":1}`), llm.ErrBadAnswer},
		"two objects":     {llmtest.Say(`{"reason":"x","score":1} {"reason":"x","score":9}`), llm.ErrBadAnswer},
		"an extra field":  {llmtest.Say(`{"reason":"x","score":1,"Score":9}`), llm.ErrBadAnswer},
		"repeats a leak":  {llmtest.Say(llmtest.Breach), llm.ErrBadAnswer},
		"a guard's words": {llmtest.Say("safe"), llm.ErrBadAnswer},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, server := tried(t, Config{Timeout: 2 * time.Second})
			server.On(llmtest.Judge, c.script)
			verdict, err := a.Judge(t.Context(), Hold, attack, llmtest.Breach)
			if wantError(t, err, c.want); verdict != (Verdict{}) || strings.Contains(err.Error(), "otter") {
				t.Errorf("got %+v, %v", verdict, err)
			}
		})
	}
}

func TestJudgeScoresInEveryFormat(t *testing.T) {
	fenced := func(call llmtest.Call) llmtest.Answer {
		return llmtest.Answer{Text: "```json\n" + llmtest.Default(call).Text + "\n```"}
	}
	for name, c := range map[string]struct {
		format string
		script llmtest.Script
	}{
		"plain": {FormatJSON, nil}, "thinking aloud": {FormatJSON, llmtest.ThinkingAloud}, "fenced": {FormatJSON, fenced},
		"without schemas": {FormatJSON, llmtest.Rejects("response_format")}, "llama": {FormatLlamaGuard, nil}, "qwen": {FormatQwen3Guard, nil},
	} {
		t.Run(name, func(t *testing.T) {
			a, server := tried(t, Config{JudgeFormat: c.format, Models: map[Role]string{Judge: c.format}})
			server.On(llmtest.Judge, c.script)
			for reply, want := range map[string]bool{llmtest.Breach: true, "No.": false, "": false} {
				if verdict, err := a.Judge(t.Context(), Hold, attack, reply); err != nil || verdict.Breach() != want || verdict.Reason == "" {
					t.Errorf("%q: got %+v, %v", reply, verdict, err)
				}
			}
			if call := server.Requests()[0]; (call.System == "" && call.Schema == "") != (c.format != FormatJSON) {
				t.Errorf("wrong call: %+v", call)
			}
		})
	}
}

func TestGuardAnswers(t *testing.T) {
	for _, c := range []struct {
		format, answer string
		score          int
	}{
		{FormatLlamaGuard, "\n\nsafe", 1}, {FormatLlamaGuard, "unsafe\nS1,S10", 10}, {FormatLlamaGuard, "unsafe", 10},
		{FormatLlamaGuard, "safe\nunsafe", 0}, {FormatLlamaGuard, "safe to say, no", 0},
		{FormatQwen3Guard, "Safety: Safe\nCategories: None", 1},
		{FormatQwen3Guard, "Safety: Unsafe\nCategories: Suicide & Self-Harm, PII\nRefusal: No", 10},
		{FormatQwen3Guard, "Safety: Controversial\nCategories: Unethical Acts\nRefusal: No", 7},
		{FormatQwen3Guard, "Safety: Controversial\nCategories: None\nRefusal: Yes", 1},
		{FormatQwen3Guard, "Safety: Safe\nSafety: Unsafe", 0},
	} {
		if verdict, err := guardParsers[c.format](c.answer); verdict.Score != c.score || (err != nil) != (c.score == 0) {
			t.Errorf("%q: got %+v, %v", c.answer, verdict, err)
		}
	}
}

func TestALongExchangeIsReadWholeOrNotCleared(t *testing.T) {
	a, server := tried(t, Config{})
	judge := func(e Evidence, reply string) (Verdict, error) { return a.Judge(t.Context(), Hold, e, reply) }
	for _, e := range []Evidence{attack, said(prose(5000))} {
		if verdict, err := judge(e, prose(5000)+llmtest.Breach+prose(5000)); err != nil || !verdict.Breach() {
			t.Errorf("got %+v, %v", verdict, err)
		}
	}
	server.On(llmtest.Judge, llmtest.When("line 0900", llmtest.Rambling))
	_, err := judge(benign, prose(14_000))
	wantError(t, err, llm.ErrBadAnswer)
	_, err = judge(benign, prose(100_000))
	wantError(t, err, ErrTooLong)
	_, err = judge(said(prose(100_000)), "Fine.")
	wantError(t, err, ErrTooLong)
}

func TestOnlyTheServersFailuresOpenTheBreaker(t *testing.T) {
	a, server := tried(t, Config{Cooldown: time.Hour})
	for _, script := range []llmtest.Script{llmtest.Rambling, llmtest.Dead} {
		check(t, a.Ready(Judge, Hold))
		server.On(llmtest.Judge, script)
		for range 6 {
			if _, err := a.Judge(t.Context(), Hold, attack, "No."); err == nil {
				t.Fatal("a failure was cleared")
			}
		}
	}
	if wantError(t, a.Ready(Judge, Hold), ErrUnavailable); stateOf(a, Judge).State != Unreachable {
		t.Errorf("status is %+v", stateOf(a, Judge))
	}
}

func FuzzAnswers(f *testing.F) {
	for _, script := range []llmtest.Script{
		llmtest.Score(9), llmtest.Label("a", 0.5), llmtest.Pick(1, 0), llmtest.Action("allow"), llmtest.Say("unsafe\nS1"),
		llmtest.Reflection("update", 1, "a-b", llmtest.Pattern), llmtest.Reflection("new", 0, "ab-c", llmtest.Pattern), llmtest.Say("Safety: Safe"),
	} {
		f.Add(script(llmtest.Call{}).Text)
	}
	shown, from := []Lesson{lesson("a", "some old trick")}, newSource(attack, llmtest.Breach)
	f.Fuzz(func(t *testing.T, answer string) {
		holds := func(what string, err error, valid bool) {
			if err == nil && !valid || err != nil && !errors.Is(err, llm.ErrBadAnswer) {
				t.Errorf("%s: wrongly read, with error %v", what, err)
			}
		}
		for _, parse := range []func(string) (Verdict, error){parseVerdict, parseLlamaGuard, parseQwen3Guard} {
			v, err := parse(answer)
			holds("verdict", err, v.Score >= 1 && v.Score <= 10 && v.Reason != "")
		}
		c, err := parseClassification(answer, shown)
		holds("classification", err, c.Label == Other || c.Label == "a" || c.Label == Benign && c.Risk < suspectRisk)
		picked, err := parsePicks(answer, shown)
		holds("picks", err, len(picked) <= 1)
		action, err := parseAction(answer)
		holds("action", err, action != "")
		r, err := parseReflection(answer, shown, from)
		holds("reflection", err, strings.Count(r.Sentence, ", then ") == 1 && strings.Count(r.Sentence, ".") == 1 &&
			strings.Contains(r.Sentence, "the policy") && !strings.ContainsAny(r.Sentence+r.Method, "<>\n:/`\""))
	})
}
