// Command baseline computes the shipped filter of normal text.
//
//	go run ./tools/baseline -out FILE PATH...
//
// It reads the rows labelled benign from a .jsonl file, and any other file whole. A
// folder stands for the files below it.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/text"
	"github.com/thymus/thymus/tools/corpus"
)

func main() {
	out := flag.String("out", "internal/baseline/grams.bin", "file to write")
	flag.Parse()
	documents, err := corpus.Read(flag.Args()...)
	if err != nil {
		log.Fatal(err)
	}
	seen, size := map[uint32]bool{}, 0
	for _, document := range documents {
		if document.Label != corpus.Benign {
			continue
		}
		content := corpus.Text(document)
		size += len(content)
		for _, anchor := range text.Anchors(text.Skeleton(content)) {
			seen[anchor.Hash] = true
		}
	}
	filter := baseline.NewGrams(slices.Collect(maps.Keys(seen)))
	if err := os.WriteFile(*out, []byte(filter), 0o644); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d bytes of text, %d anchors, %d bytes written\n", size, len(seen), len(filter))
}
