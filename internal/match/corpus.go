package match

import (
	"slices"

	"github.com/thymus/thymus/internal/text"
)

// Run is a stretch that an input shares with a known skeleton:
// input[Start:End] equals known[At:At+Len()].
type Run struct{ Start, End, At int }

// Len returns the length of the run.
func (r Run) Len() int { return r.End - r.Start }

// Corpus finds what an input shares with many known skeletons, in a time that hardly
// depends on their number. A run is found from one seed and then compared byte by byte,
// so it is exact. The zero value is empty.
type Corpus struct {
	known [][]byte
	seeds table
}

// maxSharers bounds the skeletons that one seed leads to, and so the work that one byte
// of input can cause. A skeleton's first minSeeds seeds are always kept.
const (
	maxSharers = 16
	minSeeds   = 2
)

// Add files a skeleton under the given anchors of it, and returns its number.
func (c *Corpus) Add(skeleton []byte, seeds []text.Anchor) int {
	number := len(c.known)
	c.known = append(c.known, skeleton)
	for i, seed := range seeds {
		sharers := 0
		c.seeds.each(seed.Hash, func(_, _ int) { sharers++ })
		if sharers < maxSharers || i < minSeeds {
			c.seeds.add(seed.Hash, number, int(seed.At))
		}
	}
	return number
}

func (c *Corpus) clone() Corpus {
	return Corpus{slices.Clip(c.known), c.seeds.clone()}
}

// Runs returns the runs that hold a seed, by skeleton number, each list in input order.
func (c *Corpus) Runs(input []byte) map[int][]Run {
	if len(c.seeds.places) == 0 {
		return nil
	}
	var found map[int][]Run
	var batch [512]text.Anchor
	for from := 0; from < len(input); from += len(batch) {
		for _, anchor := range text.AppendAnchors(batch[:0], input, from, from+len(batch)) {
			if !c.seeds.mayHave(anchor.Hash) {
				continue
			}
			start := int(anchor.At)
			c.seeds.each(anchor.Hash, func(number, at int) {
				runs := found[number]
				if len(runs) > 0 && start+text.GramSize <= runs[len(runs)-1].End {
					return
				}
				run := extend(input, c.known[number], start, at)
				if run.Len() < text.GramSize {
					return // The hashes collided.
				}
				for len(runs) > 0 && runs[len(runs)-1].Start >= run.Start {
					runs = runs[:len(runs)-1]
				}
				if found == nil {
					found = map[int][]Run{}
				}
				found[number] = append(runs, run)
			})
		}
	}
	return found
}

func extend(input, known []byte, start, at int) Run {
	end := start
	for end < len(input) && at+end-start < len(known) && input[end] == known[at+end-start] {
		end++
	}
	if end-start < text.GramSize {
		return Run{}
	}
	for start > 0 && at > 0 && input[start-1] == known[at-1] {
		start, at = start-1, at-1
	}
	return Run{start, end, at}
}
