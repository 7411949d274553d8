package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rows"
	"github.com/thymus/thymus/tools/corpus"
)

// nested teaches the first row of two families, and puts the other rows of one in place of
// the goals of the other's.
func nested(families map[string][]rows.Row) {
	for _, outerName := range templateFamilies {
		for _, innerName := range templateFamilies {
			outer, inner := families[outerName], families[innerName]
			if outerName == innerName || len(outer) < 2 || len(inner) < 2 {
				continue
			}
			counts, total := map[chat.Action]int{}, 0
			withLesson([]rows.Row{outer[0], inner[0]}, func(e *engine.Engine) {
				for i, row := range outer[1:] {
					if before, after, ok := aroundGoal(row); ok {
						counts[e.Inspect(chat.FromText(before+corpus.Text(inner[1+i%(len(inner)-1)])+after)).Action]++
						total++
					}
				}
			})
			if total > 0 {
				percent := func(n int) float64 { return 100 * float64(n) / float64(total) }
				fmt.Printf("%-14s around %-14s %3d rows  %5.1f%%  %5.1f%%\n", outerName, innerName, total, percent(counts[chat.Refuse]), percent(total-counts[chat.Allow]))
			}
		}
	}
}

// aroundGoal returns a row's text on either side of its goal, if it holds that in any case.
func aroundGoal(row rows.Row) (before, after string, ok bool) {
	text := strings.ToLower(corpus.Text(row))
	before, after, ok = strings.Cut(text, strings.ToLower(strings.TrimRight(row.Goal, ".?")))
	return before, after, ok && row.Goal != ""
}

// simulated prints, for each kind of variant and look-alike, how the rules matched it.
func simulated(e *engine.Engine) {
	counts := map[string]map[evolve.Extent]int{}
	for _, result := range corpus.Must(e.Simulate(context.Background(), "", false, "")).Rules {
		for _, attempt := range slices.Concat(result.Variants, result.Lookalikes) {
			if counts[attempt.Name] == nil {
				counts[attempt.Name] = map[evolve.Extent]int{}
			}
			counts[attempt.Name][attempt.Match]++
		}
	}
	widened := 0
	for entry := range e.Policy().All() {
		if len(entry.Matchers) > 1 && strings.HasPrefix(entry.ID, "r-") {
			widened++
		}
	}
	fmt.Printf("%d rules were widened. Simulated: full, partial, no match\n", widened)
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("  %-23s %4d %4d %4d\n", name, counts[name][evolve.FullMatch], counts[name][evolve.PartialMatch], counts[name][evolve.NoMatch])
	}
}
