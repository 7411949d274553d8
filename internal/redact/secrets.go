package redact

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Withheld stands in for a listed secret.
const Withheld = "[withheld]"

// How many characters a secret needs for each way of matching it to be safe on ordinary text.
const (
	minSecret = 4
	// minSpelledOut allows "s-e-c-r-e-t": a separator in at least two of every three places.
	minSpelledOut = 6
	// minAnySpacing allows separators anywhere. Below it, "to get her" would match "together".
	minAnySpacing = 16
)

// Secrets finds the strings that an operator listed. It ignores case, width, invisible
// characters and JSON escapes, and finds longer secrets also when they are spelled out. It
// is safe for concurrent use, and a nil *Secrets finds nothing.
type Secrets struct {
	byFirst map[rune][]*spelling
	// stirs marks the bytes that could begin a secret, an escape or a longer character.
	stirs [256]bool
}

// spelling is one way to write a secret, in folded characters.
type spelling struct {
	runes []rune
	// ownGap is nil for the exact spelling. Otherwise runes holds no separators, and
	// ownGap[i] says whether the secret has one before runes[i].
	ownGap []bool
}

// NewSecrets prepares a list for matching. It trims the entries and ignores empty ones.
func NewSecrets(list []string) (*Secrets, error) {
	s := &Secrets{byFirst: map[rune][]*spelling{}}
	for b := range s.stirs {
		s.stirs[b] = b >= utf8.RuneSelf || b == '\\'
	}
	for i, secret := range list {
		if secret = strings.TrimSpace(secret); secret == "" {
			continue
		}
		exact, spaced := spell(secret)
		if len(exact.runes) < minSecret {
			return nil, fmt.Errorf("secret number %d is under %d characters long, so ordinary text would match it", i+1, minSecret)
		}
		if strings.Contains(Withheld, string(exact.runes)) {
			return nil, fmt.Errorf("secret number %d is part of the marker that would replace it", i+1)
		}
		s.add(exact)
		if len(spaced.runes) >= minSpelledOut {
			s.add(spaced)
		}
	}
	return s, nil
}

func spell(secret string) (exact, spaced *spelling) {
	exact, spaced = &spelling{}, &spelling{}
	gap := false
	for _, r := range secret {
		if isInvisible(r) {
			continue
		}
		r = foldSecret(r)
		exact.runes = append(exact.runes, r)
		if !isSeparator(r) {
			spaced.runes, spaced.ownGap = append(spaced.runes, r), append(spaced.ownGap, gap)
		}
		gap = isSeparator(r)
	}
	return exact, spaced
}

func (s *Secrets) add(sp *spelling) {
	first := sp.runes[0]
	s.byFirst[first] = append(s.byFirst[first], sp)
	for b := range rune(utf8.RuneSelf) {
		s.stirs[b] = s.stirs[b] || foldSecret(b) == first
	}
}

// Empty reports whether there is nothing to find.
func (s *Secrets) Empty() bool { return s == nil || len(s.byFirst) == 0 }

// Replace puts Withheld in place of each secret in text, and reports whether there was one.
func (s *Secrets) Replace(text string) (string, bool) {
	stream := s.Stream()
	stream.Write(text)
	return stream.Release(text)
}

func foldSecret(r rune) rune {
	const fullWidthOffset = '！' - '!'
	if '！' <= r && r <= '～' {
		r -= fullWidthOffset
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// isInvisible also covers the combining marks that strike through or underline a letter.
func isInvisible(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && !unicode.IsSpace(r)
	}
	return '\u0332' <= r && r <= '\u0338' ||
		unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func isSeparator(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("-_.,*/|·•−、", r) || r >= utf8.RuneSelf && unicode.Is(unicode.Pd, r)
}
