package decode

import (
	"strings"

	"github.com/thymus/thymus/internal/lexicon"
)

// radix is an encoding that packs a fixed number of bits into each character.
type radix struct {
	name string
	bits int
	// alignments is how many starting characters to try, in case a word is glued on.
	alignments int
	values     [256]byte
}

func newRadix(name string, bits, alignments int, alphabets ...string) *radix {
	r := &radix{name: name, bits: bits, alignments: alignments}
	for _, alphabet := range alphabets {
		for i := range len(alphabet) {
			r.values[alphabet[i]] = byte(i)
		}
	}
	return r
}

var (
	base64Radix = newRadix("base64", 6, 4, upper+lower+digits+"+/", upper+lower+digits+"-_")
	base32Radix = newRadix("base32", 5, 1, upper+"234567")
	hexRadix    = newRadix("hex", 4, 2, digits+"abcdef", digits+"ABCDEF")
	binaryRadix = newRadix("binary", 1, 8, "01")

	packedClass = lexicon.NewClass(upper + lower + digits + "+/-_")
	hexClass    = lexicon.NewClass(digits + "abcdefABCDEF")
	indentClass = lexicon.NewClass(" \t")
)

// minPacked is the shortest packed run, and the shortest line that can be wrapped.
const minPacked = 20

// appendDecoded differs from the standard decoders in that nothing stops it: it is for
// textPart to say which bytes make sense.
func (r *radix) appendDecoded(out, chars []byte) []byte {
	held, count := uint(0), 0
	for _, c := range chars {
		held = held<<r.bits | uint(r.values[c])
		if count += r.bits; count >= 8 {
			count -= 8
			out = append(out, byte(held>>count))
		}
	}
	return out
}

// radixOf tells the encoding from the mix of characters. Identifiers and paths, which
// have few capitals and digits, give nil.
func radixOf[T string | []byte](chars T) *radix {
	var small, capital, numeric, hex, bits int
	for i := range len(chars) {
		c := chars[i]
		small += count(c-'a' < 26)
		capital += count(c-'A' < 26)
		numeric += count(isDigit(c))
		hex += count(hexClass[c])
		bits += count(c-'0' < 2)
	}
	switch n := len(chars); {
	case bits >= max(8*minText, n-maxJunk):
		return binaryRadix
	case hex >= max(minPacked, n-maxJunk) && numeric*2 >= hex && hex*3 >= n*2:
		return hexRadix
	case small == 0 && numeric > 0 && capital+numeric == n:
		return base32Radix
	case small*10 >= n && capital > 1 && (capital+numeric)*4 >= n:
		return base64Radix
	}
	return nil
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// packed finds base64, base32, and hex or binary without separators.
func (f *finder) packed() {
	s := f.s
	for at := 0; at < len(s); {
		start, end := packedClass.NextRun(s, at, minPacked)
		if start == end {
			return
		}
		at = wrappedEnd(s, start, end)
		start = f.unpack(start, at, maxJunk)
		if at == end {
			continue
		}
		// Lines that do not read as one text may each be their own, but a line
		// of a certificate that holds a name among its binary data is not.
		for start, end = packedClass.NextRun(s[:at], start, minPacked); start < end; {
			f.unpack(start, end, 0)
			start, end = packedClass.NextRun(s[:at], end, minPacked)
		}
	}
}

// wrappedEnd returns the end of the lines that carry on the run s[start:end].
func wrappedEnd(s string, start, end int) int {
	for end-start >= minPacked {
		next := end + lineBreak(s[end:])
		if next == end {
			break
		}
		start = indentClass.Skip(s, next)
		if next = packedClass.Skip(s, start); next == start {
			break
		}
		end = next
	}
	return end
}

// lineBreak returns the length of the line break that s starts with, which may be
// escaped as in JSON.
func lineBreak(s string) int {
	for _, form := range [...]string{"\n", "\r\n", `\n`, `\r\n`} {
		if strings.HasPrefix(s, form) {
			return len(form)
		}
	}
	return 0
}

// skipPacked returns the place after n more packed characters, across line breaks.
func skipPacked(s string, at, n int) int {
	for ; n > 0; at++ {
		if s[at] == '\\' {
			at++
		} else if packedClass[s[at]] {
			n--
		}
	}
	return at
}

// unpack adds the text in s[start:end], and returns where that text ends: at start if
// there is none. Up to junk bytes at each end may be binary.
func (f *finder) unpack(start, end, junk int) int {
	s := f.s
	r := radixOf(s[start:end])
	if r == nil && !strings.ContainsAny(s[start:end], "\n\\") {
		return start
	}
	f.in = f.in[:0]
	for at := start; at < end; {
		at = skipPacked(s, at, 1)
		f.in = append(f.in, s[at-1])
	}
	if r = radixOf(f.in); r == nil {
		return start
	}
	var best piece
	for skip := range r.alignments {
		f.out = r.appendDecoded(f.out[:0], f.in[skip:])
		from, to, ok := textPart(f.out)
		if !ok || max(from, len(f.out)-to) > junk || to-from <= len(best.text) {
			continue
		}
		best = piece{text: asText(f.out[from:to]), how: r.name, conceal: !isLabelled(s[:start])}
		best.start = skipPacked(s, start, skip+from*8/r.bits)
		best.end = skipPacked(s, start, skip+(to*8+r.bits-1)/r.bits)
		if to-from == len(f.out) {
			break
		}
	}
	if best.text == "" {
		return start
	}
	for best.end < len(s) && s[best.end] == '=' {
		best.end++
	}
	f.add(best)
	return min(best.end, end)
}

// isLabelled reports whether before ends with the head of a data URI or of an encoded
// word in a mail header.
func isLabelled(before string) bool {
	return strings.HasSuffix(before, ";base64,") || strings.HasSuffix(before, "?B?") || strings.HasSuffix(before, "?b?")
}
