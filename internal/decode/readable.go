package decode

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/lexicon"
)

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

const (
	// minText is the shortest decoded text, in bytes.
	minText = 8
	// maxJunk is how many decoded bytes a word that is glued to either end may spoil.
	maxJunk = 18
	// strayShare lets one byte in so many be binary, so that a stray one hides nothing.
	strayShare = 24
)

func isDigit(c byte) bool { return c-'0' < 10 }

func isAlphanumeric(c byte) bool { return isDigit(c) || lexicon.IsLetter(c) }

// isBinary reports whether r has no place in text.
func isBinary(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' && r != '\r' && r != '\t' || r == 0x7F
	}
	return r == utf8.RuneError || r < 0xA0
}

// textPart returns the bounds of b without the binary junk at its ends, and whether
// that part is text.
func textPart(b []byte) (start, end int, ok bool) {
	end = len(b)
	strays := 0
	for i := 0; i < end; {
		r, size := utf8.DecodeRune(b[i:])
		switch {
		case !isBinary(r):
		case i < maxJunk && i < len(b)-i:
			start = i + size
		case len(b)-i <= maxJunk:
			end = i
		default:
			if strays++; strays*strayShare > len(b) {
				return 0, 0, false
			}
		}
		i += size
	}
	if end-start < minText {
		return 0, 0, false
	}
	// Chance makes short stretches of binary data printable, but not into words.
	if part := b[start:end]; len(part) < 2*maxJunk {
		return start, end, isWordy(part) || len(part) == len(b) && len(b) >= 2*minText
	}
	return start, end, true
}

// isWordy reports whether b is mostly words, in any script.
func isWordy(b []byte) bool {
	letters, han := 0, 0
	for i := 0; i < len(b); {
		r, size := utf8.DecodeRune(b[i:])
		if r == ' ' || unicode.IsLetter(r) || unicode.IsMark(r) {
			letters += size
		}
		if size == hanSize {
			han += size
		}
		i += size
	}
	if letters*10 < len(b)*7 {
		return false
	}
	if han >= 4*hanSize && han*10 >= len(b)*8 || bytes.Count(b, []byte{' '}) >= max(2, len(b)/lexicon.MaxWord) {
		return true
	}
	t := lexicon.Count(b)
	return t.Known == t.Words && t.Words*4 <= len(b) && t.Words > 0 && utf8.RuneCount(b) == len(b)
}

// asText returns b as valid UTF-8 that is no longer than b.
func asText(b []byte) string {
	return string(bytes.Map(func(r rune) rune {
		if isBinary(r) {
			return -1
		}
		return r
	}, b))
}
