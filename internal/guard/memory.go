package guard

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/score"
	"github.com/thymus/thymus/internal/signal"
)

// notes is what has been worked out about a segment's text, whatever stands around it. A
// chat sends its history again with every request, and notes spare it that work. They hold
// offsets and scores, and none of the text. Their slices are shared, and never change.
type notes struct {
	trails match.Trails
	// plain is set if the text is known to hide nothing.
	plain bool
	// shapes holds the signals, once shaped is set.
	shaped bool
	shapes []signal.Found
	// peaks, unless nil, holds the heads' peaks among so many windows of the text without
	// the blanked spans.
	peaks   []score.Peak
	windows int
	blanked []match.Span
}

func (n *notes) size() int {
	const overhead = 128 // of a key in a map, and of rounding up
	return overhead + int(unsafe.Sizeof(*n)) + n.trails.Size() + sizeOf(n.shapes) + sizeOf(n.peaks) + sizeOf(n.blanked)
}

func sizeOf[T any](list []T) int { return cap(list) * int(unsafe.Sizeof(*new(T))) }

// noteKey names a text as one state of one snapshot reads it. The hash has 128 bits and
// seeds that never leave the process, so no one can choose a text that passes for another.
type noteKey struct {
	hash    [2]uint64
	edition uint64
	samples int
}

var (
	noteSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}
	// editions numbers every state of every snapshot's rules.
	editions atomic.Uint64
)

func (s *Snapshot) keyOf(text string) noteKey {
	return noteKey{[2]uint64{maphash.String(noteSeeds[0], text), maphash.String(noteSeeds[1], text)}, s.edition, len(s.normal.All())}
}

// memory keeps the notes that were used last, in two generations: when the young one is
// full, the old one is dropped. A cache that favours the most used would keep the
// histories of chats that have ended, and turn new ones away.
type memory struct {
	mu         sync.Mutex
	young, old map[noteKey]*notes
	// size is that of the young generation, and limit the most that it may be.
	size, limit int
}

// shared serves every snapshot, so that the process as a whole keeps at most 8 MB: the
// last 8,000 to 16,000 passages.
var shared = &memory{limit: 4 << 20}

// recall returns the notes on a text, or nil. They must not be changed.
func (m *memory) recall(key noteKey) *notes {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := m.young[key]
	if n == nil {
		if n = m.old[key]; n != nil {
			m.put(key, n)
		}
	}
	return n
}

func (m *memory) keep(key noteKey, n notes) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.put(key, &n)
}

func (m *memory) put(key noteKey, n *notes) {
	size := n.size()
	if size > m.limit/8 {
		return // One text must not push out all the others.
	}
	if m.size += size; m.size > m.limit || m.young == nil {
		m.young, m.old, m.size = make(map[noteKey]*notes, len(m.young)), m.young, size
	}
	m.young[key] = n
}
