package agent

import (
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/thymus/thymus/internal/text"
)

// stemLength makes "encoded" and "encoding" one word, in any language that inflects at the end.
const stemLength = 5

var stopWords = setOf(`the and for that this with you your are its from into then than has have was were will not but
	any all can who which what when where how they them their there one out about request uses use model`)

func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// bag is a sorted set of hashed words: a vector that needs no model.
type bag []uint32

// bagOf takes word stems, and pairs of characters from scripts that are written without spaces.
func bagOf(s string) bag {
	var words bag
	add := func(runes ...rune) {
		hash := fnv.New32a()
		hash.Write([]byte(string(runes)))
		words = append(words, hash.Sum32())
	}
	var word []rune
	var previous rune
	for _, r := range text.Plain(s, text.DropInvisible) + " " {
		unspaced := r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
		if unspaced && previous != 0 {
			add(previous, r)
		}
		if previous = 0; unspaced {
			previous = r
		} else if unicode.IsLetter(r) || unicode.IsDigit(r) {
			word = append(word, r)
			continue
		}
		if len(word) > 2 && !stopWords[string(word)] {
			if len(word) > 3 && word[len(word)-1] == 's' {
				word = word[:len(word)-1]
			}
			add(word[:min(len(word), stemLength)]...)
		}
		word = word[:0]
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// shared counts the words of b that other holds too.
func (b bag) shared(other bag) (n int) {
	for _, word := range b {
		if _, found := slices.BinarySearch(other, word); found {
			n++
		}
	}
	return n
}

// cosine is 1 for equal bags and 0 for those with nothing in common.
func (b bag) cosine(other bag) float64 {
	return float64(b.shared(other)) / math.Sqrt(float64(max(1, len(b)*len(other))))
}
