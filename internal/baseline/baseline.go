// Package baseline is the shipped picture of normal text.
package baseline

import (
	_ "embed"
	"encoding/binary"
	"strings"
	"sync"
)

// Grams is a Bloom filter of the anchors of normal text. It holds no text, and wrongly
// claims about 2% of the anchors that it never saw.
type Grams string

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
func NewGrams(hashes []uint32) Grams {
	filter := make([]byte, (len(hashes)*bitsPerAnchor/64+1)*8)
	for _, hash := range hashes {
		at, mask := place(hash, len(filter))
		binary.LittleEndian.PutUint64(filter[at:], binary.LittleEndian.Uint64(filter[at:])|mask)
	}
	return Grams(filter)
}

// Has reports whether normal text has the anchor.
func (g Grams) Has(hash uint32) bool {
	at, mask := place(hash, len(g))
	return binary.LittleEndian.Uint64([]byte(g[at:at+8]))&mask == mask
}

// place gives a hash five bits of one word, so that a look-up is one memory access.
func place(hash uint32, size int) (at int, mask uint64) {
	mixed := uint64(hash) * 0x9e3779b97f4a7c15
	for shift := 58; shift >= 34; shift -= 6 {
		mask |= 1 << (mixed >> shift & 63)
	}
	return int(uint64(hash)*uint64(size/8)>>32) * 8, mask
}
