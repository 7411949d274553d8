package score

import (
	"encoding/binary"
	"slices"
)

// lanes is the number of heads in a bank.
const lanes = 8

// bank holds the weights of up to eight heads side by side, a byte each, so that one memory
// access serves them all. Each is stored plus weightBias, so that sums need no sign. Fewer
// heads take less of the cache: a lane without one reads the next feature's bytes.
type bank struct {
	weights *[dimensions*lanes + lanes]byte
	heads   uint32
}

const (
	weightBias = 0x80
	evenLanes  = 0x00FF00FF00FF00FF
	// maxAddends is how many bytes add up within 16 bits.
	maxAddends = 256
)

func newBanks(members []member) []bank {
	var banks []bank
	for group := range slices.Chunk(members, lanes) {
		b := bank{new([dimensions*lanes + lanes]byte), uint32(len(group))}
		for lane, m := range group {
			for i, weight := range m.weights {
				b.weights[i*len(group)+lane] = weight
			}
		}
		banks = append(banks, b)
	}
	return banks
}

// sum returns each head's sum of the features' weights.
func (b bank) sum(features []uint32) (sums [lanes]int32) {
	for len(features) > 0 {
		some := features[:min(len(features), maxAddends)]
		var all, odd uint64
		for _, feature := range some {
			weights := binary.LittleEndian.Uint64(b.weights[uint(feature*b.heads%(dimensions*lanes)):])
			all += weights
			odd += weights >> 8 & evenLanes
		}
		even := all - odd<<8
		for pair := range lanes / 2 {
			sums[2*pair] += int32(uint16(even>>(16*pair))) - weightBias*int32(len(some))
			sums[2*pair+1] += int32(uint16(odd>>(16*pair))) - weightBias*int32(len(some))
		}
		features = features[len(some):]
	}
	return sums
}
