package lexicon

import "encoding/binary"

// Bloom is a Bloom filter that keeps an item's bits in one word, so that a look-up is one
// memory access. It is a string, so that it is read where it is embedded.
type Bloom string

// Spot is where a filter keeps an item: a hash that picks the word, and the bits in that.
type Spot struct {
	Hash uint32
	Bits uint64
}

func (s Spot) offset(size int) int { return int(uint64(s.Hash)*uint64(size>>3)>>32) * 8 }

// NewBloom returns the filter of some distinct items.
func NewBloom[T any](items []T, bitsPerItem int, spotOf func(T) Spot) Bloom {
	table := make([]byte, (len(items)*bitsPerItem/64+1)*8)
	for _, item := range items {
		spot := spotOf(item)
		word := table[spot.offset(len(table)):]
		binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|spot.Bits)
	}
	return Bloom(table)
}

// Word returns the word that a hash picks.
func (b Bloom) Word(hash uint32) uint64 {
	at := Spot{Hash: hash}.offset(len(b))
	return binary.LittleEndian.Uint64([]byte(b[at : at+8]))
}

// Has is true for every item that was added, and for few others.
func (b Bloom) Has(spot Spot) bool { return b.Word(spot.Hash)&spot.Bits == spot.Bits }
