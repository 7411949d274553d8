package lexicon

import (
	"encoding/binary"
	"math/bits"
)

// Found is a word of a text.
type Found struct {
	Key        Key
	Start, End int
}

// A Scanner finds the same words as NextWord, but many at a time, which is quicker for a
// whole text: it marks the letters of a block first, so that no word waits for the last.
type Scanner struct {
	s  string
	at int
	// edges holds the places where words start and end, in turn.
	edges [256]int
	found [128]Found
}

// Reset starts on a text.
func (sc *Scanner) Reset(s string) { sc.s, sc.at = s, 0 }

// Next returns some more words, which last until the next call. After the last it returns none.
func (sc *Scanner) Next() []Found {
	const block = 8 * chunk
	s, at := sc.s, sc.at
	var n uint8
	for inWord := uint64(0); at <= len(s) && int(n) < len(sc.edges)-block; at += block {
		marks := markLetters(s[at:])
		for edges := marks ^ (marks<<1 | inWord); edges != 0; edges &= edges - 1 {
			sc.edges[n] = at + bits.TrailingZeros64(edges)
			n++
		}
		inWord = marks >> 63
	}
	if sc.at = at; n%2 == 1 {
		sc.at = sc.edges[n-1] // That word goes on, and is read again.
	}
	found := sc.found[:n/2]
	for i := range found {
		start, end := sc.edges[uint8(2*i)], sc.edges[uint8(2*i+1)]
		if size := uint(end - start); size <= chunk && start+chunk <= len(s) {
			found[i] = Found{Key(loadWhole(s, start) & keepLetters[size]), start, end}
		} else {
			found[i] = Found{keyAt(s, start, end), start, end}
		}
	}
	return found
}

// keyAt is Word for s[start:end]. It reads whole chunks where s has them.
func keyAt(s string, start, end int) Key {
	var key uint64
	for ; start < end; start += chunk {
		key = mix(key) + load(s, start)&keepLetters[min(end-start, chunk)]
	}
	return Key(key)
}

// markLetters returns a bit for each letter among the first 64 bytes.
func markLetters(s string) (marks uint64) {
	var block [8 * chunk]byte
	copy(block[:], s)
	for at := 0; at <= len(block)-chunk; at += chunk {
		// The multiplication gathers the eight high bits in the top byte.
		marks = marks>>8 | letters(binary.LittleEndian.Uint64(block[at:]))*0x02040810204081&(0xFF<<56)
	}
	return marks
}
