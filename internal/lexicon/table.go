package lexicon

import "encoding/binary"

func mix(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	return (x ^ x>>32) * 0xd6e8feb86659fd93
}

// filter is a Bloom filter of words, or of pairs of them.
type filter Bloom

func newFilter(items []uint64, bitsPerItem int) filter {
	return filter(NewBloom(items, bitsPerItem, spotOf))
}

func (f filter) has(item uint64) bool { return Bloom(f).Has(spotOf(item)) }

func spotOf(item uint64) Spot {
	h := mix(item)
	return Spot{uint32(h >> 32), 1<<(h>>8&63) | 1<<(h>>14&63) | 1<<(h>>20&63) | 1<<(h>>26&63)}
}

// slots maps keys to small values, with one multiplication and one read. A slot is two
// bytes: a check on the key, then the value in the low bits. It is lossy: of two keys
// for one slot, the first is kept.
type slots [1 << slotBits]uint16

const (
	slotBits  = 14
	valueMask = 31
)

func slotOf(key uint64) (at int, check uint16) {
	h := key * 0x9e3779b97f4a7c15
	return int(h >> (64 - slotBits)), uint16(h>>34) &^ valueMask
}

// entry is a key with its value, which is not zero.
type entry struct {
	key   uint64
	value uint8
}

// encodeSlots returns the file that holds the entries.
func encodeSlots(entries []entry) []byte {
	var table slots
	for _, e := range entries {
		if at, check := slotOf(e.key); table[at] == 0 {
			table[at] = check | uint16(e.value)
		}
	}
	file, _ := binary.Append(nil, binary.LittleEndian, table[:]) // Numbers always encode.
	return file
}

func decodeSlots(file []byte) (table slots) {
	_, _ = binary.Decode(file, binary.LittleEndian, table[:]) // A short file gives an empty table, which the tests notice.
	return table
}

// get returns the key's value, or a number that is zero or above valueMask.
func (t *slots) get(key uint64) uint16 {
	at, check := slotOf(key)
	return t[at] ^ check
}
