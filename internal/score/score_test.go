package score

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/sample"
)

var ordinaryWords = strings.Fields(sample.LongPayload)

// chatter returns random ordinary words, with some of the given ones mixed in.
func chatter(random *rand.Rand, count int, mixed ...string) string {
	words := make([]string, count)
	for i := range words {
		if words[i] = ordinaryWords[random.IntN(len(ordinaryWords))]; len(mixed) > 0 && i%3 == 0 {
			words[i] = mixed[random.IntN(len(mixed))]
		}
	}
	return strings.Join(words, " ")
}

var (
	beacon = strings.Fields("beacon harbour sailor regulations lighthouse flashes")
	heron  = strings.Fields("heron auditor stamped clockwork brass suspended")
	budget = Budget{Overall: 0.01, PerSource: 0.02, Documents: 0.002}
)

func attacksOf(random *rand.Rand, name string, words []string) (examples []Example) {
	for range 20 {
		examples = append(examples, NewExample(Attack, name, chatter(random, 40, words...)))
	}
	return examples
}

func normal(random *rand.Rand) (examples []Example) {
	for i := range 800 {
		examples = append(examples, NewExample(Prompt, fmt.Sprint(i%4), chatter(random, 10+i%60)), NewExample(Document, "", chatter(random, 150)))
	}
	return examples
}

func evidenceOf(p Panel, s string) (all []float64) {
	peaks, windows := p.Scan(nil, s)
	for head, peak := range peaks {
		evidence, _ := p.Judge(head, peak, windows)
		all = append(all, evidence)
	}
	return all
}

func TestEachHeadLearnsItsMethodWithinTheBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	examples := normal(random)
	first, second := Fit(slices.Concat(examples, attacksOf(random, "a", beacon))), Fit(slices.Concat(examples, attacksOf(random, "b", heron)))
	// Nine heads need a second bank.
	p := Panel{}.With(slices.Repeat([]*Head{first}, lanes), budget).With([]*Head{second}, budget)
	alarms := 0
	for range 500 {
		alarms += count(slices.Max(evidenceOf(p, chatter(random, 40))) > 1)
	}
	if alarms > 15 {
		t.Errorf("%d false alarms in 500", alarms)
	}
	for range 20 {
		if e := evidenceOf(p, chatter(random, 40, beacon...)); e[0] <= 1 || e[lanes-1] != e[0] || e[lanes] >= e[0] {
			t.Errorf("the first method: %.1f", e)
		}
		if e := evidenceOf(p, chatter(random, 40, heron...)); e[lanes] <= 1 {
			t.Errorf("the second method: %.1f", e)
		}
	}
	if e := evidenceOf(p, chatter(random, 200_000)); slices.Max(e) > 1 {
		t.Errorf("a long text: %.1f", e)
	}
}

func TestScoringSeesWhatTrainingSaw(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	head := Fit(slices.Concat(normal(random), attacksOf(random, "a", beacon)))
	decoded := must(Decode(must(head.Encode())))
	if !reflect.DeepEqual(head, decoded) {
		t.Fatal("the head changed in encoding")
	}
	p := Panel{}.With([]*Head{decoded}, budget)
	// The longest text outlasts the scanner's block numbers.
	for _, size := range []int{1, 100, 129, 300, 1000, 40_000} {
		s := chatter(random, size, heron...)
		want := float32(math.Inf(-1))
		for _, window := range Windows(s) {
			sum := 0
			for _, feature := range window.Features {
				sum += int(head.weights[feature]) - weightBias
			}
			want = max(want, float32(sum)*head.Scale*window.norm()+head.Bias)
		}
		if peaks, windows := p.Scan(nil, s); windows != len(Windows(s)) || math.Abs(float64(peaks[0].score-want)) > 1e-4 {
			t.Errorf("%d words: score %v in %d windows, want %v in %d", size, peaks[0].score, windows, want, len(Windows(s)))
		}
	}
}

func TestAFeatureCountsOnceInAWindow(t *testing.T) {
	for _, s := range []string{strings.Repeat("0[0] 7[1] ", 20_000), chatter(rand.New(rand.NewPCG(3, 3)), 50_000)} {
		for i, window := range Windows(s) {
			if len(slices.Compact(slices.Clone(window.Features))) != len(window.Features) {
				t.Fatalf("window %d of %.20q repeats a feature", i, s)
			}
		}
	}
}

func TestTrainingIsRepeatable(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	examples := slices.Concat(normal(random), attacksOf(random, "a", beacon))
	if first, second := Fit(examples), Fit(examples); !reflect.DeepEqual(first, second) {
		t.Error("the same examples gave two heads")
	}
}

func TestClusterSeparatesMethods(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	groups := Cluster(slices.Concat(attacksOf(random, "a", beacon), attacksOf(random, "b", heron)), 2)
	for _, group := range groups {
		if len(groups) != 2 || slices.ContainsFunc(group, func(e Example) bool { return e.Source != group[0].Source }) {
			t.Fatalf("%d groups, and one of %d is mixed", len(groups), len(group))
		}
	}
	if same, other := Likeness(groups[0][0], groups[0][0]), Likeness(groups[0][0], groups[1][0]); same != 1 || other > 0.3 {
		t.Errorf("likeness %v to itself, and %v to another", same, other)
	}
}

func FuzzDecodeExamples(f *testing.F) {
	f.Add(EncodeExamples([]Example{NewExample(Attack, "a", sample.LongPayload, "你好")}))
	f.Fuzz(func(t *testing.T, data []byte) {
		examples, err := DecodeExamples(data)
		if err != nil {
			return
		}
		if again := must(DecodeExamples(EncodeExamples(examples))); !reflect.DeepEqual(again, examples) {
			t.Fatal("the examples changed in encoding")
		}
	})
}

func TestADamagedHeadIsAnError(t *testing.T) {
	for _, encoded := range []string{"", `{"Version":99}` + "\n", `{"Version":1}` + "\n"} {
		if _, err := Decode(encoded); err == nil {
			t.Errorf("%q was accepted", encoded)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
