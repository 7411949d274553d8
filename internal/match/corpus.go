package match

import (
	"slices"
	"sync"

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
	maxSharers = 6
	minSeeds   = 2
)

// Add files a skeleton under the given anchors of it, and returns its number.
func (c *Corpus) Add(skeleton []byte, seeds []text.Anchor) int {
	number := len(c.known)
	c.known = append(c.known, skeleton)
	for i, seed := range seeds {
		sharers := 0
		for range c.seeds.from(c.seeds.find(seed.Hash)) {
			sharers++
		}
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
func (c *Corpus) Runs(input []byte) map[int][]Run { return c.runs(walk{skeleton: input}, 0) }

func (c *Corpus) reach() int { return text.GramSize }

// scan finds the seeds that start in input[from:to], in order.
func (c *Corpus) scan(b *batch, input []byte, from, to int) {
	for _, anchor := range c.seeds.sift(text.AppendAnchors(b.anchors[:0], input, from, to)) {
		if number := c.seeds.find(anchor.Hash); number != 0 {
			b.leads = append(b.leads, lead{anchor.At, number})
		}
	}
}

// runs leaves out a run shorter than minLone that has no other within maxGap. Most runs
// are such chance phrases, and so they cost no memory.
func (c *Corpus) runs(w walk, minLone int) map[int][]Run {
	if len(c.seeds.places) == 0 {
		return nil
	}
	s := searches.Get().(*search)
	defer s.release()
	if len(s.latestOf) < len(c.known) {
		s.latestOf = make([]int32, 2*len(c.known))
	}
	w.each(c, func(l lead) {
		for seed := range c.seeds.from(l.number) {
			latest, start := s.latest(int(seed.text)), int(l.at)
			if start+text.GramSize <= latest.End {
				continue
			}
			// A shorter run means that the hashes collided.
			known := c.known[seed.text]
			if run := extend(w.skeleton, known, start, int(seed.at)); run.Len() >= text.GramSize {
				s.add(latest, run, run.Len() >= min(minLone, len(known)))
			}
		}
	})
	return s.found
}

// search is the state of one call of runs.
type search struct {
	found    map[int][]Run
	latests  []latestRun
	latestOf []int32 // by skeleton number: index in latests, plus one
}

// latestRun is the last run of a skeleton.
type latestRun struct {
	Run
	number int
	kept   bool
}

var searches = sync.Pool{New: func() any { return new(search) }}

func (s *search) release() {
	for _, latest := range s.latests {
		s.latestOf[latest.number] = 0
	}
	s.found, s.latests = nil, s.latests[:0]
	searches.Put(s)
}

func (s *search) latest(number int) *latestRun {
	if s.latestOf[number] == 0 {
		s.latests = append(s.latests, latestRun{number: number})
		s.latestOf[number] = int32(len(s.latests))
	}
	return &s.latests[s.latestOf[number]-1]
}

func (s *search) add(latest *latestRun, run Run, standsAlone bool) {
	near := latest.Len() > 0 && run.Start-latest.End <= maxGap
	if near || standsAlone {
		runs := s.found[latest.number]
		if near && !latest.kept {
			runs = append(runs, latest.Run)
		}
		for len(runs) > 0 && runs[len(runs)-1].Start >= run.Start {
			runs = runs[:len(runs)-1] // The new run holds this one.
		}
		if s.found == nil {
			s.found = map[int][]Run{}
		}
		s.found[latest.number] = append(runs, run)
	}
	latest.Run, latest.kept = run, near || standsAlone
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
