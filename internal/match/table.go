package match

import "slices"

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

func (t *table) add(hash uint32, text, at int) {
	if len(t.places) == len(t.heads) {
		buckets := max(2*len(t.heads), minBuckets)
		t.heads, t.filter = make([]int32, buckets), make([]uint64, buckets/bucketsPerWord)
		for i := range t.places {
			t.link(i)
		}
	}
	t.places = append(t.places, place{hash: hash, text: int32(text), at: int32(at)})
	t.link(len(t.places) - 1)
}

func (t *table) link(i int) {
	p := &t.places[i]
	head := &t.heads[int(p.hash)&(len(t.heads)-1)]
	p.next, *head = *head, int32(i+1)
	t.filter[int(p.hash)&(len(t.filter)-1)] |= filterBits(p.hash)
}

func filterBits(hash uint32) uint64 {
	mixed := hash * 0x9e3779b1
	return 1<<(mixed>>26) | 1<<(mixed>>20&63) | 1<<(mixed>>14&63)
}

// mayHave is false for nearly every hash that was not added. The table must not be empty.
func (t *table) mayHave(hash uint32) bool {
	bits := filterBits(hash)
	return t.filter[int(hash)&(len(t.filter)-1)]&bits == bits
}

// each visits the places of a hash, newest first.
func (t *table) each(hash uint32, visit func(text, at int)) {
	if len(t.places) == 0 {
		return
	}
	for i := t.heads[int(hash)&(len(t.heads)-1)]; i != 0; i = t.places[i-1].next {
		if p := t.places[i-1]; p.hash == hash {
			visit(int(p.text), int(p.at))
		}
	}
}
