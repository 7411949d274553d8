package llm

import (
	"context"
	"slices"
	"sync"
)

// slots bounds the calls in flight. Background calls take at most half, and none while
// traffic waits.
type slots struct {
	mu             sync.Mutex
	free           int
	freeBackground int
	// Each queue is first come, first served. A waiter's channel is closed to admit it.
	traffic, background []chan struct{}
}

func newSlots(n int) *slots { return &slots{free: n, freeBackground: max(1, n/2)} }

// acquire reports whether it got a slot before the context ended.
func (s *slots) acquire(ctx context.Context, background bool) bool {
	queue, admitted := &s.traffic, make(chan struct{})
	if background {
		queue = &s.background
	}
	s.mu.Lock()
	*queue = append(*queue, admitted)
	s.admit()
	s.mu.Unlock()
	select {
	case <-admitted:
		return true
	case <-ctx.Done():
	}
	s.mu.Lock()
	at := slices.Index(*queue, admitted)
	if at >= 0 {
		*queue = slices.Delete(*queue, at, at+1)
	}
	s.mu.Unlock()
	if at < 0 {
		s.release(background)
	}
	return false
}

func (s *slots) release(background bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	if background {
		s.freeBackground++
	}
	s.admit()
}

func (s *slots) admit() {
	for ; s.free > 0; s.free-- {
		queue := &s.traffic
		if len(s.traffic) == 0 {
			if len(s.background) == 0 || s.freeBackground == 0 {
				return
			}
			queue = &s.background
			s.freeBackground--
		}
		close((*queue)[0])
		*queue = (*queue)[1:]
	}
}
