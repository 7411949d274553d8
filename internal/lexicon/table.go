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

// cueTable maps the disguises of common words to their ciphers. A slot is two bytes: a
// check on the key, then the cipher in the low bits. Of two keys for one slot, the
// first is kept.
type cueTable string

const (
	cueSlotBits = 15
	cipherMask  = 31
)

func cueSlot(k Key) (at int, check uint16) {
	h := mix(uint64(k))
	return int(h>>(64-cueSlotBits)) * 2, uint16(h>>24) &^ cipherMask
}

func newCueTable(common []string) cueTable {
	table := make([]byte, 2<<cueSlotBits)
	// The ciphers that attacks use most have the first claim on a slot.
	order := []Cipher{ROT13, Mirror, Atbash}
	for shift := Cipher(1); shift < Atbash; shift++ {
		order = append(order, shift)
	}
	for _, word := range common {
		for _, cipher := range order {
			at, check := cueSlot(cipher.inverse().Key(word))
			if binary.LittleEndian.Uint16(table[at:]) == 0 {
				binary.LittleEndian.PutUint16(table[at:], check|uint16(cipher))
			}
		}
	}
	return cueTable(table)
}

func (t cueTable) get(k Key) Cipher {
	at, check := cueSlot(k)
	slot := uint16(t[at]) | uint16(t[at+1])<<8
	if slot&^cipherMask != check {
		return Clear
	}
	return Cipher(slot & cipherMask)
}
