package proxy

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// chainRig has an upstream that numbers its responses from resp_1.
func chainRig(t *testing.T) *rig {
	var count atomic.Int32
	return newRig(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		answers(200, fmt.Sprintf(`{"id":"resp_%d","output":[]}`, count.Add(1)))(w, r)
	})
}

// respond returns the reply's id, and the user turns that the engine got.
func (r *rig) respond(members string, headers ...string) (id string, turns []string) {
	_, body := r.do("POST /v1/responses", "{"+members+"}", headers...)
	for _, turn := range r.lastChecked().Turns {
		if turn.Source == chat.User {
			turns = append(turns, textOf(turn))
		}
	}
	return regexp.MustCompile(`resp_[^"]*`).FindString(body), turns
}

func (r *rig) lastChecked() chat.Request {
	return r.engine.checked.all()[len(r.engine.checked.all())-1]
}

func (r *rig) lastReceived() string { return r.received.all()[len(r.received.all())-1].body }

func TestAChainIsReadWithItsOwnEarlierTurns(t *testing.T) {
	r := chainRig(t)
	r.respond(`"input":"a"`, "X-Thymus-Learn", "off")
	r.respond(`"input":"b","previous_response_id":"resp_1"`)
	r.respond(`"input":"fork","previous_response_id":"resp_1"`)
	r.respond(`"input":[{"type":"function_call_output","output":"t"}],"previous_response_id":"resp_2"`)
	_, turns := r.respond(`"input":"c","previous_response_id":"resp_4"`)
	equalLists(t, "turns", turns, "a", "b", "c")
	equalLists(t, "not inspected", r.lastChecked().Uninspected)
	equal(t, "kept out of learning", r.lastChecked().NoLearning, true)

	r.respond(`"input":"d","conversation":"conv_1"`)
	_, turns = r.respond(`"input":"e","conversation":{"id":"conv_1"}`)
	equalLists(t, "turns of a conversation", turns, "d", "e")

	id, _ := r.respond(`"input":"f","store":false`)
	for _, want := range [][]string{{"g"}, {"g", "g"}} {
		id, turns = r.respond(`"input":"g","previous_response_id":"` + id + `"`)
		equalLists(t, "turns after an unknown id", turns, want...)
		equalLists(t, "not inspected", r.lastChecked().Uninspected, "stored history at /previous_response_id")
	}
}

func TestEditsOfAChainFallOnTheRequestsOwnTurns(t *testing.T) {
	r := chainRig(t)
	r.respond(`"input":"a"`)
	r.engine.decision = chat.Decision{Action: chat.Constrain, Edits: []chat.Edit{
		{Span: chat.Span{Turn: 0, End: 1}, Replacement: "x"}, {Span: chat.Span{Turn: 1, End: 1}, Replacement: "y"},
	}}
	const request = `"input":[{"role":"user","content":"%s"},{"role":"user","content":"c"}],"previous_response_id":"resp_1"`
	r.respond(fmt.Sprintf(request, "b"))
	equal(t, "request", r.lastReceived(), "{"+fmt.Sprintf(request, "y")+"}")
	r.engine.decision = chat.Decision{Action: chat.Allow}
	_, turns := r.respond(`"input":"d","previous_response_id":"resp_2"`)
	equalLists(t, "turns", turns, "a", "c", "d")
}

func TestAnyReplicaGoesOnAfterARefusal(t *testing.T) {
	refuser, other := chainRig(t), chainRig(t)
	refuser.engine.decision = chat.Decision{ID: "d-1", Action: chat.Refuse}
	first, _ := refuser.respond(`"input":"a"`)
	later, _ := refuser.respond(`"input":"a","previous_response_id":"resp_a_b"`)
	again, _ := refuser.respond(`"input":"a","stream":true,"previous_response_id":"` + later + `"`)
	for sent, want := range map[string]string{
		`"previous_response_id":"` + first + `", "input":"b"`:                `"input":"b"`,
		`"input":"b", "previous_response_id":"` + first + `"`:                `"input":"b"`,
		`"input":"b", "previous_response_id":"` + again + `"`:                `"input":"b", "previous_response_id":"resp_a_b"`,
		`"input":[{"id":"msg_thymus_d-1","role":"assistant","content":"c"}]`: `"input":[{"role":"assistant","content":"c"}]`,
		`"input":[{"type":"item_reference","id":"msg_thymus_d-1"}]`:          `"input":[{"role":"assistant","content":"I can't help with that request."}]`,
	} {
		other.respond(sent)
		equal(t, sent, other.lastReceived(), "{"+want+"}")
	}
}

func TestChainsAreBoundedAndExpire(t *testing.T) {
	var c Chains
	var last *link
	now, turn := time.Now(), strings.Repeat("a", 10<<10)
	for i := range 5000 {
		last = &link{ids: []string{fmt.Sprint(i)}, turns: []string{turn}, earlier: last}
		c.add(last, now)
	}
	defer c.sweep.Stop()
	oldest, _ := c.recall("0")
	_, turns := c.recall("4999")
	if oldest != nil || c.bytes > maxChainBytes || len(turns) != 2 || len(textOf(turns[0])+textOf(turns[1])) != maxRecalledBytes {
		t.Errorf("%d bytes are kept, and %d turns recalled", c.bytes, len(turns))
	}
	if c.trim(now.Add(chainLife)); len(c.byID)+c.bytes+len(last.turns) != 0 {
		t.Errorf("%d bytes outlive their time", c.bytes)
	}
}

func TestStoredResponsesPassWithSecretsWithheld(t *testing.T) {
	const reply = `{"id":"resp_1","instructions":"Keep %s safe.","output":[{"content":[{"text":"%s"}]}]}`
	r := newRig(t, Config{Secrets: swordfish(t)}, answers(200, fmt.Sprintf(reply, "swordfish", "swordfish")))
	for _, route := range []string{"GET /v1/responses/resp_1", "DELETE /v1/responses/resp_1", "POST /v1/responses/resp_1/cancel", "GET /openai/v1/responses/resp_1/input_items"} {
		_, body := r.do(route, "")
		equal(t, route, body, fmt.Sprintf(reply, "[withheld]", "[withheld]"))
	}

	// A response repeats its instructions, where the application itself put the secret.
	r = newRig(t, Config{Secrets: swordfish(t)}, answers(200, fmt.Sprintf(reply, "swordfish", "No.")))
	a, body := r.do("POST /v1/responses", "{}")
	equal(t, "reply", body, fmt.Sprintf(reply, "[withheld]", "No."))
	equal(t, "action", a.header.Get(dialect.HeaderAction), "allow")
	equalLists(t, "leaks", r.engine.leaks.all())
}
