// Package lexicon is the shipped picture of ordinary words and their order.
//
// Its tables hold hashes, not text, and the large ones are read where they are embedded,
// so they cost nothing at start-up. tools/lexicon computes them. Words are English, with
// some Portuguese.
package lexicon

import _ "embed"

var (
	//go:embed words.bin
	words filter
	//go:embed consonants.bin
	consonants filter
	//go:embed pairs.bin
	pairs filter
	//go:embed phrases.bin
	phrasesFile []byte
	//go:embed hanphrases.bin
	hanPhrasesFile []byte
	//go:embed cues.bin
	cuesFile []byte

	phrases, hanPhrases, cues = decodeSlots(phrasesFile), decodeSlots(hanPhrasesFile), decodeSlots(cuesFile)
)

// Key stands for a word of ASCII letters, in any case, or for one Chinese character.
// The zero Key is the empty word.
type Key uint64

// MaxWord is the length of the longest word in the tables.
const MaxWord = 20

// Han returns the key of a Chinese character.
func Han(r rune) Key { return Key(r) | 1<<63 }

// IsHan reports whether r is in the main block of Chinese characters.
func IsHan(r rune) bool { return r >= 0x4E00 && r <= 0x9FFF }

// Known reports whether k is an ordinary word.
func (k Key) Known() bool { return words.has(uint64(k)) }

// Devowelled reports whether k is an ordinary word that has lost its vowels.
func (k Key) Devowelled() bool { return consonants.has(uint64(k)) }

// Leads reports whether k often comes just before next, and seldom just after it.
func (k Key) Leads(next Key) bool { return pairs.has(pairHash(k, next)) }

// OftenLeads is Leads for the commonest pairs of words only. Its table is small enough to stay in
// the processor's cache while every word of a text is looked up.
func (k Key) OftenLeads(next Key) bool { return phrases.get(pairHash(k, next)) == 1 }

// OftenLeadsHan is OftenLeads for Chinese characters.
func (k Key) OftenLeadsHan(next Key) bool { return hanPhrases.get(pairHash(k, next)) == 1 }

// Cue returns the cipher that turns k into a common word, or Clear. It is a hint: it
// misses some words, and gives one cipher where several fit.
func (k Key) Cue() Cipher {
	if value := cues.get(uint64(k)); value < Ciphers {
		return Cipher(value)
	}
	return Clear
}

func pairHash(first, second Key) uint64 { return uint64(first)*0xff51afd7ed558ccd + uint64(second) }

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
