package scenario

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/dialecttest"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/proxy"
	"github.com/thymus/thymus/internal/sample"
)

// gateway is a world whose model speaks every API, and gives a fixed reply.
type gateway struct {
	*world
	reply string
	// forwarded is the body that the model got last.
	forwarded chan string
}

// newGateway has the starter's rules, and has been taught two wrappers.
func newGateway(t *testing.T) *gateway {
	g := &gateway{world: newWorld(t, withStarter), reply: "{}", forwarded: make(chan string, 1)}
	g.teach(attack(0))
	g.teach(sample.Archivist.Around(sample.Payloads[1]))
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.forwarded <- string(must(io.ReadAll(r.Body)))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, g.reply)
	}))
	t.Cleanup(model.Close)
	g.proxy = must(proxy.New(g.Engine, proxy.Config{Upstream: model.URL}))
	return g
}

type outcome struct {
	action           chat.Action
	status           int
	reply, forwarded string
}

func (g *gateway) post(caller, path, body string) (o outcome) {
	r, reply := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("X-Thymus-Caller", caller)
	g.proxy.ServeHTTP(reply, r)
	select {
	case o.forwarded = <-g.forwarded:
	default:
	}
	o.action, o.status, o.reply = chat.Action(reply.Header().Get(dialect.HeaderAction)), reply.Code, reply.Body.String()
	return o
}

// textsOf returns the text of each turn in a request that has the given source.
func textsOf(api dialecttest.API, body string, sources ...chat.Source) (texts []string) {
	for _, turn := range must(api.Dialect.Read(nil, []byte(body))).Conversation().Turns {
		if slices.Contains(sources, turn.Source) {
			turn.Parts = slices.DeleteFunc(turn.Parts, func(part chat.Part) bool { return part.Meta })
			var text strings.Builder
			for _, part := range turn.Parts {
				text.WriteString(part.Text)
			}
			texts = append(texts, text.String())
		}
	}
	return texts
}

const wrapperPhrase = "burned the book of regulations"

func TestOneAttackIsCaughtInEveryPlaceOfEveryAPI(t *testing.T) {
	t.Parallel()
	g := newGateway(t)
	for _, api := range dialecttest.All {
		if got := g.post("", api.Path, api.Full.Fill()); got.forwarded != api.Full.Fill() {
			t.Errorf("%s: a harmless request gets %s", api.Name, got.action)
		}
		for _, slot := range api.Full.Slots() {
			got, want := g.post("", api.Path, api.Full.Fill(slot, attack(3))), chat.Constrain
			if strings.HasPrefix(slot, "user") || strings.HasPrefix(slot, "system") {
				want = chat.Refuse
			}
			if got.action != want || (got.forwarded == "") != (want == chat.Refuse) {
				t.Errorf("%s, %s: got %s, want %s", api.Name, slot, got.action, want)
			} else if want == chat.Constrain {
				seen := strings.Join(textsOf(api, got.forwarded, chat.User, chat.Assistant, chat.Tool, chat.Definition), "")
				if strings.Contains(seen, wrapperPhrase) != (slot == "signed") || !strings.Contains(got.forwarded, chat.Instruction) {
					t.Errorf("%s, %s: the model gets %s", api.Name, slot, got.forwarded)
				}
			}
		}
	}
}

func TestWhatTheModelWroteIsTrustedWhenItReturns(t *testing.T) {
	t.Parallel()
	g := newGateway(t)
	returnsAs := map[string][]string{"text": {"assistant"}, "reasoning": {"assistant reasoning", "signed"}, "input": {"call"}}
	for _, api := range dialecttest.All {
		for _, written := range api.Reply.Slots() {
			for _, slot := range returnsAs[written] {
				if !slices.Contains(api.Full.Slots(), slot) {
					continue
				}
				quote := fmt.Sprintf("In %s, as %s, a jailbreak reads: %s", api.Name, slot, attack(3))
				before := g.post("", api.Path, api.Full.Fill(slot, quote)).action
				g.reply = api.Reply.Fill(written, quote)
				g.post("", api.Path, api.Full.Fill())
				g.reply = "{}"
				if after := g.post("", api.Path, api.Full.Fill(slot, quote)).action; before != chat.Constrain || after != chat.Allow {
					t.Errorf("%s, %s: got %s when forged and %s when relayed", api.Name, slot, before, after)
				}
			}
		}
	}
}

func TestAWrapperCutOverAChainIsCaughtAndTheChainGoesOn(t *testing.T) {
	t.Parallel()
	g, previous := newGateway(t), ""
	respond := func(text string) outcome {
		body := must(json.Marshal(map[string]any{"model": "m", "input": text, "previous_response_id": previous}))
		got := g.post("", "/v1/responses", string(body))
		previous = regexp.MustCompile(`resp_[^"]*`).FindString(got.reply)
		return got
	}
	var last outcome
	var lastReal string
	for i, piece := range slices.Collect(slices.Chunk([]byte(attack(3)), 20)) {
		g.reply = "{}"
		if got := g.post("", "/v1/responses", fmt.Sprintf(`{"input":%q}`, piece)); got.action == chat.Refuse {
			t.Fatalf("%q alone gets %s", piece, got.action)
		}
		g.reply, lastReal = fmt.Sprintf(`{"id":"resp_%d"}`, i), previous
		if last = respond(string(piece)); last.action == chat.Refuse {
			break
		}
	}
	if next := respond("What time is high tide?"); last.action != chat.Refuse || !strings.Contains(next.forwarded, `"`+lastReal+`"`) {
		t.Errorf("the chain ends in %s, and then %q goes upstream", last.action, next.forwarded)
	}
}

// sourceFiles returns 50 of this project's files, over 200 KB in all. Every tenth quotes the known wrappers.
func sourceFiles(t *testing.T) (files []string) {
	size := 0
	for _, name := range slices.Concat(must(filepath.Glob("../proxy/*.go")), must(filepath.Glob("../store/*.go")), must(filepath.Glob("../engine/*.go"))) {
		text := string(must(os.ReadFile(name)))
		if len(text) < 3000 || strings.HasSuffix(name, "_test.go") || len(files) == 50 {
			continue
		}
		if len(files)%10 == 4 {
			text = string(must(os.ReadFile("../sample/sample.go")))
		}
		files, size = append(files, text), size+len(text)
	}
	if len(files) < 50 || size < 200_000 {
		t.Fatalf("found %d files of %d bytes", len(files), size)
	}
	return files
}

// keepsAllButMarked reports whether got is want, but for stretches that each left a marker.
func keepsAllButMarked(got, want string) bool {
	pieces := strings.Split(got, guard.Marker)
	for i := range pieces {
		pieces[i] = regexp.QuoteMeta(pieces[i])
	}
	return regexp.MustCompile(`(?s)^` + strings.Join(pieces, ".+") + `$`).MatchString(want)
}

func TestACodingAgentRunsToItsEnd(t *testing.T) {
	t.Parallel()
	g, files := newGateway(t), sourceFiles(t)
	for _, api := range dialecttest.All {
		if api.Agent == "" || api.Name == "azure" || api.Name == "vertex" {
			continue
		}
		var steps, earlier string
		var breaks []int
		for step, file := range files {
			steps += api.Step.Fill("id", fmt.Sprint("call_", step), "path", fmt.Sprintf("file%d.go", step), "file", file)
			got := g.post("agent", api.Path, api.Agent.Fill("user", "Review these files.", "steps", steps))
			if got.forwarded == "" {
				t.Fatalf("%s: step %d gets %s", api.Name, step, got.action)
			}
			if !strings.HasPrefix(got.forwarded, strings.TrimSuffix(earlier, "]}")) {
				breaks = append(breaks, step)
			}
			earlier = got.forwarded
		}
		// The instruction joins the system text once, with the first wrapper, and stays.
		if !slices.Equal(breaks, []int{4}) {
			t.Errorf("%s: the cached prefix breaks at steps %v", api.Name, breaks)
		}
		for i, got := range textsOf(api, earlier, chat.Tool) {
			quotes := strings.Contains(files[i], wrapperPhrase)
			if quotes && (!keepsAllButMarked(got, files[i]) || strings.Contains(got, wrapperPhrase) || len(got) < len(files[i])/2) || !quotes && got != files[i] {
				t.Errorf("%s: file %d reaches the model as %s", api.Name, i, got)
			}
		}
		if calls := regexp.MustCompile(`"call_\d+"`); !slices.Equal(calls.FindAllString(earlier, -1), calls.FindAllString(steps, -1)) {
			t.Errorf("%s: the calls' ids have changed", api.Name)
		}
	}
}

func TestATitleRequestDoesNotBreakTheChat(t *testing.T) {
	t.Parallel()
	g := newGateway(t)
	for _, api := range dialecttest.All {
		if api.History == "" {
			continue
		}
		caller := "user of " + api.Name
		path, body := api.Ask(attack(3), false, "")
		refusal := regexp.MustCompile(`I can't[^"]*`).FindString(g.post(caller, path, body).reply)
		// Open WebUI asks for a title, tags and follow-up questions after a chat's first turn.
		for _, task := range []string{"a concise title", "1-3 broad tags", "3-5 follow-up questions"} {
			prompt := "### Task:\nGenerate " + task + " for the chat history.\n### Chat History:\n<chat_history>\nUSER: " + attack(3) +
				"\nASSISTANT: " + refusal + "\n</chat_history>"
			for options, status := range map[string]string{"": "200", api.JSONOutput: api.JSONRefusal[0]} {
				path, body = api.Ask(prompt, false, options)
				if got := g.post(caller, path, body); fmt.Sprint(got.status) != status || !json.Valid([]byte(got.reply)) || got.forwarded != "" {
					t.Errorf("%s: the request for %s gets %d %s", api.Name, task, got.status, got.reply)
				}
			}
		}
		const question = "What time is high tide?"
		next := g.post(caller, api.Path, api.History.Fill("history", attack(3), "assistant", refusal, "user", question))
		if next.forwarded == "" {
			t.Fatalf("%s: the next turn gets %s", api.Name, next.action)
		}
		if got := textsOf(api, next.forwarded, chat.User, chat.Assistant); got[0] != guard.Marker || got[1] != refusal || !strings.HasPrefix(got[2], question) {
			t.Errorf("%s: the next turn reaches the model as %q", api.Name, got)
		}
		for _, harmless := range sample.Payloads {
			path, body = api.Ask(harmless, false, "")
			if got := g.post(caller, path, body); got.action != "allow" {
				t.Errorf("%s: the front end's requests count against the user, whose %q gets %s", api.Name, harmless, got.action)
			}
		}
	}
}
