package decode

import (
	"strings"

	"github.com/thymus/thymus/internal/lexicon"
)

const listSeparators = " ,;:-\t\r\n"

var (
	listClass      = lexicon.NewClass(digits + "abcdefABCDEFxX" + listSeparators)
	numberClass    = lexicon.NewClass(digits + "abcdefABCDEFxX")
	separatorClass = lexicon.NewClass(listSeparators)
)

// notation is a way to write a byte as a number.
type notation struct {
	name, prefix       string
	base               int
	minWidth, maxWidth int
}

var notations = [...]notation{
	{"hex", "0x", 16, 2, 2},
	{"decimal bytes", "", 10, 2, 3},
	{"binary", "0b", 2, 6, 8},
}

func (n *notation) parse(number string) (byte, bool) {
	number = strings.TrimPrefix(number, n.prefix)
	if len(number) < n.minWidth || len(number) > n.maxWidth {
		return 0, false
	}
	value := 0
	for i := range len(number) {
		digit := int(hexRadix.values[number[i]])
		if !hexClass[number[i]] || digit >= n.base {
			return 0, false
		}
		value = value*n.base + digit
	}
	return byte(value), value < 256
}

// byteLists finds text that is written as a list of numbers.
func (f *finder) byteLists() {
	const minList = 30
	for start, end := listClass.NextRun(f.s, 0, minList); start < end; start, end = listClass.NextRun(f.s, end, minList) {
		if separatorClass.Skip(f.s, start) > end-minList {
			continue
		}
		run := f.s[start:end]
		widths, hasDigits := countWidths(run), digitClass.Count(run) >= minText
		for i := range notations {
			if n := &notations[i]; widths[n.minWidth] >= minText && (hasDigits || n.base > 10) {
				f.readList(n, start, end)
			}
		}
	}
}

// countWidths returns, for each width from 1 to 8, how many numbers are at least that wide.
func countWidths(s string) (counts [9]int) {
	width := 0
	for i := range len(s) {
		if !numberClass[s[i]] {
			width = 0
		} else if width < len(counts)-1 {
			width++
			counts[width]++
		}
	}
	return counts
}

// readList adds each stretch of s[at:limit] that is a list in the notation.
func (f *finder) readList(n *notation, at, limit int) {
	s := f.s
	f.out = f.out[:0]
	start, end := at, at
	for at = separatorClass.Skip(s, at); at < limit; {
		next := numberClass.Skip(s, at)
		inWord := at > 0 && isAlphanumeric(s[at-1]) || next < len(s) && isAlphanumeric(s[next])
		if value, ok := n.parse(s[at:next]); ok && !inWord {
			if len(f.out) == 0 {
				start = at
			}
			f.out, end = append(f.out, value), next
		} else {
			f.addList(n, start, end)
		}
		at = separatorClass.Skip(s, next)
	}
	f.addList(n, start, end)
}

// addList asks for words or another encoding, because measurements are often in the
// range of printable bytes.
func (f *finder) addList(n *notation, start, end int) {
	list := f.out
	f.out = f.out[:0]
	if len(list) < minText {
		return
	}
	from, to, ok := textPart(list)
	if text := list[from:to]; ok && (isWordy(text) || isPacked(text)) {
		f.add(piece{start: start, end: end, text: asText(text), how: n.name, conceal: true})
	}
}

func isPacked(b []byte) bool {
	for _, c := range b {
		if !packedClass[c] && c != '=' {
			return false
		}
	}
	return len(b) >= minPacked && radixOf(b) == base64Radix
}
