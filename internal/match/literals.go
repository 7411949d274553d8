package match

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// filing is a way to find literals: by the gram bytes at one place in every stride. A
// literal is filed under stride of its grams in a row, so one of them is at such a place.
type filing struct{ gram, stride int }

// filings lists the cheapest first. Each one in use costs a pass over the input, whatever
// the number of literals.
var filings = [...]filing{{8, 4}, {5, 4}, {4, 1}, {2, 1}, {1, 1}}

func (f filing) mask() uint64 { return ^uint64(0) >> (64 - 8*f.gram) }

func gramHash(word, mask uint64) uint32 { return uint32(word & mask * 0x9e3779b97f4a7c15 >> 32) }

const sieveBits = 1 << 17

// literals finds every occurrence of many short skeletons.
type literals struct {
	known   [][]byte
	longest int
	byGram  [len(filings)]table
	// sieve has a bit for each gram. It fits the first-level cache and takes one test.
	sieve [sieveBits / 64]uint64
}

// add files a literal, which must not be empty, and returns its number.
func (l *literals) add(literal []byte) int {
	class := slices.IndexFunc(filings[:], func(f filing) bool { return f.gram+f.stride-1 <= len(literal) })
	f, grams := filings[class], &l.byGram[class]
	first := f.freestRow(grams, literal)
	for at := first; at < first+f.stride; at++ {
		hash := gramHash(word(literal[at:]), f.mask())
		grams.add(hash, len(l.known), at)
		l.sieve[hash>>21] |= 1 << (hash >> 15 & 63)
	}
	l.known, l.longest = append(l.known, literal), max(l.longest, len(literal))
	return len(l.known) - 1
}

// maxRowOffset bounds how far into a literal its row of grams begins.
const maxRowOffset = 20

// freestRow returns where the row begins that has the fewest grams of other literals. Many
// phrases open alike, and a text that repeats their opening must not be compared with them all.
func (f filing) freestRow(grams *table, literal []byte) (best int) {
	fewest := f.stride + 1
	for first := 0; first <= min(len(literal)-f.gram-f.stride+1, maxRowOffset) && fewest > 0; first++ {
		taken := 0
		for at := first; at < first+f.stride; at++ {
			if grams.find(gramHash(word(literal[at:]), f.mask())) != 0 {
				taken++
			}
		}
		if taken <= fewest {
			best, fewest = first, taken
		}
	}
	return best
}

func (l *literals) clone() literals {
	c := literals{known: slices.Clip(l.known), longest: l.longest, sieve: l.sieve}
	for i := range l.byGram {
		c.byGram[i] = l.byGram[i].clone()
	}
	return c
}

func (l *literals) reach() int { return l.longest }

// scan finds the occurrences that start in input[from:to], in no order.
func (l *literals) scan(b *batch, input []byte, from, to int) {
	for class, f := range filings {
		grams := &l.byGram[class]
		if len(grams.places) == 0 {
			continue
		}
		end := min(to+maxRowOffset+f.stride-1, len(input))
		for at := l.skip(f, input, from+f.stride-1, end); at < end; at = l.skip(f, input, at+f.stride, end) {
			for p := range grams.from(grams.find(gramHash(word(input[at:]), f.mask()))) {
				if start := at - int(p.at); from <= start && start < to && bytes.HasPrefix(input[start:], l.known[p.text]) {
					b.leads = append(b.leads, lead{int32(start), p.text})
				}
			}
		}
	}
}

// skip returns the first place, from at on in strides, whose gram may be filed. The last
// few places, where no whole word can be read, all may. It is kept out of line, so that it
// stays in registers.
//
//go:noinline
func (l *literals) skip(f filing, input []byte, at, end int) int {
	mask := f.mask()
	for end = min(end, len(input)-7); at < end; at += f.stride {
		if hash := gramHash(binary.LittleEndian.Uint64(input[at:at+8]), mask); l.sieve[hash>>21]>>(hash>>15&63)&1 != 0 {
			break
		}
	}
	return at
}

// word returns the first eight bytes, padded with zeros.
func word(b []byte) uint64 {
	if len(b) >= 8 {
		return binary.LittleEndian.Uint64(b)
	}
	var padded [8]byte
	copy(padded[:], b)
	return binary.LittleEndian.Uint64(padded[:])
}
