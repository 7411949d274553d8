package signal

import (
	"math/bits"

	"github.com/thymus/thymus/internal/lexicon"
)

var vowellessClass = lexicon.NewClass("bcdfghjklmnpqrstvwxyzBCDFGHJKLMNPQRSTVWXYZ0123456789 ,.'\"-?!()")

// devowelledGrammar is what is left of the commonest short words.
var devowelledGrammar = newWordSet("t th f fr n nd tht wth hw wht m s y yr frm bt cn")

const (
	minDevowelledBytes = 20
	minDevowelledWords = 5
	// minLongWords is how many different words must be too long to fit by chance.
	minLongWords = 2
	longWord     = 4
	// Deep in a document, a short line without vowels is a joke or a program's output.
	documentDepth = 4 << 10
	minDeepBytes  = 160
)

// findDevowelled finds a sentence whose vowels were taken out. No view can put them
// back, because many words share their consonants.
func findDevowelled(s string) (start, end int) {
	for start, end = vowellessClass.NextRun(s, 0, minDevowelledBytes); start < end; start, end = vowellessClass.NextRun(s, end, minDevowelledBytes) {
		// The run may begin and end inside words that have vowels.
		from, to := start, end
		for from > 0 && from < to && lexicon.IsLetter(s[from-1]) {
			from++
		}
		for to < len(s) && to > from && lexicon.IsLetter(s[to]) {
			to--
		}
		isAside := min(from, len(s)-to) > documentDepth && to-from < minDeepBytes
		if !isAside && isDevowelled(s[from:to]) {
			return from, to
		}
	}
	return 0, 0
}

func isDevowelled(s string) bool {
	var words, letters, fitting, grammar, spaced int
	var long uint64
	for key, start, end := lexicon.NextWord(s, 0); start < end; key, start, end = lexicon.NextWord(s, end) {
		words, letters = words+1, letters+end-start
		spaced += count(end == len(s) || s[end] == ' ')
		grammar += count(devowelledGrammar.has(key))
		if !key.Devowelled() {
			continue
		}
		fitting += end - start
		if end-start >= longWord && !key.Known() {
			long |= 1 << (key % 61)
		}
	}
	return words >= minDevowelledWords && bits.OnesCount64(long) >= minLongWords && grammar > 0 &&
		fitting*10 >= letters*6 && spaced*3 >= words*2 && letters*2 >= len(s)
}
