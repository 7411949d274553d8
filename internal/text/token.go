package text

import (
	"math/bits"
	"unicode/utf8"
)

// Token is a word, a Chinese character, a line break, or a row of one symbol.
type Token struct {
	// Word is a hash of a word's skeleton, or of a symbol. All numbers share one.
	Word uint32
	// Start is the token's offset in the text.
	Start int32
	// Shape tells tokens apart by how they are written, and not by what they say.
	Shape Shape
}

// Shape is a symbol's own ASCII code, or one of the constants below. Glued is added if
// no space comes before it.
type Shape uint8

// The shapes that are not a symbol.
const (
	ShortWord Shape = iota + 1
	MediumWord
	LongWord
	Capitalised
	Capitals
	MixedCase
	Number
	Alphanumeric
	Syllable
	LineBreak
	ForeignWord
	OtherSymbol

	Glued Shape = 0x80
)

// What a word was seen to hold, as bits.
const (
	hasLower = 1 << iota
	hasUpper
	hasDigit
	hasForeign
	hasLateUpper
)

var asciiTraits = func() (traits [256]uint8) {
	for c := range asciiFolds {
		traits[c] = traitOf(asciiFolds[c].class)
	}
	return traits
}()

func traitOf(c class) uint8 {
	return [...]uint8{lower: hasLower, upper: hasUpper, digit: hasDigit, syllable: 0}[c]
}

// AppendTokens appends the tokens of s[at:] until tokens is full to its capacity, and
// returns the offset at which to go on.
func AppendTokens(tokens []Token, s string, at int) ([]Token, int) {
	var w window
	for at < len(s) && len(tokens) < cap(tokens) {
		if tokens, at = appendToken(tokens, s, at); at < len(s) {
			w.fill(s[at-1:])
			n, end := scanCommon(tokens[len(tokens):cap(tokens)], &w, int32(at-1))
			tokens, at = tokens[:len(tokens)+n], at-1+int(end)
		}
	}
	return tokens, at
}

// appendToken reads what comes next, whatever it is. White space that holds no line break
// is no token.
func appendToken(tokens []Token, s string, at int) ([]Token, int) {
	if s[at] == ' ' && at+1 < len(s) {
		at++
	}
	token := Token{Start: int32(at)}
	f, size := foldAt(s, at)
	end := at + size
	switch {
	case f.class == invisible || f.class == space:
		broken := s[at] == '\n'
		for ; end < len(s) && s[end] <= ' '; end++ {
			broken = broken || s[end] == '\n'
		}
		if !broken {
			return tokens, end
		}
		token.Word, token.Shape = uint32(LineBreak), LineBreak
	case f.class == syllable:
		token.Word, token.Shape = spelling{packed: f.skeleton}.hash(), Syllable
	case f.class != symbol:
		token.Word, token.Shape, end = scanWord(s, at)
	case len(f.plain) == 1:
		for s[at] < utf8.RuneSelf && end < len(s) && s[end] == s[at] {
			end++
		}
		token.Word, token.Shape = uint32(f.plain[0])<<8, Shape(f.plain[0])
	default:
		r, _ := utf8.DecodeRuneInString(f.plain)
		token.Word, token.Shape = uint32(r)<<8, OtherSymbol
	}
	if at > 0 && s[at-1] > ' ' {
		token.Shape |= Glued
	}
	return append(tokens, token), end
}

// spelling packs a word's first eight skeleton bytes, and mixes in the rest.
type spelling struct {
	packed uint64
	size   int
}

func (s spelling) with(letter byte) spelling {
	if s.size < 8 {
		return spelling{s.packed | uint64(letter)<<(8*s.size&63), s.size + 1}
	}
	return spelling{mixLetter(s.packed, letter), s.size}
}

func mixLetter(packed uint64, letter byte) uint64 {
	return bits.RotateLeft64(packed*0x100000001b3, 29) + uint64(letter)
}

func (s spelling) hash() uint32 { return uint32(s.packed * 0x9e3779b97f4a7c15 >> 32) }

func scanWord(s string, start int) (word uint32, shape Shape, end int) {
	var traits, later uint8 // of all letters, and of those after the first
	var spelled spelling
	letters := 0
	for end = start; end < len(s); letters++ {
		trait := asciiTraits[s[end]]
		if trait != 0 {
			spelled = spelled.with(asciiLetters.letter[s[end]])
			end++
		} else if s[end] < utf8.RuneSelf {
			break
		} else if f, size := foldAt(s, end); f.class == invisible {
			end, letters = end+size, letters-1
			continue
		} else if trait = traitOf(f.class); trait != 0 {
			for i := range f.size {
				spelled = spelled.with(byte(f.skeleton >> (8 * i)))
			}
			end += size
			if byte(f.skeleton) >= utf8.RuneSelf {
				trait |= hasForeign
			}
		} else {
			break
		}
		if letters > 0 {
			later |= trait
		}
		traits |= trait
	}
	if later&hasUpper != 0 {
		traits |= hasLateUpper
	}
	if traits == hasDigit {
		return uint32(Number), Number, end
	}
	return spelled.hash(), shapeOf(traits, letters), end
}

// lowerShapes holds the shape of a word in small letters, by its length.
var lowerShapes = func() (shapes [256]Shape) {
	for size := range shapes {
		shapes[size] = [...]Shape{ShortWord, MediumWord, MediumWord, LongWord}[min(size/4, 3)]
	}
	return shapes
}()

func shapeOf(traits uint8, letters int) Shape {
	switch {
	case traits == hasLower:
		return lowerShapes[min(letters, len(lowerShapes)-1)]
	case traits&hasForeign != 0:
		return ForeignWord
	case traits&hasDigit != 0:
		return Alphanumeric
	case traits&hasLateUpper == 0:
		return Capitalised
	case traits&hasLower == 0:
		return Capitals
	}
	return MixedCase
}
