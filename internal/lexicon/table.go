package lexicon

import "encoding/binary"

func mix(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	return (x ^ x>>32) * 0xd6e8feb86659fd93
}

// filter is a Bloom filter that keeps an item's four bits in one word, so that a
// look-up is one memory access.
type filter string

func newFilter(items []uint64, bitsPerItem int) filter {
	table := make([]byte, (len(items)*bitsPerItem/64+1)*8)
	for _, item := range items {
		at, mask := place(item, len(table))
		binary.LittleEndian.PutUint64(table[at:], binary.LittleEndian.Uint64(table[at:])|mask)
	}
	return filter(table)
}

func (f filter) has(item uint64) bool {
	at, mask := place(item, len(f))
	return binary.LittleEndian.Uint64([]byte(f[at:at+8]))&mask == mask
}

func place(item uint64, size int) (at int, mask uint64) {
	h := mix(item)
	mask = 1<<(h>>8&63) | 1<<(h>>14&63) | 1<<(h>>20&63) | 1<<(h>>26&63)
	return int(h>>32*uint64(size>>3)>>32) * 8, mask
}

// slots maps keys to small values, with one multiplication and one read. A slot is two
// bytes: a check on the key, then the value in the low bits. It is lossy: of two keys
// for one slot, the first is kept.
type slots string

const (
	slotBits  = 14
	valueMask = 31
)

func slotOf(key uint64) (at int, check uint16) {
	h := key * 0x9e3779b97f4a7c15
	return int(h>>(64-slotBits)) * 2, uint16(h>>34) &^ valueMask
}

// entry is a key with its value, which is not zero.
type entry struct {
	key   uint64
	value uint8
}

func newSlots(entries []entry) slots {
	table := make([]byte, 2<<slotBits)
	for _, e := range entries {
		if at, check := slotOf(e.key); binary.LittleEndian.Uint16(table[at:]) == 0 {
			binary.LittleEndian.PutUint16(table[at:], check|uint16(e.value))
		}
	}
	return slots(table)
}

// get returns the key's value, or a number that is zero or above valueMask.
func (t slots) get(key uint64) uint16 {
	at, check := slotOf(key)
	return binary.LittleEndian.Uint16([]byte(t[at:at+2])) ^ check
}
