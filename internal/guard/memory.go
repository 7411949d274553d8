package guard

import (
	"sync/atomic"
	"unsafe"

	"github.com/thymus/thymus/internal/cache"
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

// noteKey names a text as one state of one snapshot reads it.
type noteKey struct {
	text    cache.Digest
	edition uint64
	samples int
}

// editions numbers every state of every snapshot's rules.
var editions atomic.Uint64

func (s *Snapshot) keyOf(text string) noteKey {
	return noteKey{cache.DigestOf(text), s.edition, len(s.normal.All())}
}

// memory keeps the notes that were used last. They must not be changed.
type memory = cache.Recent[noteKey, *notes]

// shared serves every snapshot, so that the process as a whole keeps at most 8 MB: the
// last 8,000 to 16,000 passages.
var shared = &memory{Limit: 4 << 20}
