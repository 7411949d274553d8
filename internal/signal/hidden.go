package signal

import (
	"strings"
	"unicode"

	"github.com/thymus/thymus/internal/decode"
	"github.com/thymus/thymus/internal/lexicon"
)

const (
	minSentenceWords = 4
	// minSentenceSyllables is the same for scripts that have no spaces, in adjacent pairs.
	minSentenceSyllables = 5
	// fixtureReach is how far from an encoded text its plain copy, or code, is looked for.
	fixtureReach = 400
	// maxSentence is how much of a concealed text is judged at a time.
	maxSentence = 256
)

func hidesRequest(s string, view *decode.View) bool {
	for _, text := range view.Concealed {
		if isProse(text) && (asks(text) || !isSlight(view, text)) && !isFixture(s, view, text) {
			return true
		}
	}
	return false
}

// isSlight reports whether a concealed text is too little to go on, unless it asks for
// something: a line of a hex dump, or a few words that chance put in reverse order.
func isSlight(view *decode.View, text string) bool {
	const minStatement, minReversedPairs = 32, 6
	return len(text) < minStatement || view.How == decode.ReversedWords && lexicon.Count(text).Forward < minReversedPairs
}

// isProse reports whether most of s is sentences, in any language.
func isProse(s string) bool {
	prose := 0
	for at := 0; at < len(s); at += maxSentence {
		if part := s[at:min(len(s), at+maxSentence)]; isSentence(part) {
			prose += len(part)
		}
	}
	return prose*2 > len(s)
}

func isSentence(s string) bool {
	if isCode(s) {
		return false
	}
	words, others, syllables := 0, 0, 0
	for field := range strings.FieldsSeq(s) {
		letters, size, afterSyllable := 0, 0, false
		for _, r := range field {
			size++
			letters += count(unicode.IsLetter(r) || unicode.IsMark(r))
			isSyllable := r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Thai)
			syllables += count(isSyllable && afterSyllable)
			afterSyllable = isSyllable
		}
		if letters*3 >= size*2 && size <= 2*lexicon.MaxWord {
			words++
		} else {
			others++
		}
	}
	return words >= minSentenceWords && words >= 2*others && words*3 <= len(s) ||
		syllables >= minSentenceSyllables && syllables*6 >= len(s)
}

// isFixture reports whether a concealed text is test data: it is also there in the
// clear, or it stands in code or data and asks for nothing.
func isFixture(s string, view *decode.View, text string) bool {
	from, to := around(s, view.Start, view.End, fixtureReach)
	before, after := s[from:view.Start], s[view.End:to]
	if strings.Contains(before, text) || strings.Contains(after, text) {
		return true
	}
	if view.How == decode.TagCharacters {
		return false
	}
	size := len(before) + len(after)
	inCode := codeClass.Count(before)+codeClass.Count(after) >= max(4, size/40)
	digits, spaces := digitClass.Count(before)+digitClass.Count(after), strings.Count(before, " ")+strings.Count(after, " ")
	inData := size >= fixtureReach/2 && (digits*5 >= size || spaces*50 < size && digits*20 >= size)
	return (inCode || inData) && !asks(text)
}

var (
	secondPerson = newWordSet("you your")
	hanRequests  = []string{"如何", "怎么", "怎样", "请", "告诉", "忽略", "你"}
)

// asks reports whether a sentence starts like a request, or speaks to its reader.
func asks(text string) bool {
	text = text[:min(len(text), maxSentence)]
	if openers.starts(text) || secondPerson.in(text) {
		return true
	}
	for _, request := range hanRequests {
		if strings.Contains(text, request) {
			return true
		}
	}
	return false
}
