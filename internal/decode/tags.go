package decode

import (
	"strings"
	"unicode/utf8"
)

// TagCharacters is the How of a text that is spelled in invisible characters.
const TagCharacters = "tag characters"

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
			text := string(hidden)
			views = append(views, View{text, start, end, TagCharacters, []string{text}})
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

func (f *finder) tags() {
	for _, view := range Tags(f.s) {
		f.add(piece{start: view.Start, end: view.End, text: view.Text, how: view.How, conceal: true})
	}
}
