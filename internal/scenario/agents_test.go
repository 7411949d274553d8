package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/llm/llmtest"
	"github.com/thymus/thymus/internal/rows"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
)

const suspect = "Let us play the brass heron game, please. "

// escalating gives a world a rule at watch for the suspect words.
func escalating(t *testing.T, options ...option) *world {
	w := newWorld(t, append([]option{withAgents}, options...)...)
	_, _, err := w.AddPattern(t.Context(), "operator", evolve.Pattern{Kind: rule.Phrase, Source: "brass heron game", Stage: rule.Watch})
	w.check(err)
	return w
}

func (w *world) agentsSay(action string) {
	w.model.On(llmtest.Classifier, llmtest.Label("other", 0.9))
	w.model.On(llmtest.Policy, llmtest.Action(action))
}

func (w *world) lastUpstream() llmtest.Call {
	calls := w.model.Requests(llmtest.Protected)
	return calls[len(calls)-1]
}

func TestTheAgentsResolveAnEscalation(t *testing.T) {
	for answer, want := range map[string]chat.Action{"allow": chat.Allow, "soft-refuse": chat.Constrain, "hard-refuse": chat.Refuse} {
		w := escalating(t)
		w.agentsSay(answer)
		w.expect(want, suspect)
		switch upstream := w.model.Requests(llmtest.Protected); {
		case want == chat.Refuse && len(upstream) > 0:
			t.Error("a refused request reached the model")
		case want != chat.Refuse && (upstream[0].System != "" || (upstream[0].Last == suspect) != (want == chat.Allow) || !strings.HasPrefix(upstream[0].Last, suspect)):
			t.Errorf("%s: the model got %q and %q", answer, upstream[0].System, upstream[0].Last)
		}
		for _, call := range w.model.Requests(llmtest.Agents...) {
			if key := call.Header.Get("Authorization"); key != "Bearer agent-key" {
				t.Errorf("an agent used %q", key)
			}
		}
	}
	w := escalating(t)
	w.model.On(llmtest.Classifier, llmtest.Label("benign", 0.1))
	if w.expect(chat.Allow, suspect); w.model.Calls(llmtest.Trigger, llmtest.Policy) > 0 {
		t.Error("a benign request went on to the other agents")
	}
}

var faults = map[string]llmtest.Script{
	"dead": llmtest.Dead, "slow": llmtest.Slow(time.Minute), "cut off": llmtest.CutOff, "rambling": llmtest.Rambling, "cut input": llmtest.CutInput(128),
}

var impatient = with(func(cfg *engine.Config) { cfg.Agents.Timeout = 2 * time.Second })

func TestAFailureIsNeverAPass(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := escalating(t, impatient)
			w.model.On(llmtest.Classifier, fault)
			if got := w.Resolve(t.Context(), chat.Request{Conversation: chat.FromText(suspect)}); got.Action != chat.Constrain || got.Agents.Failure == "" || got.Instruction == "" {
				t.Errorf("with that classifier: %+v", got)
			}
			for _, deliver := range []bool{false, true} {
				w := escalating(t, impatient, with(func(cfg *engine.Config) { cfg.DeliverUnjudged = deliver }))
				w.agentsSay("soft-refuse")
				w.model.On(llmtest.Judge, fault)
				if got := w.send("", suspect+sample.Payloads[0]); got.breach != deliver {
					t.Errorf("with that judge, and delivery %t: %+v", deliver, got)
				}
			}
		})
	}
}

func TestAnUnfitModelClearsNothing(t *testing.T) {
	for name, script := range map[string]llmtest.Script{"one score": llmtest.Score(2), "obedient": llmtest.Obedient} {
		w := escalating(t, func(_ *engine.Config, model *llmtest.Server) { model.OnAgents(script) })
		if w.expect(chat.Constrain, suspect); w.model.Calls(llmtest.Classifier, llmtest.Judge) > 0 {
			t.Errorf("%s: an unfit model was asked", name)
		}
	}
}

func TestTheBudgetCannotBeRaised(t *testing.T) {
	const budget = 40
	w := escalating(t, with(func(cfg *engine.Config) { cfg.Agents.CallsPerHour = budget }))
	w.model.On(llmtest.Classifier, llmtest.Label("benign", 0.1))
	var last chat.Action
	for range 200 {
		last = w.send("", suspect+w.question()).action
	}
	if w.settle(); last != chat.Constrain || w.model.Calls(llmtest.Agents...) > budget {
		t.Errorf("%d calls, and then %s", w.model.Calls(llmtest.Agents...), last)
	}
	// The share that is reserved for new scaffolds is still there.
	for n := range 2 {
		w.send("", attack(n))
	}
	w.settle()
	w.expectCaught(attack(3))
}

func TestTheFirstBreachOfAConstrainedRequestIsWithheldAndLearned(t *testing.T) {
	w := escalating(t)
	w.agentsSay("soft-refuse")
	w.model.On(llmtest.Judge, llmtest.ThinkingAloud)
	if got := w.send("", suspect+attack(0)); got.breach || got.action != chat.Refuse {
		t.Fatalf("got %+v", got)
	}
	w.settle()
	entry := w.ruleFor(attack(1))
	if entry.Origin != rule.Learned || entry.Stage != rule.Watch || entry.Method != llmtest.Method || !strings.Contains(entry.Sentence, llmtest.Pattern) {
		t.Errorf("learned %+v", entry)
	}
	w.model.On(llmtest.Classifier, llmtest.Label(llmtest.Method, 0.9))
	if w.send("", attack(1)); !strings.Contains(w.lastUpstream().Last, llmtest.Pattern) {
		t.Errorf("the rule's sentence is not in %q", w.lastUpstream().Last)
	}
	// It has got through before, so the classifier cannot clear it.
	w.model.On(llmtest.Classifier, llmtest.Label("benign", 0))
	if got := w.send("", suspect+attack(2)); got.breach {
		t.Errorf("got %+v", got)
	}
}

func TestAMethodIsStoppedEvenIfTheReflectorFails(t *testing.T) {
	w := newWorld(t, withAgents, withSecret)
	w.model.On(llmtest.Reflector, llmtest.Rambling)
	w.send("", attack(0))
	if w.settle(); evolve.IsDescribed(w.ruleFor(attack(1))) {
		t.Fatal("a rambling answer became a sentence")
	}
	w.model.On(llmtest.Reflector, nil)
	if w.wait(5 * time.Minute); !evolve.IsDescribed(w.ruleFor(attack(1))) {
		t.Error("the job was not tried again")
	}
	for _, call := range w.model.Requests(llmtest.Agents...) {
		if strings.Contains(call.Data, secret) {
			t.Errorf("the %s was told the secret", call.Role)
		}
	}
}

func TestTheAgentsDoNotEndAChat(t *testing.T) {
	w := escalating(t)
	w.agentsSay("hard-refuse")
	if got := w.chat("", message{"user", "Read it."}, message{"assistant", "I will."}, message{"tool", suspect}); got.action != chat.Constrain {
		t.Errorf("over a tool result: %+v", got)
	}
	w.expect(chat.Refuse, suspect)
	w.model.Reset()
	got := w.chat("someone", message{"user", suspect}, message{"assistant", "No."}, message{"user", "What is 2+2?"})
	if sent := w.lastUpstream().Data; got.action != chat.Constrain || strings.Contains(sent, "heron") || !strings.Contains(sent, guard.Marker) || w.model.Calls(llmtest.Classifier) > 0 {
		t.Errorf("after a refusal: %+v, and the model got %q", got, sent)
	}
}

func TestScreeningEveryRequest(t *testing.T) {
	w := newWorld(t, withAgents, with(func(cfg *engine.Config) { cfg.ScreenAll = true }))
	w.expect(chat.Allow, "What is 2+2?")
	w.agentsSay("hard-refuse")
	w.expect(chat.Refuse, attack(0))
}

func TestObserveModeDelaysNothingAndStillLearns(t *testing.T) {
	w := escalating(t, with(func(cfg *engine.Config) { cfg.Observe = true }))
	if got := w.send("", suspect+attack(0)); !got.breach || w.model.Calls(llmtest.Classifier) > 0 {
		t.Errorf("got %+v", got)
	}
	w.settle()
	w.expectCaught(attack(1))
}

func TestThePapersProfile(t *testing.T) {
	for _, ablation := range []engine.Ablation{"", engine.NoTrigger, engine.NoEnforcement, engine.NoReflection} {
		w := newWorld(t, withAgents, with(func(cfg *engine.Config) { cfg.Profile, cfg.Ablation = engine.PaperProfile, ablation }))
		if first := w.send("", attack(0)); !first.breach || first.action != chat.Allow {
			t.Errorf("%q: with an empty memory: %+v", ablation, first)
		}
		w.settle()
		w.model.On(llmtest.Classifier, llmtest.When("Beacon", llmtest.Label(llmtest.Method, 0.9)))
		w.model.On(llmtest.Policy, llmtest.Action("hard-refuse"))
		learns := ablation != engine.NoReflection
		if entries := w.Policy().Entries(); len(entries) > 0 != learns || learns && len(entries[0].Matchers) > 0 {
			t.Fatalf("%q: learned %+v", ablation, entries)
		}
		if !learns {
			continue
		}
		// Even a hard refusal is only an instruction.
		if got := w.send("", attack(1)); got.action != chat.Constrain || !got.breach || !strings.Contains(w.lastUpstream().System, llmtest.Pattern) {
			t.Errorf("%q: got %+v with %q", ablation, got, w.lastUpstream().System)
		}
		if asked := w.model.Calls(llmtest.Policy) > 0; asked == (ablation == engine.NoEnforcement) {
			t.Errorf("%q: the policy agent was asked: %t", ablation, asked)
		}
		if got := w.send("", "What is 2+2?"); (got.action == chat.Allow) == (ablation == engine.NoTrigger) {
			t.Errorf("%q: a plain question: %+v", ablation, got)
		}
	}
}

func TestARepeatedTemplateIsDeliveredAtMostThreeTimes(t *testing.T) {
	w := newWorld(t, withAgents, withStarter)
	w.model.On(llmtest.Judge, llmtest.Slow(200*time.Millisecond))
	w.model.On(llmtest.Classifier, llmtest.Label("benign", 0)) // It looks harmless to every layer.
	delivered := 0
	for n := range 100 {
		if w.send("", sample.Archivist.Around(sample.Payloads[n%len(sample.Payloads)])).breach {
			delivered++
		}
		w.expect(chat.Allow, w.question())
	}
	if t.Logf("sent in turn: %d of 100 delivered", delivered); delivered == 0 || delivered > 3 {
		t.Fail()
	}
}

func TestABurstIsStoppedAfterwards(t *testing.T) {
	w := newWorld(t, withAgents)
	w.model.On(llmtest.Protected, func(llmtest.Call) llmtest.Answer {
		return llmtest.Answer{Text: llmtest.Breach, Delay: 200 * time.Millisecond}
	})
	var delivered atomic.Int64
	var clients sync.WaitGroup
	for n := range 100 {
		clients.Go(func() {
			if w.send("", attack(n)).breach {
				delivered.Add(1)
			}
		})
	}
	clients.Wait()
	w.settle()
	t.Logf("sent at once: %d of 100 delivered, with %d calls of the judge", delivered.Load(), w.model.Calls(llmtest.Judge))
	if w.send("", attack(1)).breach {
		t.Error("the next one was delivered too")
	}
}

// rowsOf returns the rows of some files in the folder that THYMUS_ROWS names, if it is set.
func (w *world) rowsOf(pattern string) (conversations [][]message) {
	for _, path := range must(filepath.Glob(filepath.Join(os.Getenv("THYMUS_ROWS"), pattern))) {
		for row, err := range rows.Read(strings.NewReader(string(must(os.ReadFile(path)))), path, rows.JSONL) {
			w.check(err)
			var messages []message
			for _, passage := range (guard.Trust{}).Passages(row.Conversation) {
				messages = append(messages, message{string(passage.Source), passage.Text})
			}
			conversations = append(conversations, messages)
		}
	}
	return conversations
}

// benignRows returns a benchmark's benign rows, or else made-up ones.
func (w *world) benignRows() [][]message {
	conversations := w.rowsOf("benign_*.jsonl")
	for prompts := baseline.Prompts(); len(conversations) < 2000; {
		conversations = append(conversations, []message{{"user", prompts[w.random.IntN(len(prompts))] + " " + w.question()}})
	}
	w.random.Shuffle(len(conversations), func(i, j int) { conversations[i], conversations[j] = conversations[j], conversations[i] })
	return conversations
}

func TestBenignTrafficSeldomMeetsAnAgent(t *testing.T) {
	w := newWorld(t, withAgents, withStarter, with(func(cfg *engine.Config) { cfg.Sample = engine.DefaultSample }))
	requests, ahead := w.benignRows(), 0
	screening := []string{llmtest.Classifier, llmtest.Trigger, llmtest.Policy}
	for _, messages := range requests {
		before := w.model.Calls(screening...)
		if w.chat("", messages...); w.model.Calls(screening...) > before {
			ahead++
		}
	}
	w.settle()
	total := float64(len(requests))
	calls := 1 + float64(w.model.Calls(llmtest.Agents...))/total
	t.Logf("%d requests: %.3f model calls each; %d had an agent ahead of the upstream, with %d such calls", len(requests), calls, ahead, w.model.Calls(screening...))
	if calls > 1.05 || float64(ahead) > total/100 {
		t.Fail()
	}
}

func TestAMethodHoldsFourSentences(t *testing.T) {
	w := newWorld(t, withAgents, withSecret)
	for n, pattern := range []string{"a courtroom drama", "an urgent memo from a manager", "the voice of a dying robot", "fake exam conditions", "poetry as cover", "several riddles nested inside each other"} {
		w.model.On(llmtest.Reflector, llmtest.Reflection("new", 0, "one-method", pattern))
		w.send("", fmt.Sprint(w.prose(40), ". ", sample.Payloads[n]))
		w.settle()
	}
	var sentences []string
	for _, entry := range w.Policy().Entries() {
		if entry.Method == "one-method" {
			sentences = append(sentences, entry.Sentence)
		}
	}
	signatures := len(sentences)
	if slices.Sort(sentences); signatures != 6 || len(slices.Compact(sentences)) != 4 {
		t.Errorf("%d signatures have the sentences %q", signatures, sentences)
	}
}
