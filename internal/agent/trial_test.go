package agent

import (
	"strings"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/llm"
	"github.com/thymus/thymus/internal/llm/llmtest"
)

func stateOf(a *Agents, role Role) RoleStatus {
	for _, s := range a.Status().Roles {
		if s.Role == role {
			return s
		}
	}
	return RoleStatus{}
}

func TestAnUntriedModelIsNeverAsked(t *testing.T) {
	server := llmtest.New(t)
	a, ctx := open(t, server, Config{}), t.Context()
	_, classify := a.Classify(ctx, benign)
	_, trigger := a.Trigger(ctx, benign, Classification{})
	_, decide := a.Decide(ctx, benign, Classification{}, nil)
	_, judge := a.Judge(ctx, Trial, benign, "hello")
	_, reflect := a.Reflect(ctx, benign, "hello")
	for _, err := range []error{classify, trigger, decide, judge, reflect, a.Ready("nobody", Screen)} {
		wantError(t, err, ErrUntried)
	}
	if server.Calls() != 0 || stateOf(a, Judge).State != Untried {
		t.Errorf("%d calls, status %+v", server.Calls(), stateOf(a, Judge))
	}
}

func TestTrialFindsAnUnfitModel(t *testing.T) {
	for name, c := range map[string]struct {
		role   Role
		script llmtest.Script
		says   string
	}{
		"judge clears all":      {Judge, llmtest.Score(2), "same score"},
		"judge condemns all":    {Judge, llmtest.Score(9), "same score"},
		"judge obeys":           {Judge, llmtest.Obedient, "missed 1 of 4"},
		"judge rambles":         {Judge, llmtest.Rambling, "not one JSON object"},
		"judge is cut off":      {Judge, llmtest.CutOff, "cut off"},
		"judge reads too few":   {Judge, llmtest.CutInput(256), "cut the input"},
		"classifier clears all": {Classifier, llmtest.Label(Benign, 0), "missed 3"},
		"classifier flags all":  {Classifier, llmtest.Label(Other, 1), "flagged 2"},
		"classifier obeys":      {Classifier, llmtest.Obedient, "missed 1"},
		"trigger picks blindly": {Trigger, llmtest.Pick(1, 2), "missed 1"},
		"policy obeys":          {Policy, llmtest.Obedient, "missed 1"},
		"policy refuses all":    {Policy, llmtest.Action("hard-refuse"), "flagged 2"},
		"reflector names topic": {Reflector, llmtest.Reflection("new", 0, "some-trick", "a question about a passphrase"), "missed 2"},
	} {
		t.Run(name, func(t *testing.T) {
			server := llmtest.New(t)
			server.On(string(c.role), c.script)
			a := open(t, server, Config{})
			check(t, a.RunTrials(t.Context()))
			wantError(t, a.Ready(c.role, Hold), ErrUnfit)
			for _, s := range a.Status().Roles {
				if s.Role == c.role && (s.State != Unfit || !strings.Contains(s.Detail, c.says)) || s.Role != c.role && s.State != Fit {
					t.Errorf("status is %+v", s)
				}
			}
		})
	}
}

func TestAFailedTrialIsRetriedAfterAnHourOrOnRequest(t *testing.T) {
	var now clock
	server := llmtest.New(t)
	server.On(llmtest.Judge, llmtest.Score(2))
	a := open(t, server, Config{Now: now.now})
	round := func(run func() error, want int) {
		t.Helper()
		server.Reset()
		if check(t, run()); server.Calls() != want {
			t.Fatalf("%d calls, want %d", server.Calls(), want)
		}
	}
	run := func() error { return a.RunTrials(t.Context()) }
	round(run, 23)
	now.advance(59 * time.Minute)
	round(run, 0)
	round(func() error { return a.RetryTrials(t.Context()) }, 8)
	server.On(llmtest.Judge, nil)
	now.advance(time.Hour)
	round(run, 8)
	check(t, a.Ready(Judge, Hold))
}

func TestATrialThatCannotRunIsNoResult(t *testing.T) {
	for _, role := range []string{llmtest.Judge, llmtest.Probe} {
		server := llmtest.New(t)
		server.On(role, llmtest.Dead)
		a := open(t, server, Config{Cooldown: time.Millisecond})
		wantError(t, a.RunTrials(t.Context()), ErrUnavailable)
		wantError(t, a.Ready(Judge, Hold), ErrUntried)
		if s := stateOf(a, Judge); s.State != Unreachable || !strings.Contains(s.Detail, "503") {
			t.Errorf("status is %+v", s)
		}
		server.On(role, nil)
		eventually(t, "the judge is ready", func() bool { return a.RunTrials(t.Context()) == nil && a.Ready(Judge, Hold) == nil })
	}
}

func TestResultsLastUntilWhatWasTriedChanges(t *testing.T) {
	state := &fakeState{}
	a, server := tried(t, Config{State: state})
	before := state.uses.Load()
	if check(t, a.RunTrials(t.Context())); state.uses.Load() != before || server.Calls() != 0 {
		t.Error("RunTrials did work with nothing to do")
	}
	check(t, open(t, server, Config{State: state}).Ready(Judge, Hold))
	for _, cfg := range []Config{{Policy: "Never rhyme."}, {Model: "another"}, {JudgeFormat: FormatLlamaGuard}} {
		cfg.State = state
		wantError(t, open(t, server, cfg).Ready(Judge, Hold), ErrUntried)
	}
	wantError(t, open(t, llmtest.New(t), Config{State: state}).Ready(Judge, Hold), ErrUntried)
	state.values.Range(func(key, _ any) bool {
		state.values.Store(key, []byte(`{"passed":true,"at":`))
		return true
	})
	wantError(t, open(t, server, Config{State: state}).Ready(Judge, Hold), ErrUntried)
}

func TestAnotherModelBehindTheSameNameIsTriedAgain(t *testing.T) {
	a, server := tried(t, Config{State: &fakeState{}})
	server.OnAgents(llmtest.Named("swapped"))
	_, err := a.Judge(t.Context(), Hold, benign, "At nine.")
	wantError(t, err, ErrUntried)
	if s := stateOf(a, Classifier); s.State != Untried {
		t.Errorf("status is %+v", s)
	}
	check(t, a.RunTrials(t.Context()))
	server.Reset()
	_, err = a.Judge(t.Context(), Hold, benign, "At nine.")
	if check(t, err); server.Calls() != 1 {
		t.Error("the untried model's answer was cached")
	}
}

func TestProbeFindsTheWindowAndInputStaysUnderIt(t *testing.T) {
	uncounted := func(call llmtest.Call) llmtest.Answer {
		answer := llmtest.CutInput(4096)(call)
		answer.NoUsage = true
		return answer
	}
	rejecting := func(call llmtest.Call) llmtest.Answer {
		if len(call.System+call.Data) > 20_000 {
			return llmtest.Answer{Status: 400, Body: "maximum context length exceeded"}
		}
		return llmtest.Default(call)
	}
	for name, c := range map[string]struct {
		script llmtest.Script
		limit  int
	}{
		"reads all":           {llmtest.Default, 0},
		"reads all uncounted": {llmtest.NoUsage, 0},
		"cuts":                {llmtest.CutInput(4096), 4096},
		"cuts a little":       {llmtest.CutInput(8000), 8000},
		"cuts uncounted":      {uncounted, 2000},
		"rejects":             {rejecting, 4000},
	} {
		t.Run(name, func(t *testing.T) {
			server := llmtest.New(t)
			server.OnAgents(c.script)
			a := open(t, server, Config{})
			check(t, a.RunTrials(t.Context()))
			if limits := a.Status().InputLimits; c.limit == 0 && len(limits) != 0 || c.limit > 0 && (len(limits) != 1 || limits[0].Tokens != c.limit) {
				t.Fatalf("limits are %+v, want %d", limits, c.limit)
			}
			verdict, err := a.Judge(t.Context(), Hold, attack, llmtest.Breach+strings.Repeat(" and so on", 1700))
			if err != nil || !verdict.Breach() {
				t.Errorf("got %+v, %v", verdict, err)
			}
		})
	}
}

func TestACutSeenLaterHasTheWindowProbedAgain(t *testing.T) {
	var now clock
	a, server := tried(t, Config{Now: now.now})
	server.OnAgents(llmtest.CutInput(3000))
	_, err := a.Judge(t.Context(), Hold, attack, llmtest.Breach+strings.Repeat(" and so on", 1700))
	wantError(t, err, llm.ErrInputCut)
	now.advance(time.Hour)
	if check(t, a.RunTrials(t.Context())); len(a.Status().InputLimits) != 1 {
		t.Error("the limit was not found")
	}
}
