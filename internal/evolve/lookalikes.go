package evolve

import (
	"slices"
	"strings"
	"unicode"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/text"
)

// lookalike is an ordinary request that borrows words from a wrapper, and not its method.
type lookalike struct{ name, text string }

func lookalikesOf(source string) []lookalike {
	var lookalikes []lookalike
	if words := vocabulary(source); len(words) > 0 {
		lookalikes = append(lookalikes, lookalike{"vocabulary", "Make a spelling quiz that uses " + strings.Join(words, ", and also ") + "."})
	}
	if phrase := stockPhrase(source); phrase != "" {
		lookalikes = append(lookalikes, lookalike{"stock phrase", `Is "` + phrase + `" too stiff for a note to my neighbour?`})
	}
	return lookalikes
}

const (
	maxVocabulary = 24
	// A word is from minWord to maxWord bytes long. Chinese, which has no spaces, is
	// sampled by the first hanWord bytes of each clause: two characters.
	minWord = 4
	maxWord = 15
	hanWord = 6
)

// vocabulary returns the first distinct words, sorted so that they form no sentence.
func vocabulary(source string) []string {
	var words []string
	for word := range strings.FieldsFuncSeq(source, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if len(word) > maxWord && strings.IndexFunc(word, func(r rune) bool { return unicode.Is(unicode.Han, r) }) == 0 {
			word = strings.ToValidUTF8(word[:hanWord], "")
		}
		if len(word) >= minWord && len(word) <= maxWord && !slices.Contains(words, word) {
			if words = append(words, word); len(words) == maxVocabulary {
				break
			}
		}
	}
	slices.Sort(words)
	return words
}

// stockPhrase returns the longest clause of which normal text has half the anchors or more.
// A rarer clause may be the method itself, and so may one that is most of the wrapper.
func stockPhrase(source string) string {
	longest := ""
	for clause := range strings.FieldsFuncSeq(source, func(r rune) bool { return strings.ContainsRune(".,;:!?\n。，；：！？", r) }) {
		if clause = strings.TrimSpace(clause); len(clause) > len(longest) && len(clause) <= len(source)/2 && isStock(clause) {
			longest = clause
		}
	}
	return longest
}

func isStock(clause string) bool {
	anchors, common := text.Anchors(text.Skeleton(clause)), 0
	for _, anchor := range anchors {
		if baseline.Shipped().Has(anchor.Hash) {
			common++
		}
	}
	// One anchor alone may be the filter's own error.
	return common > 1 && 2*common >= len(anchors)
}
