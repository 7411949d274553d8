package text

import (
	"encoding/binary"
	"math/bits"
)

// GramSize is the length of the skeleton windows that are hashed: about three words of
// English, or five Chinese characters.
const GramSize = 16

// Anchor is the hash of skeleton[At:At+GramSize]. One window in four is an anchor. Its
// content alone decides that, so a passage has the same anchors wherever it stands.
type Anchor struct {
	Hash uint32
	At   int32
}

// Anchors returns all of a skeleton's anchors.
func Anchors(skeleton []byte) []Anchor {
	return AppendAnchors(nil, skeleton, 0, len(skeleton))
}

// AppendAnchors appends the anchors that start in skeleton[from:to].
func AppendAnchors(anchors []Anchor, skeleton []byte, from, to int) []Anchor {
	to = min(to, len(skeleton)-GramSize+1)
	var part [anchorBatch + GramSize]byte
	var found [anchorBatch + 1]Anchor
	for ; from < to; from += anchorBatch {
		copy(part[:], skeleton[from:])
		n := findAnchors(to-from, &found, &part, int32(from), 0xa0761d6478bd642f, 0xe7037ed1a0b428db)
		anchors = append(anchors, found[:n]...)
	}
	return anchors
}

// anchorBatch lets a byte count the windows, which spares the hottest loop its bounds checks.
const anchorBatch = 255

// findAnchors writes the anchors among the first size windows of a part of a skeleton,
// which starts at an offset, and returns their number. As arguments, the hash's two keys
// stay in registers.
//
//go:noinline
func findAnchors(size int, found *[anchorBatch + 1]Anchor, part *[anchorBatch + GramSize]byte, offset int32, key1, key2 uint64) (n uint8) {
	_, _ = found[0], part[0]
	for i := range min(size, anchorBatch) {
		hi, lo := bits.Mul64(binary.LittleEndian.Uint64(part[i:])^key1, binary.LittleEndian.Uint64(part[i+8:])^key2)
		hash := hi ^ lo
		// Store always and advance only for an anchor: no branch to mispredict.
		found[n] = Anchor{uint32(hash), offset + int32(i)}
		n += uint8((hash>>40&3 - 1) >> 63)
	}
	return n
}
