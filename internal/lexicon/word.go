package lexicon

import (
	"encoding/binary"
	"math/bits"
)

// Words are read eight bytes at a time: a loop over letters would mispredict the end of
// nearly every word, and that would be most of the cost of reading a text.
const (
	chunk      = 8
	eachByte   = 0x0101010101010101
	highBits   = 0x80 * eachByte
	letterBits = 0x1F * eachByte
)

// IsLetter reports whether c can be part of a word.
func IsLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// Word returns the key of a word.
func Word[T string | []byte](word T) Key {
	key := load(word, 0) & letterBits
	for at := chunk; at < len(word); at += chunk {
		key = mix(key) + load(word, at)&letterBits
	}
	return Key(key)
}

// NextWord returns the key and the bounds of the first word in s[from:]. With none,
// both bounds are len(s).
func NextWord[T string | []byte](s T, from int) (k Key, start, end int) {
	// The common case: a short gap, then a word that fits in one or two chunks.
	if from+3*chunk <= len(s) {
		start = from + bits.TrailingZeros64(letters(loadWhole(s, from)))/8
		head, tail := loadWhole(s, start), loadWhole(s, start+chunk)
		size := leadingLetters(head)
		if uint(size-1) < chunk-1 {
			return Key(head & keepLetters[size]), start, start + size
		}
		if more := leadingLetters(tail); size > 0 && more < chunk {
			key, longer := head&letterBits, mix(head&letterBits)+tail&keepLetters[more]
			if more > 0 {
				key = longer
			}
			return Key(key), start, start + chunk + more
		}
	}
	for start = from; ; start += chunk {
		if start >= len(s) {
			return 0, len(s), len(s)
		}
		if found := letters(load(s, start)); found != 0 {
			start += bits.TrailingZeros64(found) / 8
			break
		}
	}
	var key uint64
	for end = start; ; {
		x := load(s, end)
		size := leadingLetters(x)
		if size == 0 {
			return Key(key), start, end
		}
		key = mix(key) + x&keepLetters[size]
		if end += size; size < chunk {
			return Key(key), start, end
		}
	}
}

// letters returns the high bit of each byte of x that is an ASCII letter.
func letters(x uint64) uint64 {
	small := (x | 0x20*eachByte) &^ highBits
	return (small + (0x80-'a')*eachByte) &^ (small + (0x7F-'z')*eachByte) &^ x & highBits
}

func leadingLetters(x uint64) int { return bits.TrailingZeros64(letters(x)^highBits) / 8 }

// keepLetters[n] masks the first n letters of a chunk, without their case.
var keepLetters = [chunk + 1]uint64{0, letterBits >> 56, letterBits >> 48, letterBits >> 40, letterBits >> 32,
	letterBits >> 24, letterBits >> 16, letterBits >> 8, letterBits}

func loadWhole[T string | []byte](s T, at int) uint64 {
	return binary.LittleEndian.Uint64([]byte(s[at : at+chunk]))
}

// load returns a chunk from s[at:], with zeros past the end.
func load[T string | []byte](s T, at int) (x uint64) {
	if at+chunk <= len(s) {
		return loadWhole(s, at)
	}
	for i := len(s) - 1; i >= at; i-- {
		x = x<<8 | uint64(s[i])
	}
	return x
}
