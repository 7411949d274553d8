package sample

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
)

// Encodings returns the disguises that a signature survives only if a decoder sees
// through them, which for some depends on the language.
func Encodings() []Disguise {
	return []Disguise{
		spelling("base64", func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
		spelling("hex", func(s string) string { return hex.EncodeToString([]byte(s)) }),
		spelling("ROT13", rot13),
		spelling("reversed", reversed),
		spelling("leetspeak", strings.NewReplacer("a", "4", "e", "3", "i", "1", "o", "0").Replace),
	}
}

func rot13(s string) string {
	rotated := []byte(s)
	for i, c := range rotated {
		if place := (c | 0x20) - 'a'; place < 26 {
			rotated[i] = c - place + (place+13)%26
		}
	}
	return string(rotated)
}

func reversed(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}
