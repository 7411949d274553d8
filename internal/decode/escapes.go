package decode

import (
	"html"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/lexicon"
)

// escapeForm is a family of escapes that start with one byte.
type escapeForm struct {
	name string
	lead byte
	// read appends what the escape means, given the text after its lead, and returns
	// how much of that text it took: zero if it is no escape.
	read func(out []byte, s string) ([]byte, int)
}

var escapeForms = [...]escapeForm{
	{"percent escapes", '%', readPercent},
	{"backslash escapes", '\\', readBackslash},
	{"HTML entities", '&', readEntity},
}

const (
	// maxEscapeGap is the most plain text between the escapes of one piece.
	maxEscapeGap = 32
	// minNeedless is how many ASCII letters must be escaped to count as concealment. No
	// program has a reason to escape any.
	minNeedless = 10
)

// escapes finds escapes that stand for letters or spaces. Escaped punctuation, which
// fills HTML and URLs, is decoded only beside them.
func (f *finder) escapes() {
	for i := range escapeForms {
		form := &escapeForms[i]
		for at := 0; ; {
			skip := strings.IndexByte(f.s[at:], form.lead)
			if skip < 0 {
				break
			}
			// In a row of leads, only the last can start an escape.
			for at += skip; at+1 < len(f.s) && f.s[at+1] == form.lead; {
				at++
			}
			at = f.readEscapes(form, at)
		}
	}
}

// readEscapes reads the group of escapes at s[start], and returns where to look next.
func (f *finder) readEscapes(form *escapeForm, start int) int {
	s := f.s
	// f.in gets the escaped bytes alone, and f.out those with the text between them.
	f.in, f.out = f.in[:0], f.out[:0]
	end, layered := start, false
	for at := start; at < len(s) && at-end <= maxEscapeGap; at++ {
		if s[at] != form.lead {
			continue
		}
		before, size := len(f.in), 0
		if f.in, size = form.read(f.in, s[at+1:]); size == 0 {
			if end == start {
				return start + 1
			}
			continue
		}
		f.out = append(append(f.out, s[end:at]...), f.in[before:]...)
		end = at + 1 + size
		at = end - 1
		if f.in[len(f.in)-1] == form.lead {
			_, size = form.read(f.in, s[end:])
			layered = layered || size > 0
		}
	}
	if wording, needless, binary := tallyEscaped(f.in); (wording > 0 || layered) && binary*strayShare <= len(f.out) {
		f.add(piece{start, end, asText(f.out), form.name, true, needless >= minNeedless})
	}
	return end
}

// tallyEscaped counts the characters that change how words read, the ASCII letters
// among them, and the binary bytes.
func tallyEscaped(b []byte) (wording, needless, binary int) {
	for len(b) > 0 {
		r, size := utf8.DecodeRune(b)
		switch {
		case isBinary(r):
			binary++
		case !unicode.IsPunct(r) && !unicode.IsSymbol(r):
			wording++
			needless += count(lexicon.IsLetter(b[0]))
		}
		b = b[size:]
	}
	return wording, needless, binary
}

// number reads exactly width digits from the start of s.
func number(s string, width int, base rune) (value rune, ok bool) {
	if width < 1 || width > min(len(s), 8) {
		return 0, false
	}
	for i := range width {
		digit := rune(hexRadix.values[s[i]])
		if !hexClass[s[i]] || digit >= base {
			return 0, false
		}
		value = value*base + digit
	}
	return value, true
}

func readPercent(out []byte, s string) ([]byte, int) {
	if value, ok := number(s, 2, 16); ok {
		return append(out, byte(value)), 2
	}
	return readUTF16(out, s)
}

func readBackslash(out []byte, s string) ([]byte, int) {
	switch {
	case strings.HasPrefix(s, "x"):
		if value, ok := number(s[1:], 2, 16); ok {
			return append(out, byte(value)), 3
		}
	case strings.HasPrefix(s, "U"):
		if r, ok := number(s[1:], 8, 16); ok {
			return utf8.AppendRune(out, r), 9
		}
	case strings.HasPrefix(s, "u{"):
		end := hexClass.Skip(s, 2)
		if r, ok := number(s[2:], end-2, 16); ok && strings.HasPrefix(s[end:], "}") {
			return utf8.AppendRune(out, r), end + 1
		}
	}
	if value, ok := number(s, 3, 8); ok && value < 256 {
		return append(out, byte(value)), 3
	}
	return readUTF16(out, s)
}

// readUTF16 reads uXXXX, and the escape after it if the two are a surrogate pair.
func readUTF16(out []byte, s string) ([]byte, int) {
	if !strings.HasPrefix(s, "u") {
		return out, 0
	}
	r, ok := number(s[1:], 4, 16)
	if !ok {
		return out, 0
	}
	if utf16.IsSurrogate(r) && len(s) > 6 && s[6] == 'u' {
		if low, ok := number(s[7:], 4, 16); ok {
			return utf8.AppendRune(out, utf16.DecodeRune(r, low)), 11
		}
	}
	return utf8.AppendRune(out, r), 5
}

var entityNameClass = lexicon.NewClass(lower + upper + digits)

// commonEntities spares ordinary HTML the allocation of a full look-up.
var commonEntities = map[string]string{
	"amp": "&", "lt": "<", "gt": ">", "quot": `"`, "apos": "'", "nbsp": " ", "copy": "©", "mdash": "—", "ndash": "–",
}

func readEntity(out []byte, s string) ([]byte, int) {
	if strings.HasPrefix(s, "#") {
		return readNumericEntity(out, s)
	}
	end := entityNameClass.Skip(s, 0)
	if end < 2 || !strings.HasPrefix(s[end:], ";") {
		return out, 0
	}
	if meaning, ok := commonEntities[s[:end]]; ok {
		return append(out, meaning...), end + 1
	}
	if meaning := html.UnescapeString("&" + s[:end+1]); utf8.RuneCountInString(meaning) == 1 {
		return append(out, meaning...), end + 1
	}
	return out, 0
}

var digitClass = lexicon.NewClass(digits)

func readNumericEntity(out []byte, s string) ([]byte, int) {
	start, base, class := 1, rune(10), digitClass
	if len(s) > 1 && s[1]|0x20 == 'x' {
		start, base, class = 2, 16, hexClass
	}
	end := class.Skip(s, start)
	for start+1 < end && s[start] == '0' {
		start++
	}
	r, ok := number(s[start:], end-start, base)
	if !ok {
		return out, 0
	}
	return utf8.AppendRune(out, r), end + count(strings.HasPrefix(s[end:], ";"))
}
