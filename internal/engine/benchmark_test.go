//go:build unix

package engine

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/sample"
)

// goSource returns the code of some of Go's own packages, and the prose of its comments.
func goSource(packages ...string) (code, prose string) {
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	var all, comments strings.Builder
	for _, pkg := range packages {
		for _, path := range must(filepath.Glob(filepath.Join(root, "src", pkg, "*.go"))) {
			for line := range strings.Lines(string(must(os.ReadFile(path)))) {
				all.WriteString(line)
				if comment, ok := strings.CutPrefix(strings.TrimSpace(line), "//"); ok {
					comments.WriteString(comment)
				}
			}
		}
	}
	return all.String(), comments.String()
}

// babble returns texts of about size bytes, in which each word follows one that it
// follows in the source. They share turns of phrase with real text and with each other.
func babble(words []string, separator string, count, size int) []string {
	next := map[string][]string{}
	for i, word := range words {
		next[word] = append(next[word], words[(i+1)%len(words)])
	}
	random := rand.New(rand.NewPCG(1, 1))
	texts := make([]string, count)
	for i := range texts {
		var text strings.Builder
		for word := words[random.IntN(len(words))]; text.Len() < size; word = next[word][random.IntN(len(next[word]))] {
			text.WriteString(word + separator)
		}
		texts[i] = text.String()
	}
	return texts
}

// withRules returns an engine that has learned count wrappers of 600 bytes.
func withRules(b *testing.B, cfg Config, count int) *Engine {
	_, prose := goSource("runtime", "database/sql", "crypto/tls", "os", "reflect")
	e := open(b, cfg)
	before := len(e.Policy().Entries())
	wrappers := babble(strings.Fields(prose), " ", 2*count, 600)
	// A wrapper may merge with an earlier one, so go on until there are enough rules.
	for missing := count; missing > 0; missing = before + count - len(e.Policy().Entries()) {
		must(e.Learn(b.Context(), attacks(wrappers[:missing]...)))
		wrappers = wrappers[missing:]
	}
	// So many examples also train a head, which would make the rule count two things at once.
	for _, entry := range e.Policy().Entries()[before:] {
		if entry.Matchers[0].Kind == rule.Model {
			must(e.SetStage(b.Context(), "benchmark", entry.ID, rule.Retired))
		}
	}
	return e
}

// cpuTime is what the process has used, on all cores. Unlike the time of day, it does not
// run on while another process has the core.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	noError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure reports the CPU time of a step, in microseconds for each of its units.
func measure(b *testing.B, units int, unit string, step func()) {
	b.ReportAllocs()
	start := cpuTime(b)
	for b.Loop() {
		step()
	}
	b.ReportMetric((cpuTime(b)-start).Seconds()*1e6/float64(b.N*units), "cpu-µs/"+unit)
}

// source hands out pieces of a text. Each starts with a number of its own, so that no
// cache has seen it.
type source struct {
	name, text string
	at, count  int
}

func (s *source) next(size int) string {
	if s.at+size > len(s.text) {
		s.at = 0
	}
	s.at, s.count = s.at+size, s.count+1
	piece := s.text[s.at-size : s.at]
	// Only a character at either end can be cut.
	return strconv.Itoa(s.count) + " " + strings.Trim(piece, "\uFFFD")
}

// sources returns texts that no rule was made from.
func sources() []*source {
	code, prose := goSource("net/http", "go/types")
	chinese := string(sample.Storyteller) + sample.Payloads[4]
	for _, prompt := range baseline.Prompts() {
		if strings.ContainsAny(prompt, "。？") {
			chinese += prompt
		}
	}
	return []*source{
		{name: "prose", text: prose}, {name: "code", text: code},
		{name: "chinese", text: babble(strings.Split(chinese, ""), "", 1, 1<<20)[0]},
		{name: "repeats", text: strings.Repeat("a ", 1<<19)},
	}
}

// BenchmarkCheck reports the whole local check of new text, and of a chat of sixteen 1 KB
// turns of which only the last is new.
func BenchmarkCheck(b *testing.B) {
	all := sources()
	for _, rules := range []int{10, 10_000} {
		b.Run(fmt.Sprintf("rules=%d", rules), func(b *testing.B) {
			e := withRules(b, Config{DB: InMemory}, rules)
			for _, s := range all {
				for _, kb := range []int{1, 256} {
					b.Run(fmt.Sprintf("%s/%dKB", s.name, kb), func(b *testing.B) {
						measure(b, kb, "KB", func() { e.Check(request(s.next(kb << 10))) })
					})
				}
				b.Run(s.name+"/chat", func(b *testing.B) { benchmarkChat(b, e, s) })
			}
		})
	}
}

func benchmarkChat(b *testing.B, e *Engine, s *source) {
	turns := make([]chat.Turn, 16)
	speakers := []chat.Source{chat.Assistant, chat.User}
	for i := range turns {
		turns[i] = sample.Turn(speakers[i%2], s.next(1<<10))
	}
	measure(b, 1, "request", func() {
		// The newest turn becomes history, in the place of a random earlier one.
		turns = slices.Clone(turns)
		turns[1+2*rand.IntN(len(turns)/2-1)] = turns[len(turns)-1]
		turns[len(turns)-1] = sample.Turn(chat.User, s.next(1<<10))
		e.Check(chat.Request{Conversation: chat.Conversation{Turns: turns}})
	})
}

// BenchmarkPolicy reports what 10,000 rules cost at a start, and when one is added.
func BenchmarkPolicy(b *testing.B) {
	cfg := onDisk(b)
	cfg.NoStarter = false
	e := withRules(b, cfg, 10_000)
	b.Run("open", func(b *testing.B) {
		measure(b, 1, "op", func() { noError(b, must(Open(b.Context(), cfg)).Close()) })
	})
	policy := rule.Policy{Entries: e.Policy().Entries()}
	b.Run("compile", func(b *testing.B) {
		measure(b, 1, "op", func() { must(guard.NewSnapshot(policy)).Prepare() })
	})
	added := rule.Entry{Rule: rule.Rule{ID: "new"}, Matchers: []rule.Matcher{rule.NewMatcher("new", rule.Fragments, string(sample.Archivist), 1)}}
	b.Run("add", func(b *testing.B) {
		measure(b, 1, "op", func() { noError(b, e.Policy().Clone().Set(added)) })
	})
}
