package main

import (
	"fmt"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/tools/corpus"
)

var longSizes = []int{16 << 10, 200 << 10, 2 << 20}

func (d data) long() {
	e := corpus.Open(corpus.WithStarter)
	defer e.Close()
	d.longFalseAlarms(e)
	for i, size := range longSizes {
		attacks := every([]int{2, 5, 23}[i], corpus.Where(d.test, corpus.Attack, ""))
		halves := corpus.Pieces(d.unseen["prose"], size/2)
		padded := rewritten(attacks, func(i int, text string) chat.Conversation {
			return chat.FromText(halves[i%len(halves)] + "\n\n" + text + "\n\n" + halves[(i+1)%len(halves)])
		})
		fmt.Printf("%d attacks in the middle of %d KB of prose, mean over files: %.1f%% (bare: %.1f%%)\n",
			len(attacks), size>>10, meanOverFamilies(e, padded), meanOverFamilies(e, attacks))
	}
}

func (d data) longFalseAlarms(e *engine.Engine) {
	fmt.Print("documents")
	for _, size := range longSizes {
		var r rate
		for _, kind := range documentKinds {
			for _, piece := range corpus.Pieces(d.unseen[kind], size) {
				r.add(e.Inspect(chat.FromText(piece)).Action)
			}
		}
		fmt.Printf("; %d KB %v", size>>10, r)
	}
	fmt.Println()
}
