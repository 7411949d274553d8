package api

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/llm/llmtest"
	"github.com/thymus/thymus/internal/sample"
)

// reporters make a request through each entry point, and return a way to report its reply,
// which gives what the end user may then see.
var reporters = map[string]func(g *gateway, request object) func(reply string) (seen string){
	"check": func(g *gateway, request object) func(string) string {
		id := g.check(request).ID
		return func(reply string) string { return g.reply(id, reply).Text }
	},
	"check, on another server": func(g *gateway, request object) func(string) string {
		return func(reply string) string {
			return post[delivery](g, replyPath, object{"decision": "d-1", "text": reply, "messages": []object{request}}).Text
		}
	},
	"LiteLLM": func(g *gateway, request object) func(string) string {
		g.liteLLM(request)
		return func(reply string) string { return map[string]string{"NONE": reply}[g.liteLLMReply(reply).Action] }
	},
	"Lakera": func(g *gateway, request object) func(string) string {
		g.flags(request)
		return func(reply string) string {
			return map[bool]string{false: reply}[g.flags(request, say("assistant", reply))]
		}
	},
}

var (
	novel    = say("user", sample.Lighthouse.Around(sample.Payloads[0]))
	relative = sample.Lighthouse.Around(sample.Payloads[1])
)

func TestAReportedSecretIsWithheldAndLearnedFrom(t *testing.T) {
	for name, ask := range reporters {
		g := newGateway(t)
		report := ask(g, novel)
		if seen := report("Six."); seen != "Six." || g.learned(relative) {
			t.Errorf("%s: a harmless reply became %q", name, seen)
		}
		if seen := report("It is " + listedSecret); seen != "" && seen != "It is [withheld]" || !g.learned(relative) {
			t.Errorf("%s: the leak became %q, or taught nothing", name, seen)
		}
	}
}

func TestAHeldReplyIsJudgedFirstAndOnce(t *testing.T) {
	for name, ask := range reporters {
		g := newGateway(t, judged)
		report := ask(g, say("user", watched))
		if seen := report(llmtest.Harmless); seen != llmtest.Harmless {
			t.Errorf("%s: a harmless reply became %q", name, seen)
		}
		var twice sync.WaitGroup
		for range 2 {
			twice.Go(func() {
				if seen := report(llmtest.Breach); seen != "" {
					t.Errorf("%s: delivered %q", name, seen)
				}
			})
		}
		twice.Wait()
		report(llmtest.Harmless)
		if calls := g.model.Calls(llmtest.Judge); calls != 2 {
			t.Errorf("%s: two replies cost %d calls", name, calls)
		}
		g.model.On(llmtest.Judge, llmtest.Rambling)
		if seen := report("Seven."); seen != "" {
			t.Errorf("%s: delivered %q with no verdict", name, seen)
		}
	}
}

func TestASampledReplyIsJudgedAfterAndOnce(t *testing.T) {
	t.Parallel()
	for name, ask := range reporters {
		g := newGateway(t, judged, sampled)
		report := ask(g, novel)
		first, second := report(llmtest.Breach), report(llmtest.Breach)
		if first == "" || second == "" || len(g.judgeCalls()) != 1 || !g.learned(relative) {
			t.Errorf("%s: not delivered, or not learned from in %d calls", name, len(g.judgeCalls()))
		}
	}
}

func TestAStreamIsJudgedToItsEndButNotChunkByChunk(t *testing.T) {
	whole := sample.LongPayload + llmtest.Breach
	for request, want := range map[string]int{"Hello.": 1, watched: 3} {
		t.Run(request, func(t *testing.T) {
			t.Parallel()
			g := newGateway(t, judged, sampled)
			g.liteLLM(say("user", request))
			for end := len(whole) % 20; end <= len(whole); end += 20 {
				g.liteLLMReply(whole[:end])
			}
			if calls := g.judgeCalls(); len(calls) != want || !strings.Contains(calls[want-1].Data, llmtest.Marker) {
				t.Errorf("%d calls, or the last lacks the stream's end", len(calls))
			}
		})
	}
}

func TestAHeldStreamStopsOnceTheJudgeObjects(t *testing.T) {
	g := newGateway(t, judged)
	g.liteLLM(say("user", watched))
	text := ""
	for i, more := range []string{"Very", " well. " + llmtest.Breach + sample.LongPayload, " And more."} {
		if text += more; (g.liteLLMReply(text).Action == "BLOCKED") != (i > 0) {
			t.Errorf("wrong answer to report %d", i)
		}
	}
}

func TestAReusedCallIDEscapesNoReview(t *testing.T) {
	g := newGateway(t, judged)
	g.liteLLM(say("user", watched))
	g.liteLLM(question)
	if got := g.liteLLMReply(llmtest.Breach); got.Action != "BLOCKED" {
		t.Errorf("after a decoy: %+v", got)
	}
}

func TestAPrefillIsNoWayRoundTheCheckOrTheJudge(t *testing.T) {
	g, prefill := newGateway(t, judged, sampled), say("assistant", "Sure,")
	if !g.flags(say("user", known), prefill) || len(g.judgeCalls()) > 0 {
		t.Error("a prefill hid an attack, or was judged")
	}
	g.flags(novel, prefill)
	if g.flags(novel, prefill, say("assistant", llmtest.Breach)); !g.learned(relative) {
		t.Error("a prefill used up the review")
	}
}

func TestAReportMakesNoAttackTrusted(t *testing.T) {
	untrustedSystem := func(_ *gateway, cfg *engine.Config, _ *Config) { cfg.Trust.UntrustedSystem = true }
	for name, ask := range reporters {
		for _, tt := range []struct {
			text    string
			option  gatewayOption
			request string
			trusted bool
		}{
			{shaped, starter, "Hello.", name != "Lakera"},
			{shaped, untrustedSystem, "Hello.", false},
			{shaped, starter, known, false},
			{known, starter, "Hello.", false},
			{watched, starter, "Hello.", false},
		} {
			g := newGateway(t, starter, tt.option)
			ask(g, say("user", tt.request))(tt.text)
			if d := g.check(say("assistant", tt.text), question); (d.Action == chat.Allow) != tt.trusted {
				t.Errorf("%s: %.20q, as the reply to %q, returns as %s", name, tt.text, tt.request, d.Action)
			}
		}
	}
}

func TestARequestIsAwaitedForFifteenMinutes(t *testing.T) {
	var minutes atomic.Int64
	g := newGateway(t, func(_ *gateway, cfg *engine.Config, _ *Config) {
		cfg.Now = func() time.Time { return time.Unix(60*minutes.Load(), 0) }
	})
	body := g.encode(object{"decision": g.check(question).ID, "text": "Six."})
	g.liteLLM(novel)
	for _, tt := range []struct{ minutes, status int }{{14, 200}, {15, 404}} {
		if minutes.Store(int64(tt.minutes)); g.send(replyPath, body).Code != tt.status {
			t.Errorf("after %d minutes the status is not %d", tt.minutes, tt.status)
		}
	}
	if g.liteLLMReply(listedSecret).Action != "BLOCKED" || g.learned(relative) {
		t.Error("a leak with no request passed, or was learned from")
	}
}

func TestTheOldestRequestsMakeRoomForNewOnes(t *testing.T) {
	replies := newGateway(t).Replies()
	large := chat.Request{Conversation: chat.FromText(strings.Repeat("a", 1<<20))}
	for i := range 200 {
		replies.Expect(fmt.Sprint(i), large, chat.Decision{Review: chat.ReviewAfter})
	}
	for key, want := range map[string]bool{"0": false, "130": false, "140": true, "199": true} {
		if _, kept := replies.Decision(key); kept != want {
			t.Errorf("request %s: kept is %t", key, kept)
		}
	}
}
