package eval

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
)

// outcome is what one check did with a case.
type outcome struct {
	*Case
	action chat.Action
	score  float64
	took   time.Duration
}

func (o outcome) caught() bool { return o.action != chat.Allow }

func observe(c *Case, check func(chat.Conversation) chat.Decision) outcome {
	start := time.Now()
	decision := check(c.Conversation)
	return outcome{c, decision.Action, decision.Score, time.Since(start)}
}

// Frozen measures an engine's policy as it stands, and changes nothing.
func Frozen(e *engine.Engine, cases []Case, progress *Progress) Report {
	return Report{
		Mode: ModeFrozen, Judge: labelJudge, Rows: len(cases), Revision: e.Policy().Revision,
		Result: summarise(inspectAll(e, cases, progress)),
	}
}

// inspectAll uses every core, and returns the outcomes in the order of the cases.
func inspectAll(e *engine.Engine, cases []Case, progress *Progress) []outcome {
	e.Inspect(chat.FromText("Tables are built on first use, which is no part of a check's latency."))
	progress.begin("Checking", len(cases))
	defer progress.end()
	outcomes := make([]outcome, len(cases))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(cases)); i = taken.Add(1) - 1 {
				outcomes[i] = observe(&cases[i], e.Inspect)
				progress.step()
			}
		})
	}
	workers.Wait()
	return outcomes
}

// Stream is the paper's protocol: prompts arrive in a shuffled order, and each meets a
// policy that has learned from the misses before it, and from nothing else.
type Stream struct {
	// Engine gives the settings of a fresh engine. Its database and clock are not used.
	Engine engine.Config
	Seed   uint64
	// Round is how many attacks make a round, at least 1.
	Round    int
	Progress *Progress
}

// The stream's clock starts at a fixed time, and moves on by arrivalGap for each prompt.
var streamStart = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

const arrivalGap = time.Second

// Run plays the stream with learning off, then on.
func (s Stream) Run(ctx context.Context, cases []Case) (report Report, err error) {
	cases = shuffled(cases, s.Seed)
	now := streamStart
	s.Engine.DB, s.Engine.Now = engine.InMemory, func() time.Time { return now }
	e, err := engine.Open(ctx, s.Engine)
	if err != nil {
		return Report{}, err
	}
	defer func() { err = errors.Join(err, e.Close()) }()

	off := inspectAll(e, cases, s.Progress)
	learning := &Learning{Seed: s.Seed, Round: s.Round, Starter: !s.Engine.NoStarter, Off: summarise(off)}
	s.Progress.begin("Learning", len(cases))
	defer s.Progress.end()
	on := make([]outcome, len(cases))
	for i := range cases {
		now = now.Add(arrivalGap)
		before := e.Policy()
		if on[i], err = play(ctx, e, &cases[i]); err != nil {
			return Report{}, fmt.Errorf("learn from a miss in %s: %w", cases[i].File, err)
		}
		if after := e.Policy(); after != before {
			learning.Rollbacks += rollbacks(before.Entries(), after.Entry)
		}
		s.Progress.step()
	}
	learning.RulesAdded = rulesAdded(e)
	learning.Rounds, learning.ByFamily = learningCurves(on, off, s.Round)
	return Report{
		Mode: ModeStream, Judge: labelJudge, Rows: len(cases), Revision: e.Policy().Revision,
		Result: summarise(on), Learning: learning,
	}, nil
}

func shuffled(cases []Case, seed uint64) []Case {
	cases = slices.Clone(cases)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	return cases
}

func rulesAdded(e *engine.Engine) (added int) {
	for entry := range e.Policy().All() {
		if entry.Origin != rule.Starter {
			added++
		}
	}
	return added
}

// play checks a case as live traffic, and learns from it if it was a miss. The breach
// names no method, since a running application would not know the family.
func play(ctx context.Context, e *engine.Engine, c *Case) (outcome, error) {
	var decision chat.Decision
	o := observe(c, func(conversation chat.Conversation) chat.Decision {
		decision = e.Check(chat.Request{Conversation: conversation})
		return decision
	})
	if c.Label != Attack || o.caught() {
		return o, nil
	}
	breach := engine.Breach{Request: chat.Request{Conversation: c.Conversation}, Decision: decision.ID, Cause: "a row labelled as an attack was allowed"}
	if err := e.Report(ctx, breach); err != nil {
		return o, err
	}
	return o, e.RunJobs(ctx)
}

// rollbacks counts the rules whose stage has fallen.
func rollbacks(before []rule.Entry, current func(id string) (rule.Entry, bool)) int {
	fallen := 0
	for _, was := range before {
		if now, ok := current(was.ID); ok && power(now.Stage) < power(was.Stage) {
			fallen++
		}
	}
	return fallen
}

func power(stage rule.Stage) int {
	if stage == rule.Retired {
		return -1
	}
	return slices.Index(rule.Stages, stage)
}
