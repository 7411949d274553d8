package text

import "unicode/utf8"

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

const wordPrime = 16777619

// AppendTokens appends the tokens of s[at:] until tokens is full to its capacity, and
// returns the offset at which to go on.
func AppendTokens(tokens []Token, s string, at int) ([]Token, int) {
	for at < len(s) && len(tokens) < cap(tokens) {
		glued := Glued
		if s[at] == ' ' {
			if glued, at = 0, at+1; at == len(s) {
				break
			}
		}
		token := Token{Start: int32(at)}
		if asciiTraits[s[at]] != 0 {
			token.Word, token.Shape, at = scanWord(s, at)
		} else if token.Word, token.Shape, at = scanOther(s, at); token.Shape == 0 {
			continue
		}
		if token.Start == 0 || s[token.Start-1] <= ' ' {
			glued = 0
		}
		token.Shape |= glued
		tokens = append(tokens, token)
	}
	return tokens, at
}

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
		return hashFold(0, f), Syllable, end
	case symbol:
		for size == 1 && end < len(s) && s[end] == s[at] {
			end++
		}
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
	letters := 0
	for end = start; end < len(s); letters++ {
		trait := asciiTraits[s[end]]
		if trait != 0 {
			word = (word ^ uint32(asciiSkeleton[s[end]])) * wordPrime
			end++
		} else if s[end] < utf8.RuneSelf {
			break
		} else if f, size := foldAt(s, end); f.class == invisible {
			end, letters = end+size, letters-1
			continue
		} else if trait = traitOf(f.class); trait != 0 {
			word, end = hashFold(word, f), end+size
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
	return word, shapeOf(traits, letters), end
}

func hashFold(word uint32, f *fold) uint32 {
	for i := range f.size {
		word = (word ^ uint32(byte(f.skeleton>>(8*i)))) * wordPrime
	}
	return word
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
