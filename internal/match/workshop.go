package match

import (
	"sync"

	"github.com/thymus/thymus/internal/text"
)

// workshop is the room in which a signature is compiled. A start compiles them all, so it is reused.
type workshop struct {
	stream         text.Stream
	skeleton       []byte
	anchors, seeds []text.Anchor
	seen           table
}

var workshops = sync.Pool{New: func() any { return new(workshop) }}

func (w *workshop) release() {
	if len(w.seen.heads) > minBuckets {
		return // It would be slow to empty.
	}
	w.stream.Reset()
	w.seen.reset()
	w.skeleton, w.seeds = w.skeleton[:0], w.seeds[:0]
	workshops.Put(w)
}

// fold returns a skeleton, which lasts until the next call.
func (w *workshop) fold(s string) []byte {
	w.stream.Reset()
	w.stream.Add(s)
	return w.stream.Skeleton
}

// firsts keeps, in place, the anchors whose hash the workshop has not seen before.
func (w *workshop) firsts(anchors []text.Anchor) []text.Anchor {
	kept := anchors[:0]
	for _, anchor := range anchors {
		if w.seen.find(anchor.Hash) == 0 {
			w.seen.add(anchor.Hash, 0, 0)
			kept = append(kept, anchor)
		}
	}
	return kept
}
