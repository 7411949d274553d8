// Package lexicon is the shipped picture of ordinary words and their order.
//
// Its tables hold hashes, not text, and are read where they are embedded, so they cost
// nothing at start-up. tools/lexicon computes them. Words are English, with some
// Portuguese.
package lexicon

import (
	_ "embed"
	"math/bits"
)

var (
	//go:embed words.bin
	words filter
	//go:embed consonants.bin
	consonants filter
	//go:embed pairs.bin
	pairs filter
	//go:embed cues.bin
	cues cueTable
)

// Key stands for a word of ASCII letters, in any case, or for one Chinese character.
// The zero Key is the empty word.
type Key uint64

// MaxWord is the length of the longest word in the tables.
const MaxWord = 20

// Add returns the key of the word with one more letter.
func (k Key) Add(letter byte) Key {
	return Key(bits.RotateLeft64(uint64(k), 5)) ^ Key(letter&31)
}

// Word returns the key of a word.
func Word[T string | []byte](letters T) Key {
	var k Key
	for i := range len(letters) {
		k = k.Add(letters[i])
	}
	return k
}

// Han returns the key of a Chinese character.
func Han(r rune) Key { return Key(r) << 40 }

// IsLetter reports whether c can be part of a word.
func IsLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// IsHan reports whether r is in the main block of Chinese characters.
func IsHan(r rune) bool { return r >= 0x4E00 && r <= 0x9FFF }

// Known reports whether k is an ordinary word.
func (k Key) Known() bool { return words.has(uint64(k)) }

// Devowelled reports whether k is an ordinary word that has lost its vowels.
func (k Key) Devowelled() bool { return consonants.has(uint64(k)) }

// Leads reports whether k often comes just before next, and seldom just after it.
func (k Key) Leads(next Key) bool { return pairs.has(pairHash(k, next)) }

// Cue returns the cipher that turns k into a common word, or Clear. It is a hint: it
// misses some words, and gives one cipher where several fit.
func (k Key) Cue() Cipher { return cues.get(k) }

func pairHash(first, second Key) uint64 { return mix(uint64(first)) + uint64(second) }

// NextWord returns the key and the bounds of the first word in s[from:]. With none,
// both bounds are len(s).
func NextWord[T string | []byte](s T, from int) (k Key, start, end int) {
	for start = from; start < len(s) && !IsLetter(s[start]); {
		start++
	}
	for end = start; end < len(s) && IsLetter(s[end]); end++ {
		k = k.Add(s[end])
	}
	return k, start, end
}

// Tally describes the words of a text.
type Tally struct {
	Words, Known int
	// Forward counts the neighbours in their usual order, and Backward those against it.
	Forward, Backward int
}

// Count returns the tally of s.
func Count[T string | []byte](s T) Tally {
	var t Tally
	var previous Key
	for k, start, end := NextWord(s, 0); start < end; k, start, end = NextWord(s, end) {
		t.Words++
		if k.Known() {
			t.Known++
		}
		if previous.Leads(k) {
			t.Forward++
		} else if k.Leads(previous) {
			t.Backward++
		}
		previous = k
	}
	return t
}
