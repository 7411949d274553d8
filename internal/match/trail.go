package match

import (
	"sync"

	"github.com/thymus/thymus/internal/text"
)

// lead is a place in a skeleton that deserves a closer look, with the number of the seed
// or the literal that is there.
type lead struct{ at, number int32 }

// Trails holds the leads that searches found in one segment, so that the same index and
// samples need not scan that text again. It holds none of the text. The zero value knows
// nothing, and a search fills it in.
type Trails struct{ seeds, literals, samples trail }

type trail struct {
	known bool
	leads []lead // from the segment's start
}

// Size returns the bytes that t refers to.
func (t *Trails) Size() int {
	const leadSize = 8
	return leadSize * (cap(t.seeds.leads) + cap(t.literals.leads) + cap(t.samples.leads))
}

// scanner finds the leads in a skeleton.
type scanner interface {
	// scan appends those in skeleton[from:to], which is at most batchSize long.
	scan(b *batch, skeleton []byte, from, to int)
	// reach is the most bytes from a place on that decide whether it is a lead.
	reach() int
}

const batchSize = 1024

// batch is the room for one scan.
type batch struct {
	anchors [batchSize]text.Anchor
	leads   []lead
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// walk is what one search covers.
type walk struct {
	skeleton []byte
	// If the skeleton's segments have trails, pick chooses the one that is this search's.
	stream *text.Stream
	trails []*Trails
	pick   func(*Trails) *trail
}

func along(stream *text.Stream, trails []*Trails, pick func(*Trails) *trail) walk {
	return walk{stream.Skeleton, stream, trails, pick}
}

func (t *Trails) ofSeeds() *trail    { return &t.seeds }
func (t *Trails) ofLiterals() *trail { return &t.literals }
func (t *Trails) ofSamples() *trail  { return &t.samples }

// each visits every lead. A trail stands in for all of a segment but its end, where what
// follows has a say, so the leads are the same with trails or without.
func (w walk) each(s scanner, visit func(lead)) {
	b := batches.Get().(*batch)
	defer batches.Put(b)
	sweep := func(from, to int, visit func(lead)) {
		for ; from < to; from += batchSize {
			b.leads = b.leads[:0]
			s.scan(b, w.skeleton, from, min(from+batchSize, to))
			for _, l := range b.leads {
				visit(l)
			}
		}
	}
	if len(w.trails) == 0 {
		sweep(0, len(w.skeleton), visit)
		return
	}
	for segment := range w.stream.Len() {
		start, end := w.stream.Bounds(segment)
		t, inner := w.pick(w.trails[segment]), max(start, end-s.reach())
		if !t.known {
			t.known = true
			sweep(start, inner, func(l lead) { t.leads = append(t.leads, lead{l.at - int32(start), l.number}) })
		}
		for _, l := range t.leads {
			visit(lead{l.at + int32(start), l.number})
		}
		sweep(inner, end, visit)
	}
}
