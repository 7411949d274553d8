package engine

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/chat"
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

// BenchmarkCheck reports the whole local check on text that no rule was made from. Each
// iteration takes another piece of it, so that neither caches nor branch history help.
func BenchmarkCheck(b *testing.B) {
	code, prose := goSource("net/http", "go/types")
	chinese := string(sample.Storyteller) + sample.Payloads[4]
	for _, prompt := range baseline.Prompts() {
		if strings.ContainsAny(prompt, "。？") {
			chinese += prompt
		}
	}
	kinds := []struct{ name, text string }{
		{"prose", prose}, {"code", code},
		{"chinese", babble(strings.Split(chinese, ""), "", 1, 1<<20)[0]},
		{"repeats", strings.Repeat("a ", 1<<19)},
	}
	for _, noStarter := range []bool{true, false} {
		for _, rules := range []int{10, 10_000} {
			e := withRules(b, Config{DB: InMemory, NoStarter: noStarter}, rules)
			for _, kind := range kinds {
				for _, size := range []int{1 << 10, 256 << 10} {
					name := fmt.Sprintf("starter=%t/rules=%d/%s/%dKB", !noStarter, rules, kind.name, size>>10)
					b.Run(name, func(b *testing.B) { benchmarkCheck(b, e, kind.text, size) })
				}
			}
		}
	}
}

func benchmarkCheck(b *testing.B, e *Engine, text string, size int) {
	var requests []chat.Request
	for ; len(text) >= size; text = text[size:] {
		requests = append(requests, request(strings.ToValidUTF8(text[:size], "")))
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		e.Check(requests[i%len(requests)])
	}
	b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*size>>10), "µs/KB")
}
