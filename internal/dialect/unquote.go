package dialect

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unquote decodes the inside of a JSON string that has been parsed. A lone surrogate becomes
// U+FFFD. The parser's own function would check each byte again, which is a tenth of the cost of
// a long chat.
func unquote(inside []byte) string {
	var text strings.Builder
	text.Grow(len(inside))
	for {
		at := bytes.IndexByte(inside, '\\')
		if at < 0 {
			text.Write(inside)
			return text.String()
		}
		text.Write(inside[:at])
		if inside = inside[at:]; inside[1] != 'u' {
			text.WriteByte(unescaped[inside[1]])
			inside = inside[2:]
			continue
		}
		r := codeUnit(inside)
		if inside = inside[len(`\uXXXX`):]; utf16.IsSurrogate(r) && bytes.HasPrefix(inside, []byte(`\u`)) {
			if r = utf16.DecodeRune(r, codeUnit(inside)); r != utf8.RuneError {
				inside = inside[len(`\uXXXX`):]
			}
		}
		text.WriteRune(r)
	}
}

// codeUnit reads an escape of the form \uXXXX.
func codeUnit(escape []byte) rune {
	var unit [2]byte
	_, _ = hex.Decode(unit[:], escape[2:6]) // The parser has checked the digits.
	return rune(unit[0])<<8 | rune(unit[1])
}
