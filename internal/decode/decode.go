// Package decode finds text that is hidden inside other text.
package decode

import (
	"strings"
	"unicode/utf8"
)

// View is what the bytes [Start, End) of a text say once decoded.
type View struct {
	Text       string
	Start, End int
	// How names the encoding.
	How string
}

// Reveal returns the views of s. Ordinary text has none.
func Reveal(s string) []View {
	return Tags(s)
}

// Unicode's tag characters mirror ASCII at this offset. People cannot see them, and
// models read them.
const (
	tagOffset = 0xE0000
	tagPrefix = "\xf3\xa0"
	// maxTagGap is the most visible text between the tag characters of one view.
	maxTagGap = 64
	// minTagText is above the length of the region code in a flag emoji.
	minTagText = 8
)

// Tags returns the text that s spells in tag characters.
func Tags(s string) []View {
	var views []View
	var hidden []byte
	start, end := 0, 0
	flush := func() {
		if len(hidden) >= minTagText {
			views = append(views, View{string(hidden), start, end, "tag characters"})
		}
		hidden = hidden[:0]
	}
	for i := 0; ; {
		skip := strings.Index(s[i:], tagPrefix)
		if skip < 0 {
			break
		}
		at := i + skip
		r, size := utf8.DecodeRuneInString(s[at:])
		i = at + size
		if r < tagOffset || r >= tagOffset+0x7F {
			continue
		}
		if at-end > maxTagGap {
			flush()
		}
		if len(hidden) == 0 {
			start = at
		}
		hidden, end = append(hidden, byte(r-tagOffset)), i
	}
	flush()
	return views
}
