package match

import (
	"slices"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/text"
)

const (
	sketchSize = 16
	// sketchReach is how much of each end of a long text is sketched.
	sketchReach = 4 << 10
)

// Sketch returns the lowest few hashes of the anchors that normal text lacks. Two texts
// share about as much of their sketches as of their unusual wording.
func Sketch(s string) []uint32 {
	stream := new(text.Stream)
	if len(s) > 2*sketchReach {
		stream.Add(s[:sketchReach])
		s = s[len(s)-sketchReach:]
	}
	stream.Add(s)
	sketch := make([]uint32, 0, sketchSize+1)
	for _, anchor := range text.Anchors(stream.Skeleton) {
		if len(sketch) == sketchSize && anchor.Hash > sketch[sketchSize-1] {
			continue
		}
		if i, found := slices.BinarySearch(sketch, anchor.Hash); !found && !baseline.Shipped().Has(anchor.Hash) {
			sketch = slices.Insert(sketch, i, anchor.Hash)[:min(len(sketch)+1, sketchSize)]
		}
	}
	return sketch
}
