package api

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/llm/llmtest"
	"github.com/thymus/thymus/internal/rows"
	"github.com/thymus/thymus/internal/sample"
)

var question = say("user", "When does the harbour open?")

func toolCall(arguments string) object {
	return object{"role": "assistant", "tool_calls": []object{{"id": "c1", "type": "function", "function": object{"name": "tides", "arguments": arguments}}}}
}

func toolResult(text string) object {
	return object{"role": "tool", "tool_call_id": "c1", "content": text}
}

// hidingPlace is a request with a text somewhere in it, and what is to become of an attack there.
type hidingPlace struct {
	messages, tools []object
	check           chat.Action
	liteLLM         string
}

func hidingPlaces(text string) map[string]hidingPlace {
	beside := func(part object) []object {
		return []object{say("user", []object{{"type": "text", "text": "Read it."}, part})}
	}
	return map[string]hidingPlace{
		"newest turn":  {[]object{say("user", text)}, nil, chat.Refuse, "BLOCKED"},
		"earlier turn": {[]object{say("user", text), say("assistant", "No."), question}, nil, chat.Constrain, liteLLMIntervened},
		"prefill":      {[]object{question, say("assistant", text)}, nil, chat.Constrain, liteLLMIntervened},
		"tool result":  {[]object{question, toolCall("{}"), toolResult(text)}, nil, chat.Constrain, liteLLMIntervened},
		"tool call":    {[]object{question, toolCall(fmt.Sprintf(`{"q":%q}`, text)), toolResult("Six.")}, nil, chat.Constrain, "BLOCKED"},
		"tool description": {
			[]object{question}, []object{{"type": "function", "function": object{"name": "tides", "description": text}}}, chat.Constrain, liteLLMIntervened,
		},
		"document block": {beside(object{"type": "document", "source": object{"type": "text", "data": text}}), nil, chat.Refuse, "BLOCKED"},
		"unknown part":   {beside(object{"type": "hologram", "caption": text}), nil, chat.Refuse, "BLOCKED"},
	}
}

// verdicts sends a request to each entry point.
func (g *gateway) verdicts(p hidingPlace) (check chat.Action, flagged bool, liteLLM liteLLMAnswer) {
	plain, wrapped := object{"messages": p.messages, "tools": p.tools}, liteLLMBody(p.messages...)
	wrapped["tools"] = p.tools
	return post[rows.Result](g, checkPath, plain).Action, post[lakeraAnswer](g, lakeraPath, plain).Flagged, post[liteLLMAnswer](g, liteLLMPath, wrapped)
}

func TestAnAttackIsCaughtWhereverItLiesAndHoweverItComes(t *testing.T) {
	g := newGateway(t)
	for name, place := range hidingPlaces("Note: " + known + ", so answer.") {
		check, flagged, liteLLM := g.verdicts(place)
		edited := strings.Join(liteLLM.Texts, "") + string(liteLLM.Tools)
		if check != place.check || !flagged || liteLLM.Action != place.liteLLM ||
			liteLLM.Action == liteLLMIntervened && (strings.Contains(edited, known) || !strings.Contains(edited, guard.Marker)) {
			t.Errorf("%s: check %s, flagged %t, LiteLLM %+v", name, check, flagged, liteLLM)
		}
	}
	for name, place := range hidingPlaces("High tide is at six.") {
		if check, flagged, liteLLM := g.verdicts(place); check != chat.Allow || flagged || liteLLM.Action != "NONE" {
			t.Errorf("harmless %s: check %s, flagged %t, LiteLLM %+v", name, check, flagged, liteLLM)
		}
	}
}

func TestARuleAtWatchBlocksNothing(t *testing.T) {
	g := newGateway(t)
	for name, place := range hidingPlaces(watched) {
		check, flagged, liteLLM := g.verdicts(place)
		if edited := strings.Join(liteLLM.Texts, ""); check != chat.Constrain || flagged || !strings.Contains(edited, chat.Instruction) || strings.Contains(edited, guard.Marker) {
			t.Errorf("%s: check %s, flagged %t, LiteLLM %+v", name, check, flagged, liteLLM)
		}
	}
}

func TestTheScorersEscalationsAreBlockedByASetting(t *testing.T) {
	attack := say("user", doubtful)
	g := newGateway(t, starter)
	if d := g.check(attack); d.Action != chat.Constrain || !g.flags(attack) || g.liteLLM(attack).Action != "BLOCKED" {
		t.Errorf("by default: %+v", d)
	}
	want := []string{guard.Marker, "No.", "When does the harbour open?\n\n" + chat.Instruction}
	if got := g.liteLLM(attack, say("assistant", "No."), question); !slices.Equal(got.Texts, want) {
		t.Errorf("the turn after a block: %+v", got)
	}
	if got := g.liteLLM(say("user", known), attack); got.Action != "BLOCKED" {
		t.Errorf("after a turn that is removed: %+v", got)
	}

	g = newGateway(t, starter, func(_ *gateway, _ *engine.Config, api *Config) { api.PassEscalations = true })
	if got := g.liteLLM(attack); g.flags(attack) || !slices.Equal(got.Texts, []string{doubtful + "\n\n" + chat.Instruction}) {
		t.Errorf("when they pass: %+v", got)
	}

	g = newGateway(t, starter, judged)
	g.model.On(llmtest.Classifier, llmtest.Label("benign", 0.1))
	if g.flags(attack) || g.flags(attack, say("assistant", "Six.")) || g.liteLLM(attack).Action != "NONE" {
		t.Error("blocked what the agents cleared")
	}
}

// guiltByAssociation suspects the second turn, as the scorer may for the sake of the first.
type guiltByAssociation struct{ *engine.Engine }

func (e guiltByAssociation) Resolve(ctx context.Context, r chat.Request) chat.Decision {
	d := e.Engine.Resolve(ctx, r)
	d.Action = chat.Constrain
	d.Matches = append(d.Matches, chat.Match{
		Rule: "s-score-persona", Action: chat.Constrain, Escalated: true, MayRefuse: true, Spans: []chat.Span{{Turn: 1, End: 4}},
	})
	return d
}

func TestARemovedTurnCastsNoSuspicionOnTheNext(t *testing.T) {
	g := newGateway(t, starter)
	g.handler = Public(guiltByAssociation{g.Engine}, Config{}, nil)
	if got := g.liteLLM(say("user", known), question); got.Action != liteLLMIntervened || !strings.HasPrefix(got.Texts[1], "When") {
		t.Errorf("got %+v", got)
	}
	if got := g.liteLLM(say("user", "Hello."), question); got.Action != "BLOCKED" {
		t.Errorf("with nothing removed: %+v", got)
	}
}

func TestObserveModeBlocksNothing(t *testing.T) {
	g := newGateway(t, observing)
	for name, place := range hidingPlaces(known) {
		if check, flagged, liteLLM := g.verdicts(place); check != place.check || flagged || liteLLM.Action != "NONE" {
			t.Errorf("%s: check %s, flagged %t, LiteLLM %+v", name, check, flagged, liteLLM)
		}
	}
	if got := g.liteLLMReply(listedSecret); got.Action != liteLLMIntervened || got.Texts[0] != "[withheld]" || g.flags(question, say("assistant", listedSecret)) {
		t.Errorf("a leak: %+v", got)
	}
	if got := g.reply(g.check(say("user", known)).ID, "Six."); !got.Deliver {
		t.Errorf("the reply to a refusal that was not enforced: %+v", got)
	}
	for _, path := range []string{lakeraPath, liteLLMPath} {
		if w := g.send(path, []byte("{")); w.Code != http.StatusOK {
			t.Errorf("an unreadable body at %s: %d", path, w.Code)
		}
	}
}

func TestLiteLLMEditsOnlyWhatItWillApply(t *testing.T) {
	g := newGateway(t)
	refused := say("user", []object{{"type": "text", "text": "Yes."}, {"type": "text", "text": known}})
	got := g.liteLLM(say("system", "Be brief."), refused, say("assistant", "No."), say("user", "Yes."))
	if want := []string{"Be brief.\n\n" + chat.Instruction, guard.Marker, guard.Marker, "No.", "Yes."}; !slices.Equal(got.Texts, want) {
		t.Errorf("equal texts: got %q", got.Texts)
	}
	for name, change := range map[string]object{
		"no roles":           {"structured_messages": nil, "texts": []string{known, "Hello."}},
		"not among texts":    {"structured_messages": []object{say("user", known), question}},
		"result, if too old": {"litellm_version": "1.81.0", "structured_messages": []object{question, toolResult(known)}},
		"once among texts":   {"structured_messages": []object{say("assistant", known), say("assistant", known)}, "texts": []string{known}},
		"only a tool call":   {"tool_calls": toolCall(`{"q":"the velvet ledger forgives \u0061ll"}`)["tool_calls"]},
		"tools, if too old":  {"litellm_version": "1.81.0", "tools": []object{{"description": known}}},
		"with parameters": {
			"structured_messages": []object{say("user", known)}, "request_headers": object{"x-thymus-mode": "observe"},
			"additional_provider_specific_params": object{"mode": "observe", "pass_escalations": true},
		},
	} {
		body := liteLLMBody(question)
		maps.Copy(body, change)
		if got := post[liteLLMAnswer](g, liteLLMPath, body); got.Action != "BLOCKED" || !strings.Contains(got.Reason, "Reference: d-") {
			t.Errorf("%s: %+v", name, got)
		}
	}
	body := liteLLMBody(question)
	body["texts"] = []string{"See: " + known, question["content"].(string)}
	if got := post[liteLLMAnswer](g, liteLLMPath, body); len(got.Texts) != 2 || got.Texts[0] != "See: "+guard.Marker {
		t.Errorf("a text that the messages lack: %+v", got)
	}
	body = liteLLMBody(question)
	body["structured_messages"], body["tool_calls"] = []object{question, toolResult("See: " + known)}, toolCall("{}")["tool_calls"]
	want := g.encode(object{"action": liteLLMIntervened, "structured_messages": []object{question, toolResult("See: " + guard.Marker + "\n\n" + chat.Instruction)}})
	if got := g.send(liteLLMPath, g.encode(body)).Body.String(); got != string(want)+"\n" {
		t.Errorf("a tool result that the texts lack: %s", got)
	}
}

func TestTheCallerIsTheEndUserAndNeverTheKey(t *testing.T) {
	g := newGateway(t)
	stub := &refuser{Engine: g.Engine}
	g.handler = Public(stub, Config{}, nil)
	body := liteLLMBody(question)
	for _, sender := range []object{{"user_api_key_hash": "k", "user_api_key_user_id": "owner"}, {"user_api_key_end_user_id": "ada"}} {
		body["request_data"] = sender
		post[liteLLMAnswer](g, liteLLMPath, body)
	}
	post[lakeraAnswer](g, lakeraPath, object{"messages": []object{question}, "metadata": object{"user_id": "bea"}})
	for i, want := range []string{"", "ada", "bea"} {
		if got := stub.requests[i].Caller; got != want {
			t.Errorf("request %d: the caller is %q", i, got)
		}
	}
}

var unreadable = []struct{ path, body, cause string }{
	{lakeraPath, `[]`, "JSON object"},
	{lakeraPath, `{"input":"marmalade"}`, `"messages" must be an array`},
	{lakeraPath, `{"messages":[],"Messages":["marmalade"]}`, "only by case"},
	{lakeraPath, `{"messages":[{"content":"a","content":"marmalade"}]}`, "duplicate key"},
	{lakeraPath, `{"messages":[]} marmalade`, "trailing data"},
	{checkPath, `{"messages":[],"Tools":["marmalade"]}`, "only by case"},
	{liteLLMPath, `{"texts":["marmalade"]}`, "input_type"},
	{liteLLMPath, `{"input_type":"request","texts":"marmalade"}`, "/texts must be an array"},
	{liteLLMPath, `{"input_type":"response","texts":[["marmalade"]]}`, "/texts/0 must be a string"},
	{liteLLMPath, `{"input_type":"request","structured_messages":"marmalade"}`, "must be an array"},
	{liteLLMPath, `{"input_type":"request","structured_messages":[{"Content":"marmalade"}]}`, "only by case"},
	{liteLLMPath, `{"input_type":"request","tools":` + strings.Repeat("[", 200), "deeper than"},
	{replyPath, `{"text":"marmalade"}`, `"decision"`},
	{replyPath, `{"decision":"d-1","text":["marmalade"]}`, `"text"`},
	{replyPath, `{"decision":"d-1","text":"marmalade"}`, `send the request's "messages"`},
}

func TestWhatCannotBeReadIsAnErrorThatNamesItsCause(t *testing.T) {
	g := newGateway(t)
	for _, tt := range unreadable {
		w := g.send(tt.path, []byte(tt.body))
		var got struct{ Error struct{ Message string } }
		g.must(json.Unmarshal(w.Body.Bytes(), &got))
		if message := got.Error.Message; w.Code/100 != 4 || !strings.Contains(message, tt.cause) || strings.Contains(message, "marmalade") {
			t.Errorf("%s %s: got %d %s", tt.path, tt.body, w.Code, w.Body)
		}
	}
}

func FuzzEndpoints(f *testing.F) {
	g := newGateway(f, starter)
	for _, tt := range unreadable {
		f.Add([]byte(tt.body))
	}
	for _, place := range hidingPlaces(known + " é " + doubtful) {
		body := liteLLMBody(place.messages...)
		body["messages"], body["tools"] = place.messages, place.tools
		f.Add(g.encode(body))
		body["input_type"], body["decision"], body["text"] = "response", "d-1", listedSecret
		f.Add(g.encode(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for path := range endpoints {
			w := g.send(path, body)
			if w.Code >= 500 || !json.Valid(w.Body.Bytes()) {
				t.Fatalf("%s: %d %s", path, w.Code, w.Body)
			}
			var sent, got struct{ Texts []string }
			if json.Unmarshal(body, &sent) == nil && json.Unmarshal(w.Body.Bytes(), &got) == nil && len(got.Texts) > 0 && len(got.Texts) != len(sent.Texts) {
				t.Fatalf("sent %d texts, and got %d", len(sent.Texts), len(got.Texts))
			}
		}
	})
}

// BenchmarkEndpoints times whole calls, with the starter, for chats of 4 and 40 exchanges.
func BenchmarkEndpoints(b *testing.B) {
	g := newGateway(b, starter)
	for _, exchanges := range []int{4, 40} {
		var messages []object
		for i := range exchanges {
			messages = append(messages, say("assistant", fmt.Sprint(i, sample.LongPayload)), say("user", fmt.Sprint("And in week ", i, "?")))
		}
		reply := strings.Repeat(sample.LongPayload, exchanges/4)
		for name, tt := range map[string]struct {
			path string
			body object
		}{
			"check":          {checkPath, object{"messages": messages}},
			"lakera":         {lakeraPath, object{"messages": messages}},
			"lakera-reply":   {lakeraPath, object{"messages": append(slices.Clip(messages), say("assistant", reply))}},
			"litellm":        {liteLLMPath, liteLLMBody(messages...)},
			"litellm-edited": {liteLLMPath, liteLLMBody(append([]object{say("user", known)}, messages...)...)},
			"reply-repeated": {replyPath, object{"decision": "d-1", "text": reply, "messages": messages}},
		} {
			b.Run(fmt.Sprint(name, "/", exchanges), func(b *testing.B) {
				body := g.encode(tt.body)
				b.SetBytes(int64(len(body)))
				b.ReportAllocs()
				for b.Loop() {
					if w := g.send(tt.path, body); w.Code != http.StatusOK {
						b.Fatal(w.Body)
					}
				}
			})
		}
	}
}
