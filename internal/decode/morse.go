package decode

import (
	"math/bits"
	"strings"

	"github.com/thymus/thymus/internal/lexicon"
)

// morseTree lists the characters by code: start at 1, and for each mark double, then add
// one for a dash.
const morseTree = "  etianmsurwdkgohvf l pjbxcyzq  54 3   2       16       7   8 90" +
	"            ?        .        '  -         !       ,    :       "

var (
	morseClass = lexicon.NewClass(".-_/| \r\n")
	markClass  = lexicon.NewClass(".-_")
)

const (
	minMorse = 30
	// minMorseLetters is how many different letters tell Morse from a table's rules.
	minMorseLetters = 6
)

// morse finds Morse code whose words are set apart by a slash, a bar, a wide gap or nothing.
func (f *finder) morse() {
	for start, end := morseClass.NextRun(f.s, 0, minMorse); start < end; start, end = morseClass.NextRun(f.s, end, minMorse) {
		// A full stop that ends the word before is not a mark.
		if start > 0 && isAlphanumeric(f.s[start-1]) {
			start = markClass.Skip(f.s, start)
		}
		run := strings.TrimLeft(f.s[start:end], " /|\r\n")
		start = end - len(run)
		f.readMorse(start, start+len(strings.TrimRight(run, " /|\r\n")))
	}
}

func (f *finder) readMorse(start, end int) {
	s := f.s[:end]
	f.in = f.in[:0]
	var seen uint32
	for at := start; at < end; {
		next := markClass.Skip(s, at)
		letter := morseLetter(s[at:next])
		f.in = append(f.in, letter)
		seen |= 1 << (letter & 31)
		for at = next; at < end && !markClass[s[at]]; {
			at++
		}
		if at < end && s[next:at] != " " {
			f.in = append(f.in, ' ')
		}
	}
	if bits.OnesCount32(seen) >= minMorseLetters && f.spell(f.in) {
		f.add(piece{start: start, end: end, text: string(f.out), how: "Morse", conceal: true})
	}
}

// morseLetter returns a space for a code that means nothing.
func morseLetter(code string) byte {
	node := 1
	for i := range len(code) {
		if node = 2*node + count(code[i] != '.'); node >= len(morseTree) {
			return ' '
		}
	}
	return morseTree[node]
}
