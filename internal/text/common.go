package text

import (
	"math/bits"
	"unicode/utf8"
)

// scanCommon is a short cut to appendToken, for words of ASCII letters, numbers, ASCII
// symbols, line breaks and Chinese characters. The window holds the text from an offset
// on, of which the first byte is already read. It fills tokens until it meets anything
// else, and returns their number and where it stopped.
func scanCommon(tokens []Token, w *window, offset int32) (int, uint8) {
	_ = w[0]
	at := uint8(1)
	for n := range tokens {
		start, glued := at, Shape(0)
		if w[at] == ' ' {
			start++
		} else if w[at-1] > ' ' {
			glued = Glued
		}
		var word uint32
		var shape Shape
		end := start
		switch chunk := w.chunkAt(start); kinds[w[start]] {
		case letterByte:
			// A loop over the first eight letters would mispredict the end of nearly every word.
			size := uint8(bits.TrailingZeros64(nonLetters(chunk)) / 8)
			keep := firstBytes[size]
			packed, capitals := lettersSkeleton(chunk)&keep, ^chunk&caseBits&keep
			var later uint8
			for end += size; kinds[w[end]] >= letterByte; end++ {
				if kinds[w[end]] != letterByte {
					return n, at
				}
				packed, later = mixLetter(packed, asciiLetters.letter[w[end]]), later|asciiTraits[w[end]]
			}
			word, shape = spelling{packed: packed}.hash(), lowerShapes[end-start]
			if capitals|uint64(later&hasUpper) != 0 {
				shape = shapeOfCase(capitals, keep, later)
			}
		case symbolByte:
			for end++; w[end] == byte(chunk); {
				end++
			}
			word, shape = uint32(byte(chunk))<<8, Shape(chunk)
		case digitByte:
			for end++; kinds[w[end]] >= letterByte; end++ {
				if kinds[w[end]] != digitByte {
					return n, at
				}
			}
			word, shape = uint32(Number), Number
		case breakByte:
			for end++; w[end] <= ' '; {
				end++
			}
			word, shape = uint32(LineBreak), LineBreak
		default:
			f := wideFold(chunk)
			if f == nil || f.class != syllable {
				return n, at
			}
			word, shape, end = spelling{packed: f.skeleton}.hash(), Syllable, end+wideSize
		}
		if w[end] == stop {
			return n, at // The token may go on.
		}
		tokens[n], at = Token{word, offset + int32(start), shape | glued}, end
	}
	return len(tokens), at
}

const caseBits = 0x20 * eachByte

// nonLetters returns the high bit of each byte that is not an ASCII letter.
func nonLetters(chunk uint64) uint64 {
	small := (chunk | caseBits) &^ highBits
	return (^(small + (0x80-'a')*eachByte) | (small + (0x7F-'z')*eachByte) | chunk) & highBits
}

// lettersSkeleton returns the skeleton of each byte that is an ASCII letter.
func lettersSkeleton(chunk uint64) uint64 {
	small := (chunk | caseBits) &^ highBits
	isL := ^((small ^ 'l'*eachByte) + 0x7F*eachByte) & highBits >> 7
	return small ^ isL*('l'^'i')
}

// shapeOfCase takes the case bits of the capitals among a word's first letters, the mask
// of those letters, and the traits of the rest.
func shapeOfCase(capitals, letters uint64, later uint8) Shape {
	switch {
	case capitals == 0x20 && later&hasUpper == 0:
		return Capitalised
	case capitals == caseBits&letters && later&hasLower == 0:
		return Capitals
	}
	return MixedCase
}

// firstBytes[n] masks the first n bytes of a chunk.
var firstBytes = [chunkSize + 1]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

// The kinds of byte. Those from letterByte on may be part of a word.
const (
	spaceByte = iota
	breakByte
	symbolByte
	letterByte
	digitByte
	foreignPart
)

var kinds = func() (kinds [256]uint8) {
	for c := range kinds {
		if kinds[c] = foreignPart; c < utf8.RuneSelf {
			kinds[c] = [...]uint8{symbol: symbolByte, lower: letterByte, upper: letterByte, digit: digitByte}[asciiFolds[c].class]
		}
	}
	kinds['\n'] = breakByte
	return kinds
}()
