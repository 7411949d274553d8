package cache

import (
	"hash/maphash"
	"sync"
)

// Recent keeps the entries that were used last, in two generations: when the young one is
// full, the old one is dropped. It is for what every request adds to, where a Cache would cost
// more, and would turn new entries away in favour of those once used often. Set Limit before use.
type Recent[K comparable, V any] struct {
	// Limit bounds the weight of each generation.
	Limit int

	mu         sync.Mutex
	young, old map[K]weighed[V]
	weight     int
}

type weighed[V any] struct {
	value  V
	weight int32
}

// Get returns the value of a key, or the zero value and false.
func (r *Recent[K, V]) Get(key K) (V, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry, found := r.young[key]
	if !found {
		if entry, found = r.old[key]; found {
			r.put(key, entry)
		}
	}
	return entry.value, found
}

// Set gives a key its value, unless that weighs so much that it would push out many others.
func (r *Recent[K, V]) Set(key K, value V, weight int) {
	if weight > r.Limit/8 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.put(key, weighed[V]{value, int32(weight)})
}

func (r *Recent[K, V]) put(key K, entry weighed[V]) {
	if r.weight += int(entry.weight); r.weight > r.Limit || r.young == nil {
		r.young, r.old, r.weight = make(map[K]weighed[V], len(r.young)), r.young, int(entry.weight)
	}
	r.young[key] = entry
}

// Digest stands for a text within this process. It has 128 bits, and seeds that never leave the
// process, so no one can choose a text that passes for another.
type Digest [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// DigestOf returns a text's digest.
func DigestOf(text string) Digest {
	return Digest{maphash.String(seeds[0], text), maphash.String(seeds[1], text)}
}
