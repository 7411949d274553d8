package text

import (
	"encoding/binary"
	"math/bits"
	"slices"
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
	n := len(anchors)
	anchors = slices.Grow(anchors, max(to-from, 0))
	anchors = anchors[:cap(anchors)]
	for i := from; i < to; i++ {
		gram := skeleton[i : i+GramSize]
		hi, lo := bits.Mul64(
			binary.LittleEndian.Uint64(gram)^0xa0761d6478bd642f,
			binary.LittleEndian.Uint64(gram[8:])^0xe7037ed1a0b428db)
		hash := hi ^ lo
		// Store always and advance only for an anchor: no branch to mispredict.
		anchors[n] = Anchor{uint32(hash), int32(i)}
		n += int((hash>>40&3 - 1) >> 63)
	}
	return anchors[:n]
}
