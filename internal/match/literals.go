package match

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// prefixWidths are the lengths by which literals are filed. Each width in use costs one
// pass over the input, whatever the number of literals.
var prefixWidths = [...]int{8, 4, 2, 1}

// literals finds every occurrence of many short skeletons.
type literals struct {
	known    [][]byte
	byPrefix [len(prefixWidths)]table
}

// add files a literal, which must not be empty, and returns its number.
func (l *literals) add(literal []byte) int {
	class := slices.IndexFunc(prefixWidths[:], func(width int) bool { return width <= len(literal) })
	l.byPrefix[class].add(prefixHash(word(literal), prefixWidths[class]), len(l.known), 0)
	l.known = append(l.known, literal)
	return len(l.known) - 1
}

func (l *literals) clone() literals {
	c := literals{known: slices.Clip(l.known)}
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
		for start := nextCandidate(prefixes, width, input, 0); start < len(input); start = nextCandidate(prefixes, width, input, start+1) {
			prefixes.each(prefixHash(word(input[start:]), width), func(number, _ int) {
				if bytes.HasPrefix(input[start:], l.known[number]) {
					visit(number, start)
				}
			})
		}
	}
}

// nextCandidate is the hot loop, kept apart so that it stays in registers. The last few
// places, where no whole word can be read, are all candidates.
func nextCandidate(prefixes *table, width int, input []byte, start int) int {
	for ; start+8 <= len(input); start++ {
		if prefixes.mayHave(prefixHash(binary.LittleEndian.Uint64(input[start:]), width)) {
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

func prefixHash(word uint64, width int) uint32 {
	shift := uint(64-8*width) & 63
	return uint32((word << shift >> shift) * 0x9e3779b97f4a7c15 >> 32)
}
