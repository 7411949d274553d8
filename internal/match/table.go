package match

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/thymus/thymus/internal/text"
)

// table maps hashes to places in texts. It is built for look-ups that fail: those read
// one word of a filter that is small enough to stay in the cache.
type table struct {
	filter []uint64
	heads  []int32 // index in places, plus one
	places []place
}

type place struct {
	hash     uint32
	text, at int32
	next     int32 // index in places, plus one
}

const (
	minBuckets = 1 << 10
	// bucketsPerWord gives the filter at least 16 bits for each place.
	bucketsPerWord = 4
)

func (t *table) clone() table {
	return table{slices.Clone(t.filter), slices.Clone(t.heads), slices.Clone(t.places)}
}

func (t *table) reset() {
	clear(t.filter)
	clear(t.heads)
	t.places = t.places[:0]
}

// grow makes room for n more places.
func (t *table) grow(n int) {
	t.places = slices.Grow(t.places, n)
	if size := len(t.places) + n; size > len(t.heads) {
		buckets := max(1<<bits.Len(uint(size-1)), minBuckets)
		t.heads, t.filter = make([]int32, buckets), make([]uint64, buckets/bucketsPerWord)
		for i := range t.places {
			t.link(i)
		}
	}
}

func (t *table) add(hash uint32, number, at int) {
	if len(t.places) == len(t.heads) {
		t.grow(1)
	}
	t.places = append(t.places, place{hash: hash, text: int32(number), at: int32(at)})
	t.link(len(t.places) - 1)
}

func (t *table) link(i int) {
	p := &t.places[i]
	head := &t.heads[int(p.hash)&(len(t.heads)-1)]
	p.next, *head = *head, int32(i+1)
	t.filter[int(p.hash)&(len(t.filter)-1)] |= filterBits(p.hash)
}

// filterMasks holds words with three bits set, which are quicker to look up than to make.
var filterMasks = func() (masks [1 << 10]uint64) {
	for i := range masks {
		mixed := uint32(i+1) * 0x9e3779b1
		mixed = (mixed ^ mixed>>15) * 0x85ebca6b
		masks[i] = 1<<(mixed>>26) | 1<<(mixed>>20&63) | 1<<(mixed>>14&63)
	}
	return masks
}()

func filterBits(hash uint32) uint64 { return filterMasks[hash>>22] }

// sift keeps, in place, the anchors that may have been added: few others pass. It does
// nothing else, so that its cache misses overlap. The table must not be empty.
func (t *table) sift(anchors []text.Anchor) []text.Anchor {
	filter, kept := t.filter, 0
	for _, anchor := range anchors {
		anchors[kept] = anchor
		if filterBits(anchor.Hash)&^filter[int(anchor.Hash)&(len(filter)-1)] == 0 {
			kept++
		}
	}
	return anchors[:kept]
}

// find returns the number of a hash's newest place: its index plus one, or 0 for none.
func (t *table) find(hash uint32) int32 {
	if len(t.places) == 0 || filterBits(hash)&^t.filter[int(hash)&(len(t.filter)-1)] != 0 {
		return 0
	}
	i := t.heads[int(hash)&(len(t.heads)-1)]
	for i != 0 && t.places[i-1].hash != hash {
		i = t.places[i-1].next
	}
	return i
}

// from yields the place with a number, then the older ones of its hash.
func (t *table) from(number int32) iter.Seq[place] {
	return func(yield func(place) bool) {
		for i := number; i != 0; i = t.places[i-1].next {
			if p := t.places[i-1]; p.hash == t.places[number-1].hash && !yield(p) {
				return
			}
		}
	}
}
