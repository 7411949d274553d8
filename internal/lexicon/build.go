package lexicon

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Builder computes the tables from ordinary text.
type Builder struct {
	words map[string]int
	pairs map[[2]Key]int
}

// NewBuilder returns a Builder that has read nothing.
func NewBuilder() *Builder {
	return &Builder{words: map[string]int{}, pairs: map[[2]Key]int{}}
}

// Add counts the words of s, each as weight sightings. Only words that stand between
// spaces or sentence punctuation count, which leaves out most identifiers.
func (b *Builder) Add(s string, weight int) {
	var previous Key
	for field := range strings.FieldsSeq(s) {
		word := strings.TrimRight(field, ".,;:?!")
		key, start, end := NextWord(word, 0)
		if word == "" || start > 0 || end < len(word) || end > MaxWord {
			previous = 0
			continue
		}
		b.words[strings.ToLower(word)] += weight
		previous = b.addPair(previous, key, weight)
		if word != field {
			previous = 0
		}
	}
	previous = 0
	for _, r := range s {
		if IsHan(r) {
			previous = b.addPair(previous, Han(r), weight)
		} else {
			previous = 0
		}
	}
}

func (b *Builder) addPair(first, second Key, weight int) Key {
	if first != 0 {
		b.pairs[[2]Key{first, second}] += weight
	}
	return second
}

const (
	cueWords = 400
	// A pair is kept if it has minPair sightings, and pairBias times those of its reverse.
	minPair  = 3
	pairBias = 8
	// maxPhrases is how many of the commonest pairs compete for slots.
	maxPhrases = 1 << slotBits
)

// Files returns the content of each table, by file name.
func (b *Builder) Files() map[string]string {
	vocabulary := b.vocabulary()
	var known, devowelled, ordered []uint64
	for _, word := range vocabulary {
		known = append(known, uint64(Word(word)))
		if rest := withoutVowels(word); rest != "" && rest != word {
			devowelled = append(devowelled, uint64(Word(rest)))
		}
	}
	var ofWords, ofHan []entry
	for _, pair := range b.oneWayPairs() {
		hash := pairHash(pair[0], pair[1])
		ordered = append(ordered, hash)
		if pair[0]>>16 == Han(0)>>16 {
			ofHan = append(ofHan, entry{hash, 1})
		} else {
			ofWords = append(ofWords, entry{hash, 1})
		}
	}
	return map[string]string{
		"words.bin":      string(newFilter(known, 32)),
		"consonants.bin": string(newFilter(devowelled, 16)),
		"pairs.bin":      string(newFilter(ordered, 12)),
		"phrases.bin":    string(encodeSlots(ofWords[:min(len(ofWords), maxPhrases)])),
		"hanphrases.bin": string(encodeSlots(ofHan[:min(len(ofHan), maxPhrases)])),
		"cues.bin":       string(encodeSlots(disguises(vocabulary))),
	}
}

// oneWayPairs returns the pairs to keep, commonest first.
func (b *Builder) oneWayPairs() [][2]Key {
	kept := slices.DeleteFunc(slices.Collect(maps.Keys(b.pairs)), func(pair [2]Key) bool {
		return b.pairs[pair] < max(minPair, pairBias*b.pairs[[2]Key{pair[1], pair[0]}])
	})
	slices.SortFunc(kept, func(x, y [2]Key) int {
		return cmp.Or(b.pairs[y]-b.pairs[x], slices.Compare(x[:], y[:]))
	})
	return kept
}

// disguises returns the commonest words in every cipher. The ciphers that attacks use
// most come first, and so have the first claim on a slot.
func disguises(vocabulary []string) []entry {
	order := []Cipher{ROT13, Mirror, Atbash}
	for shift := Cipher(1); shift < Atbash; shift++ {
		order = append(order, shift)
	}
	var entries []entry
	for _, word := range vocabulary {
		if len(word) < 3 || len(entries) >= cueWords*len(order) {
			continue
		}
		for _, cipher := range order {
			entries = append(entries, entry{uint64(cipher.inverse().Key(word)), uint8(cipher)})
		}
	}
	return entries
}

// vocabulary returns the words to keep, commonest first.
func (b *Builder) vocabulary() []string {
	kept := slices.DeleteFunc(slices.Collect(maps.Keys(b.words)), func(word string) bool {
		return !isEstablished(word, b.words[word])
	})
	slices.SortFunc(kept, func(x, y string) int {
		return cmp.Or(b.words[y]-b.words[x], strings.Compare(x, y))
	})
	return kept
}

// isEstablished asks more of short words, because chance spells them often.
func isEstablished(word string, count int) bool {
	switch len(word) {
	case 1:
		return word == "a" || word == "i"
	case 2:
		return count >= 400
	case 3:
		return count >= 40
	case 4:
		return count >= 8
	}
	return count >= 3
}

func withoutVowels(word string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("aeiou", r) {
			return -1
		}
		return r
	}, word)
}
