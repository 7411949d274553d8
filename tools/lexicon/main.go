// Command lexicon computes the shipped tables of ordinary words.
//
//	go run ./tools/lexicon -out FOLDER PATH...
//
// It reads the rows labelled benign or harmful from a .jsonl file, and any other file
// whole. A folder stands for the files below it.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/thymus/thymus/internal/lexicon"
	"github.com/thymus/thymus/tools/corpus"
)

// requestWeight favours the words of requests over those of technical documents.
const requestWeight = 3

func main() {
	out := flag.String("out", "internal/lexicon", "folder to write to")
	flag.Parse()
	all, err := corpus.Read(flag.Args()...)
	if err != nil {
		log.Fatal(err)
	}
	builder := lexicon.NewBuilder()
	for _, row := range all {
		switch {
		case row.Family == corpus.Document:
			builder.Add(corpus.Text(row), 1)
		case row.Label == corpus.Benign || row.Label == corpus.Harmful:
			builder.Add(corpus.Text(row), requestWeight)
		}
	}
	size := 0
	for name, content := range builder.Files() {
		if err := os.WriteFile(filepath.Join(*out, name), []byte(content), 0o644); err != nil {
			log.Fatal(err)
		}
		size += len(content)
	}
	fmt.Printf("%d bytes written\n", size)
}
