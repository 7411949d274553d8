package lexicon

import "slices"

// Cipher is a way to disguise a word. The values 1 to 25 are the Caesar shifts.
type Cipher uint8

// The ciphers that have a name, and the number of all.
const (
	Clear   Cipher = 0
	ROT13   Cipher = 13
	Atbash  Cipher = 26
	Mirror  Cipher = 27 // the letters in reverse order
	Ciphers        = 28
)

// Decipher undoes c on a word of ASCII letters, in place. Letters keep their case.
func (c Cipher) Decipher(word []byte) {
	if c == Mirror {
		slices.Reverse(word)
		return
	}
	for i, letter := range word {
		number := letter&31 - 1
		if c == Atbash {
			number = 25 - number
		} else {
			number = (number + 26 - byte(c)) % 26
		}
		word[i] = letter&^31 + number + 1
	}
}

// Key returns the key of a word once c is undone, or zero if the word is too long.
func (c Cipher) Key(word string) Key {
	if len(word) > MaxWord {
		return 0
	}
	var buffer [MaxWord]byte
	plain := buffer[:copy(buffer[:], word)]
	c.Decipher(plain)
	return Word(plain)
}

func (c Cipher) inverse() Cipher {
	if c == Clear || c >= Atbash {
		return c
	}
	return 26 - c
}
