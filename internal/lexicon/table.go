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
