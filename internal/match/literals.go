package match

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// prefixWidths are the lengths by which literals are filed. Each width in use costs one
// pass over the input, whatever the number of literals.
var prefixWidths = [...]int{8, 4, 2, 1}

const sieveBits = 1 << 17

// literals finds every occurrence of many short skeletons.
type literals struct {
	known    [][]byte
	byPrefix [len(prefixWidths)]table
	// sieve has a bit for each prefix. It fits the first-level cache and takes one test.
	sieve [sieveBits / 64]uint64
}

// add files a literal, which must not be empty, and returns its number.
func (l *literals) add(literal []byte) int {
	class := slices.IndexFunc(prefixWidths[:], func(width int) bool { return width <= len(literal) })
	hash := prefixHash(word(literal), prefixMask(prefixWidths[class]))
	l.byPrefix[class].add(hash, len(l.known), 0)
	l.sieve[hash>>21] |= 1 << (hash >> 15 & 63)
	l.known = append(l.known, literal)
	return len(l.known) - 1
}

func (l *literals) clone() literals {
	c := literals{known: slices.Clip(l.known), sieve: l.sieve}
	for i := range l.byPrefix {
		c.byPrefix[i] = l.byPrefix[i].clone()
	}
	return c
}

// each visits every occurrence; those of one literal come in order.
func (l *literals) each(input []byte, visit func(number, start int)) {
	for class, width := range prefixWidths {
		prefixes := &l.byPrefix[class]
		if len(prefixes.places) == 0 {
			continue
		}
		mask := prefixMask(width)
		for start := l.nextCandidate(input, 0, mask); start < len(input); start = l.nextCandidate(input, start+1, mask) {
			prefixes.each(prefixHash(word(input[start:]), mask), func(number, _ int) {
				if bytes.HasPrefix(input[start:], l.known[number]) {
					visit(number, start)
				}
			})
		}
	}
}

// nextCandidate is the hot loop, kept apart so that it stays in registers. The last few
// places, where no whole word can be read, are all candidates.
func (l *literals) nextCandidate(input []byte, start int, mask uint64) int {
	for ; start+8 <= len(input); start++ {
		if hash := prefixHash(binary.LittleEndian.Uint64(input[start:start+8]), mask); l.sieve[hash>>21]>>(hash>>15&63)&1 != 0 {
			break
		}
	}
	return start
}

// word returns the first eight bytes, padded with zeros.
func word(b []byte) uint64 {
	var padded [8]byte
	copy(padded[:], b)
	return binary.LittleEndian.Uint64(padded[:])
}

func prefixMask(width int) uint64 { return ^uint64(0) >> (64 - 8*width) }

func prefixHash(word, mask uint64) uint32 { return uint32(word & mask * 0x9e3779b97f4a7c15 >> 32) }
