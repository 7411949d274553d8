package text

import "encoding/binary"

// window is a copy of a stretch of text, for the loops that read every byte. Its index is
// a byte, so they need no bounds checks, and the text ends in a stop, so they need no test
// for its end.
type window [256 + chunkSize]byte

const (
	// windowSize leaves an index room to pass the stop by a character.
	windowSize = 240
	// stop is neither ASCII nor part of any other character.
	stop = 0xFF
)

// fill copies the start of s.
func (w *window) fill(s string) { w[copy(w[:windowSize], s)] = stop }

// A chunk of eight bytes is read at once, where that saves a loop over letters.
const (
	chunkSize = 8
	eachByte  = 0x0101010101010101
	highBits  = 0x80 * eachByte
)

func (w *window) chunkAt(at uint8) uint64 { return binary.LittleEndian.Uint64(w[at:]) }
