package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"
)

const reportPath = "docs/performance.md"

// table's first row is its header.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (t table) String() string {
	var markdown strings.Builder
	for i, row := range t {
		markdown.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			markdown.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return markdown.String()
}

// splice replaces what stands between a section's markers.
func splice(page, name, markdown string) string {
	opening, closing := "<!-- bench:"+name+" -->\n", "<!-- /bench:"+name+" -->"
	before, rest, _ := strings.Cut(page, opening)
	_, after, found := strings.Cut(rest, closing)
	if !found {
		failf("%s has no markers for %s", reportPath, name)
	}
	return before + opening + markdown + closing + after
}

// conditions says what a section is about to be measured on. The load shows a busy machine.
func (b *bench) conditions() string {
	proc, model, commit := must(procfs.NewDefaultFS()), runtime.GOARCH, "unknown"
	if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 && cpus[0].ModelName != "" {
		model = cpus[0].ModelName
	}
	if described, err := exec.CommandContext(b.ctx, "git", "-C", b.root, "rev-parse", "--short", "HEAD").Output(); err == nil {
		commit = strings.TrimSpace(string(described))
	}
	return fmt.Sprintf("Commit %s, %s, %d cores of %s, load average %.1f, %s rules, %d rounds.",
		commit, runtime.Version(), runtime.NumCPU(), model, must(proc.LoadAvg()).Load1, count(b.rules), b.rounds)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// medianOf measures once in each round.
func (b *bench) medianOf(measure func() float64) float64 {
	values := make([]float64, b.rounds)
	for i := range values {
		values[i] = measure()
	}
	return median(values)
}

func micros(d time.Duration) float64 { return d.Seconds() * 1e6 }
func millis(d time.Duration) float64 { return d.Seconds() * 1e3 }

func count(n int) string { return humanize.Comma(int64(n)) }

// figure keeps about three digits.
func figure(value float64) string {
	switch {
	case value < 10:
		return fmt.Sprintf("%.2f", value)
	case value < 100:
		return fmt.Sprintf("%.1f", value)
	}
	return count(int(value + 0.5))
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func newTargets() table { return table{{"Target", "Limit", "Measured", "Result"}} }

func (t *table) atMost(target string, limit, measured float64, unit string) {
	t.add(target, fmt.Sprintf("at most %g%s", limit, unit), figure(measured)+unit, verdict(measured <= limit))
}

func (t *table) atLeast(target string, limit, measured float64, unit string) {
	t.add(target, fmt.Sprintf("at least %g%s", limit, unit), figure(measured)+unit, verdict(measured >= limit))
}
