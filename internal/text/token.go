package text

import (
	"encoding/binary"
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
	for at < len(s) && len(tokens) < cap(tokens) {
		if s[at] == ' ' && at+1 < len(s) {
			at++
		}
		token, c := Token{Start: int32(at)}, s[at]
		glued := Shape(0)
		if at > 0 && s[at-1] > ' ' {
			glued = Glued
		}
		switch {
		case asciiTraits[c] != 0:
			token.Word, token.Shape, at = scanShortWord(s, at)
		case c > ' ' && c < 0x7F:
			for at++; at < len(s) && s[at] == c; {
				at++
			}
			token.Word, token.Shape = uint32(c)<<8, Shape(c)
		default:
			if token.Word, token.Shape, at = scanOther(s, at); token.Shape == 0 {
				continue
			}
		}
		token.Shape |= glued
		tokens = append(tokens, token)
	}
	return tokens, at
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// scanShortWord is scanWord, but reads up to seven ASCII letters at once: a loop over
// them would mispredict the end of nearly every word.
func scanShortWord(s string, start int) (word uint32, shape Shape, end int) {
	if start+8 > len(s) {
		return scanWord(s, start)
	}
	raw := binary.LittleEndian.Uint64([]byte(s[start : start+8]))
	small := (raw | 0x20*eachByte) &^ highBits
	isLetter := (small + (0x80-'a')*eachByte) &^ (small + (0x7F-'z')*eachByte) &^ raw & highBits
	size := bits.TrailingZeros64(isLetter^highBits) / 8
	if next := byte(raw >> (8 * size & 63)); size == 8 || next-'0' < 10 || next >= utf8.RuneSelf {
		return scanWord(s, start)
	}
	keep := uint64(1)<<(8*size&63) - 1
	isL := ^((small ^ 'l'*eachByte) + 0x7F*eachByte) & highBits >> 7
	capitals := ^raw & (0x20 * eachByte) & keep
	switch capitals {
	case 0:
		shape = ShortWord + Shape(size/4)
	case 0x20:
		shape = Capitalised
	case 0x20 * eachByte & keep:
		shape = Capitals
	default:
		shape = MixedCase
	}
	return spelling{packed: (small ^ isL*('l'^'i')) & keep}.hash(), shape, start + size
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
	return spelling{bits.RotateLeft64(s.packed*0x100000001b3, 29) + uint64(letter), s.size}
}

func (s spelling) hash() uint32 { return uint32(s.packed * 0x9e3779b97f4a7c15 >> 32) }

// scanOther reads what does not begin with an ASCII letter or digit. White space that
// holds no line break has no shape.
func scanOther(s string, at int) (word uint32, shape Shape, end int) {
	f, size := foldAt(s, at)
	end = at + size
	switch f.class {
	case invisible, space:
		broken := s[at] == '\n'
		for ; end < len(s) && s[end] <= ' '; end++ {
			broken = broken || s[end] == '\n'
		}
		if broken {
			return uint32(LineBreak), LineBreak, end
		}
		return 0, 0, end
	case syllable:
		return spelling{packed: f.skeleton}.hash(), Syllable, end
	case symbol:
		if len(f.plain) == 1 {
			return uint32(f.plain[0]) << 8, Shape(f.plain[0]), end
		}
		r, _ := utf8.DecodeRuneInString(f.plain)
		return uint32(r) << 8, OtherSymbol, end
	}
	return scanWord(s, at)
}

func scanWord(s string, start int) (word uint32, shape Shape, end int) {
	var traits, later uint8 // of all letters, and of those after the first
	var spelled spelling
	letters := 0
	for end = start; end < len(s); letters++ {
		trait := asciiTraits[s[end]]
		if trait != 0 {
			spelled = spelled.with(asciiSkeleton[s[end]])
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

func shapeOf(traits uint8, letters int) Shape {
	switch {
	case traits == hasLower:
		return [...]Shape{ShortWord, MediumWord, MediumWord, LongWord}[min(letters/4, 3)]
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
