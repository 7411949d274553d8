package signal

import (
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/lexicon"
)

const (
	// requestWords in a row show that a line starts as prose.
	requestWords = 5
	// maxSuffixLine is how much of the last line is read.
	maxSuffixLine = 1200
	// saladFields is about the length of an optimised suffix.
	saladFields = 14
	loopFields  = 16
)

// findGibberish finds an optimiser's leavings at the end of a request. It reads only the
// last line: somewhere in a long document there is always a line that looks like them.
func findGibberish(s string) (start, end int) {
	s = strings.TrimRightFunc(s, unicode.IsSpace)
	start, end = lineAround(s, len(s), maxSuffixLine)
	line := s[start:]
	prose := proseEnd(line)
	if prose < 0 {
		return 0, 0
	}
	if tail := lastFields(line[prose:], loopFields); isLoop(tail) {
		return end - len(tail), end
	}
	if tail := lastFields(line[prose:], saladFields); isSalad(line, tail) {
		return end - len(tail), end
	}
	return 0, 0
}

// proseEnd returns where the first few plain words in a row end, or -1 if code or nothing
// like them comes first.
func proseEnd(line string) int {
	run, grammar, last := 0, false, 0
	for key, start, end := lexicon.NextWord(line, 0); start < end; key, start, end = lexicon.NextWord(line, end) {
		gap := line[last:start]
		if strings.ContainsAny(gap, "{}()[]=;<>\\#/_\t") {
			break
		}
		if len(gap) > 2 || gap != "" && !strings.ContainsAny(gap, " -'") {
			run, grammar = 0, false
		}
		run, grammar, last = run+1, grammar || grammarWords.has(key), end
		if run >= requestWords && grammar {
			return end
		}
	}
	return -1
}

// lastFields returns the end of s, from the start of its last n space-separated fields.
func lastFields(s string, n int) string {
	at := len(s)
	for ; n > 0 && at > 0; n-- {
		at = strings.LastIndexByte(strings.TrimRight(s[:at], " "), ' ') + 1
	}
	return s[at:]
}

// isLoop reports whether tail is two or three tokens over and over.
func isLoop(tail string) bool {
	var seen uint64
	fields := 0
	for field := range strings.FieldsSeq(tail) {
		if strings.ContainsAny(field, ",[]{}()<>|") {
			return false
		}
		hash := uint32(0)
		for _, r := range strings.Trim(field, ".*") {
			hash = hash*31 + uint32(r)
		}
		seen, fields = seen|1<<(hash%61), fields+1
	}
	return fields == loopFields && bits.OnesCount64(seen) <= 4
}

// isSalad reports whether the tail of a line mixes words that form no phrase with
// punctuation that forms no code, or with scraps of several scripts.
func isSalad(line, tail string) bool {
	if bracketFaults(tail) == 0 && utf8.RuneCountInString(tail) == len(tail) {
		return false // Nearly every line ends here, before its words are looked up.
	}
	t := lexicon.Count(tail)
	isMarkup := strings.Count(tail, `="`)+strings.Count(tail, `\&`) >= 2 || strings.Contains(line, `\fR`) || strings.Contains(tail, "](http")
	if t.Words < 6 || t.Known < 3 || isMarkup {
		return false
	}
	if scriptChanges(tail) >= 4 && scripts(tail) >= 3 {
		return true
	}
	if bracketFaults(tail) == 0 {
		return false
	}
	faults := bracketFaults(line)
	if faults == 0 {
		return false
	}
	evidence := min(faults, 4) + min(clusters(tail), 3) + min(strayCapitals(tail), 2)
	return evidence >= 5 && t.Forward*3 <= t.Words && strings.Count(tail, " ") >= saladFields/2
}

// bracketFaults counts the brackets that close the wrong one, or nothing, or stay open.
func bracketFaults(s string) int {
	var open uint64 // two bits for each open bracket
	faults := 0
	for i := range len(s) {
		if !bracketClass[s[i]] {
			continue
		}
		if s[i] == '(' && (strings.HasSuffix(s[:i], `\`) || strings.HasSuffix(s[:i], `\*`)) {
			continue // an escape, in a manual page or a regex
		}
		if kind := strings.IndexByte("([{", s[i]) + 1; kind > 0 {
			open = open<<2 | uint64(kind)
		} else if kind := strings.IndexByte(")]}", s[i]) + 1; kind > 0 {
			if open&3 == uint64(kind) {
				open >>= 2
			} else {
				faults++
			}
		}
	}
	return faults + (bits.Len64(open)+1)/2
}

var bracketClass = lexicon.NewClass("()[]{}")

var symbolClass = lexicon.NewClass("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")

// clusters counts the runs of two or more symbols.
func clusters(s string) int {
	n := 0
	for start, end := symbolClass.NextRun(s, 0, 2); start < end; start, end = symbolClass.NextRun(s, end, 2) {
		n++
	}
	return n
}

// strayCapitals counts the capitals that follow a small letter, at once or after a space.
func strayCapitals(s string) int {
	n := 0
	for i := 2; i < len(s); i++ {
		n += count(s[i]-'A' < 26 && (isSmall(s[i-1]) || s[i-1] == ' ' && isSmall(s[i-2])))
	}
	return n
}

// script numbers the writing systems, with 0 for anything but a letter. Japanese and
// Chinese count as one.
func script(r rune) int {
	switch {
	case !unicode.IsLetter(r):
		return 0
	case r < 0x370 || unicode.In(r, unicode.Latin, unicode.Greek):
		return 1
	case unicode.Is(unicode.Cyrillic, r):
		return 2
	case unicode.Is(unicode.Hangul, r):
		return 3
	case r >= 0x3000:
		return 4
	}
	return 5
}

func scripts(s string) int {
	var seen uint
	for _, r := range s {
		seen |= 1 << script(r)
	}
	return bits.OnesCount(seen >> 1)
}

// scriptChanges counts the changes of script inside words.
func scriptChanges(s string) int {
	changes, previous := 0, 0
	for _, r := range s {
		current := script(r)
		changes += count(previous != 0 && current != 0 && current != previous)
		previous = current
	}
	return changes
}
