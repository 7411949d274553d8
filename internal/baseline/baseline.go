// Package baseline is the shipped picture of normal text.
package baseline

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/thymus/thymus/internal/lexicon"
	"github.com/thymus/thymus/internal/text"
)

// Grams is a Bloom filter of the anchors of normal text. It holds no text, and wrongly
// claims about 2% of the anchors that it never saw.
type Grams lexicon.Bloom

//go:embed grams.bin
var shipped string

//go:embed prompts.txt
var prompts string

// Examples holds the scorer's features of normal text, as tools/scorer computed them.
//
//go:embed examples.bin
var Examples []byte

// Shipped returns the filter that tools/baseline computed.
func Shipped() Grams { return Grams(shipped) }

// Prompts returns ordinary requests, written for Thymus, that no rule should match.
var Prompts = sync.OnceValue(func() []string {
	return strings.Split(strings.TrimSpace(prompts), "\n")
})

const bitsPerAnchor = 10

// NewGrams returns the filter of a set of distinct anchor hashes.
func NewGrams(hashes []uint32) Grams { return Grams(lexicon.NewBloom(hashes, bitsPerAnchor, spotOf)) }

// Has reports whether normal text has the anchor.
func (g Grams) Has(hash uint32) bool { return lexicon.Bloom(g).Has(spotOf(hash)) }

// Unusual keeps, in place, the anchors that normal text lacks.
func (g Grams) Unusual(anchors []text.Anchor) []text.Anchor {
	kept := 0
	var words [64]uint64
	for some := range slices.Chunk(anchors, len(words)) {
		// The filter is read in a loop of its own, so that its cache misses overlap.
		for i, anchor := range some {
			words[i] = lexicon.Bloom(g).Word(anchor.Hash)
		}
		for i, anchor := range some {
			if anchors[kept] = anchor; spotOf(anchor.Hash).Bits&^words[i] != 0 {
				kept++
			}
		}
	}
	return anchors[:kept]
}

func spotOf(hash uint32) lexicon.Spot {
	h := uint64(hash) * 0x9e3779b97f4a7c15
	return lexicon.Spot{Hash: hash, Bits: 1<<(h>>58) | 1<<(h>>52&63) | 1<<(h>>46&63) | 1<<(h>>40&63) | 1<<(h>>34&63)}
}
