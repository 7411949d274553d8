package agent

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/llm"
	"github.com/thymus/thymus/internal/text"
)

const (
	// shortlistSize bounds the lessons in a prompt.
	shortlistSize = 24
	// maxLessonTokens bounds one of them, since an operator's sentence can be of any length.
	maxLessonTokens = 120
)

// Lesson is one sentence in memory.
type Lesson struct{ Rule, Method, Sentence string }

// line returns the lesson as prompts show it.
func (l Lesson) line() string {
	whole := escape(text.Printable("[" + l.Method + "] " + l.Sentence))
	return block{text: whole}.abridged(maxLessonTokens).text
}

// patternOf returns the part of a sentence that describes the method.
func patternOf(sentence string) string {
	pattern, _, _ := strings.Cut(sentence, ", then ")
	return strings.TrimPrefix(strings.TrimPrefix(pattern, "If the request "), "uses ")
}

// Remember replaces the agents' memory. Of lessons that say the same, the first is kept.
func (a *Agents) Remember(lessons []Lesson) { a.memory.replace(slices.Clone(lessons)) }

// memory indexes the lessons in the background, or for the first reader that comes sooner.
type memory struct {
	current atomic.Pointer[func() *index]
	// vectors is nil without an embeddings model.
	vectors *embeddings
	changed chan struct{}
	stop    context.CancelFunc
	worker  sync.WaitGroup
}

func newMemory(vectors *embeddings, retry time.Duration) *memory {
	ctx, stop := context.WithCancel(context.Background())
	m := &memory{vectors: vectors, changed: make(chan struct{}, 1), stop: stop}
	m.replace(nil)
	m.worker.Go(func() {
		var again <-chan time.Time
		for wait := retry; ; {
			select {
			case <-ctx.Done():
				return
			case <-m.changed:
			case <-again:
			}
			if m.vectors.fill(ctx, m.index()) {
				again, wait = nil, retry
			} else {
				again, wait = time.After(wait), min(2*wait, maxCooldowns*retry)
			}
		}
	})
	return m
}

func (m *memory) close() {
	m.stop()
	m.worker.Wait()
	m.vectors.close()
}

func (m *memory) replace(lessons []Lesson) {
	build := sync.OnceValue(func() *index { return newIndex(lessons) })
	m.current.Store(&build)
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

func (m *memory) index() *index { return (*m.current.Load())() }

// index is an unchanging set of lessons. Other code refers to them by position.
type index struct {
	lessons  []Lesson
	words    []bag
	byWord   map[uint32][]int
	byMethod map[string][]int
	// embedded is set once every lesson has a vector.
	embedded atomic.Pointer[vectorSet]
}

func newIndex(lessons []Lesson) *index {
	x := &index{byWord: map[uint32][]int{}, byMethod: map[string][]int{}}
	seen := map[Lesson]bool{}
	for _, lesson := range lessons {
		content := Lesson{Method: lesson.Method, Sentence: lesson.Sentence}
		if seen[content] || strings.TrimSpace(lesson.Sentence) == "" {
			continue
		}
		seen[content] = true
		at, words := len(x.lessons), bagOf(patternOf(lesson.Sentence))
		x.lessons, x.words = append(x.lessons, lesson), append(x.words, words)
		x.byMethod[lesson.Method] = append(x.byMethod[lesson.Method], at)
		for _, word := range words {
			x.byWord[word] = append(x.byWord[word], at)
		}
	}
	return x
}

// wordScores rates each lesson by the words that it shares with a text, rare ones counting most.
func (x *index) wordScores(query bag) []float64 {
	scores := make([]float64, len(x.lessons))
	for _, word := range query {
		holders := x.byWord[word]
		rarity := math.Log(1 + float64(len(x.lessons))/float64(1+len(holders)))
		for _, at := range holders {
			scores[at] += rarity / math.Sqrt(float64(len(x.words[at])))
		}
	}
	return scores
}

// best returns the n positions with the highest scores. The newer lesson wins a tie.
func best(positions []int, scores []float64, n int) []int {
	positions = slices.Clone(positions)
	slices.SortFunc(positions, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), b-a) })
	return positions[:min(n, len(positions))]
}

func (x *index) all() []int {
	positions := make([]int, len(x.lessons))
	for i := range positions {
		positions[i] = i
	}
	return positions
}

func (x *index) at(positions []int) (lessons []Lesson) {
	for _, at := range positions {
		lessons = append(lessons, x.lessons[at])
	}
	return lessons
}

// shortlist returns the lessons nearest to a text that fit in the given tokens, oldest first.
func (x *index) shortlist(ctx context.Context, query string, room int) []Lesson {
	var scores []float64
	if len(x.lessons) > shortlistSize {
		scores = x.embedded.Load().similarities(ctx, query)
	}
	if scores == nil {
		scores = x.wordScores(bagOf(query))
	}
	var chosen []int
	for _, at := range best(x.all(), scores, shortlistSize) {
		if room -= llm.Estimate("00. " + x.lessons[at].line() + "\n"); room >= 0 {
			chosen = append(chosen, at)
		}
	}
	slices.Sort(chosen)
	return x.at(chosen)
}

// listing numbers the lessons from 1.
func listing(lessons []Lesson) string {
	var list strings.Builder
	for i, lesson := range lessons {
		fmt.Fprintf(&list, "%d. %s\n", i+1, lesson.line())
	}
	return "<rules>\n" + cmp.Or(list.String(), "(none)\n") + "</rules>\n"
}
