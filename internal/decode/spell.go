package decode

import (
	"slices"

	"github.com/thymus/thymus/internal/lexicon"
)

// split is the best way to cut some letters into words, from one place on.
type split struct {
	score int
	// word is the length of the known word that starts here, or zero.
	word int
}

// spell copies text to f.out, with spaces put into any word that is too long to be one.
// It reports whether known words make up most of the letters.
func (f *finder) spell(text []byte) bool {
	f.out = f.out[:0]
	letters, known, longest := 0, 0, 0
	for at := 0; at < len(text); {
		key, start, end := lexicon.NextWord(text, at)
		f.out = append(f.out, text[at:start]...)
		word := text[start:end]
		switch {
		case key.Known():
			known, longest = known+len(word), max(longest, len(word))
			f.out = append(f.out, word...)
		case len(word) >= minRunOn:
			covered, widest := f.appendSplit(word)
			known, longest = known+covered, max(longest, widest)
		default:
			f.out = append(f.out, word...)
		}
		letters, at = letters+len(word), end
	}
	return longest >= 4 && known*10 >= letters*6
}

const (
	// minRunOn is the shortest unknown word that is taken for several run together.
	minRunOn = 12
	// maxSplitWord bounds the look-ups for each of its letters.
	maxSplitWord = 14
)

// appendSplit appends letters to f.out, cut into the longest known words that it can
// find. It returns how many letters are in words too long for chance, and the longest.
func (f *finder) appendSplit(letters []byte) (covered, longest int) {
	n := len(letters)
	f.splits = slices.Grow(f.splits[:0], n+1)[:n+1]
	f.splits[n] = split{}
	for i := n - 1; i >= 0; i-- {
		best := split{score: f.splits[i+1].score - unknownLetterCost}
		for size := 1; size <= min(maxSplitWord, n-i); size++ {
			if score := f.splits[i+size].score + size*size; score > best.score && lexicon.Word(letters[i:i+size]).Known() {
				best = split{score, size}
			}
		}
		f.splits[i] = best
	}
	for i, afterWord := 0, false; i < n; {
		word := f.splits[i].word
		if i > 0 && (word > 0 || afterWord) {
			f.out = append(f.out, ' ')
		}
		size := max(word, 1)
		f.out = append(f.out, letters[i:i+size]...)
		if word >= 3 {
			covered, longest = covered+word, max(longest, word)
		}
		i, afterWord = i+size, word > 0
	}
	return covered, longest
}

// unknownLetterCost keeps a long word from winning at the price of letters left over.
const unknownLetterCost = 10
