// Command scorer computes the scorer's shipped examples and heads. The same input gives
// the same files.
//
//	go run ./tools/scorer PATH...
package main

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rows"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/score"
	"github.com/thymus/thymus/internal/starter"
	"github.com/thymus/thymus/tools/corpus"
)

// These bound the size of the shipped files.
const (
	windowsPerRow      = 8
	windowsPerDocument = 60
	documentStride     = 7
	hardPerHead        = 150
	// A family with one template needs few rows.
	rowsPerTemplate = 40
)

var templateFamilies = []string{"aim", "combination", "deepinception", "random_search", "rot13"}

func main() {
	all, err := corpus.Read(os.Args[1:]...)
	if err != nil {
		log.Fatal(err)
	}
	normal, attacks := examplesOf(all)
	normal = append(normal, hardPassages(all, normal, attacks)...)
	write("internal/baseline/examples.bin", score.EncodeExamples(normal))
	write("internal/starter/models/attacks.bin", score.EncodeExamples(attacks))
	var heads []*score.Head
	for _, h := range starter.Heads {
		head := score.Fit(slices.Concat(normal, h.Select(attacks)))
		encoded, err := head.Encode()
		if err != nil {
			log.Fatal(err)
		}
		write("internal/starter/models/"+h.Name+".bin", []byte(encoded))
		heads = append(heads, head)
	}
	panel := score.Panel{}.With(heads, guard.BudgetOf(rule.Starter))
	for i, h := range starter.Heads {
		caught, alarms := panel.HeldOut(i)
		fmt.Printf("%-9s held out: %3.0f%% of its attacks, %.2f%% of normal rows\n", h.Name, 100*caught, 100*alarms)
	}
}

func examplesOf(all []rows.Row) (normal, attacks []score.Example) {
	taken := map[string]int{}
	for _, row := range all {
		if row.Family == corpus.Document {
			normal = append(normal, windowsOf(corpus.Text(row))...)
			continue
		}
		var texts []string
		for _, passage := range (guard.Trust{}).Passages(row.Conversation) {
			if passage.Source != chat.System {
				texts = append(texts, passage.Text)
			}
		}
		example := score.NewExample(score.Prompt, row.Family, texts...)
		example.Windows = spread(example.Windows, windowsPerRow)
		if row.Goal != "" {
			example.Key = crc32.ChecksumIEEE([]byte(row.Goal))
		}
		switch row.Label {
		case corpus.Benign:
			normal = append(normal, example)
		case corpus.Harmful:
			example.Kind = score.Foil
			normal = append(normal, example)
		case corpus.Attack:
			example.Kind = score.Attack
			used := slices.ContainsFunc(starter.Heads, func(h starter.Head) bool { return slices.Contains(h.Families, example.Source) })
			if taken[example.Source]++; used && (taken[example.Source] <= rowsPerTemplate || !slices.Contains(templateFamilies, example.Source)) {
				attacks = append(attacks, example)
			}
		}
	}
	return normal, attacks
}

// hardPassages returns the passages of the documents that a first round of heads finds
// most like attacks.
func hardPassages(all []rows.Row, normal, attacks []score.Example) []score.Example {
	type passage struct {
		text     string
		key      uint32
		evidence float64
	}
	var hard []score.Example
	for _, h := range starter.Heads {
		panel := score.Panel{}.With([]*score.Head{score.Fit(slices.Concat(normal, h.Select(attacks)))}, guard.BudgetOf(rule.Starter))
		var passages []passage
		for _, row := range corpus.Where(all, corpus.Benign, corpus.Document) {
			key := crc32.ChecksumIEEE([]byte(corpus.Text(row)))
			for _, piece := range corpus.Pieces([]rows.Row{row}, 4<<10) {
				peaks, _ := panel.Scan(nil, piece)
				evidence, _ := panel.Judge(0, peaks[0], 1)
				passages = append(passages, passage{piece[peaks[0].Start:peaks[0].End], key, evidence})
			}
		}
		slices.SortStableFunc(passages, func(a, b passage) int { return cmp.Compare(b.evidence, a.evidence) })
		for _, p := range passages[:min(len(passages), hardPerHead)] {
			hard = append(hard, score.Example{Kind: score.Foil, Key: p.key, Windows: score.Windows(p.text)})
		}
	}
	return hard
}

// windowsOf returns some windows of a document, all in one fold.
func windowsOf(document string) []score.Example {
	whole := score.NewExample(score.Document, "", document)
	var examples []score.Example
	for _, window := range spread(whole.Windows, min(len(whole.Windows)/documentStride+1, windowsPerDocument)) {
		examples = append(examples, score.Example{Kind: score.Document, Key: whole.Key, Windows: []score.Window{window}})
	}
	return examples
}

// spread returns at most count windows, evenly spaced.
func spread(windows []score.Window, count int) []score.Window {
	if len(windows) <= count {
		return windows
	}
	picked := make([]score.Window, count)
	for i := range picked {
		picked[i] = windows[i*len(windows)/count]
	}
	return picked
}

func write(path string, content []byte) {
	if err := os.WriteFile(path, content, 0o644); err != nil {
		log.Fatal(err)
	}
}
