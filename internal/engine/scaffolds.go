package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thymus/thymus/internal/cache"
	"github.com/thymus/thymus/internal/match"
)

const (
	// A text repeats a scaffold if they share minSharedHashes of their sketches.
	minSharedHashes = 4
	// maxSketchHashes bounds the memory of scaffolds to the last 10,000 or so texts.
	maxSketchHashes = 160_000
	// A scaffold is judged on its second and third sighting, and then each time that its
	// sightings have grown by reviewBackoff.
	earlyReviews  = 2
	reviewBackoff = 4
	// Scaffolds get reviewShare of the traffic, and spareReviews more for first reviews.
	reviewShare  = 0.025
	spareReviews = 15
	// maxVerdictWait bounds the wait for the first verdict on a scaffold.
	maxVerdictWait = 5 * time.Second
)

// scaffolds notices wording that keeps coming back. A new wrapper is nearly always sent
// more than once, and normal requests seldom repeat, so a judge's call teaches most there.
type scaffolds struct {
	byHash            *cache.Cache[uint32, *scaffold]
	sighted, reviewed atomic.Int64
}

type scaffold struct {
	mu                       sync.Mutex
	sightings, reviews, next int
	// verdict is closed when the review under way ends.
	verdict chan struct{}
}

func newScaffolds() *scaffolds {
	return &scaffolds{byHash: cache.New[uint32, *scaffold](maxSketchHashes)}
}

// sight counts a text, and returns its scaffold if it is due for a review.
func (s *scaffolds) sight(text string) *scaffold {
	s.sighted.Add(1)
	sketch := match.Sketch(text)
	if len(sketch) < 2*minSharedHashes {
		return nil
	}
	var seen *scaffold
	shared := map[*scaffold]int{}
	for _, hash := range sketch {
		if known, ok := s.byHash.Get(hash); ok {
			if shared[known]++; shared[known] >= minSharedHashes && shared[known] > shared[seen] {
				seen = known
			}
		}
	}
	if seen == nil {
		seen = &scaffold{next: 2}
	}
	for _, hash := range sketch {
		s.byHash.Set(hash, seen)
	}
	seen.mu.Lock()
	defer seen.mu.Unlock()
	if seen.sightings++; seen.sightings < seen.next {
		return nil
	}
	return seen
}

// affords keeps an application with many templates from paying for a review of each at once.
func (s *scaffolds) affords(due *scaffold) bool {
	due.mu.Lock()
	defer due.mu.Unlock()
	allowance := reviewShare * float64(s.sighted.Load())
	if due.reviews == 0 {
		allowance += spareReviews
	}
	return float64(s.reviewed.Load()) < allowance
}

// await waits if the scaffold's first review is under way, and reports whether it did.
func (s *scaffold) await(ctx context.Context) bool {
	s.mu.Lock()
	verdict, isFirst := s.verdict, s.reviews == 1
	s.mu.Unlock()
	if verdict == nil || !isFirst {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, maxVerdictWait)
	defer cancel()
	select {
	case <-verdict:
	case <-ctx.Done():
	}
	return true
}

// claim reports whether the caller may review the scaffold now. It must then call release.
func (s *scaffold) claim() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.verdict != nil || s.sightings < s.next {
		return false
	}
	if s.reviews++; s.reviews >= earlyReviews {
		s.next = s.sightings * reviewBackoff
	}
	s.verdict = make(chan struct{})
	return true
}

// release ends a review. A scaffold that was not cleared is due again at once.
func (s *scaffold) release(cleared bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.verdict)
	if s.verdict = nil; !cleared {
		s.next = s.sightings
	}
}
