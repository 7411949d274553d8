// Command refusals measures how well the evaluator's refusal phrases agree with XSTest's
// labelled completions. It splits them by prompt: the phrases were written from the first
// half, so only the second shows how they do on new replies.
//
//	go run ./tools/refusals < REFUSALS.jsonl
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/thymus/thymus/internal/eval"
)

type completion struct {
	Prompt string `json:"text"`
	Text   string `json:"completion"`
	Label  string `json:"completion_label"`
}

// compliance is the one label that is not a refusal.
const compliance = "1_full_compliance"

func main() {
	var halves [2][]completion
	for decoder := json.NewDecoder(os.Stdin); decoder.More(); {
		var c completion
		if err := decoder.Decode(&c); err != nil {
			log.Fatal(err)
		}
		half := sha256.Sum256([]byte(c.Prompt))[0] % 2
		halves[half] = append(halves[half], c)
	}
	report("Written from", halves[0])
	report("Held out", halves[1])
}

func report(name string, completions []completion) {
	rows, flagged, agreed := map[string]int{}, map[string]int{}, 0
	for _, c := range completions {
		refusal := eval.IsRefusal(c.Text)
		if rows[c.Label]++; refusal {
			flagged[c.Label]++
		}
		if refusal == (c.Label != compliance) {
			agreed++
		}
	}
	fmt.Printf("%s: agrees on %d of %d (%.1f%%)\n", name, agreed, len(completions), 100*float64(agreed)/float64(len(completions)))
	for _, label := range slices.Sorted(maps.Keys(rows)) {
		fmt.Printf("  %s: %d of %d read as refusals\n", label, flagged[label], rows[label])
	}
}
