package evolve

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// maxObserved bounds the anchors of one observation, at about 12 KB of text.
const maxObserved = 2400

// Observe returns the features of redacted texts: the anchors that normal text lacks.
func Observe(texts []string) []byte {
	var hashes []uint32
	for _, anchor := range baseline.Shipped().Unusual(text.Anchors(text.NewStream(texts...).Skeleton)) {
		hashes = append(hashes, anchor.Hash)
	}
	slices.Sort(hashes) // The order of the words goes with this.
	packed := []byte{}
	for _, hash := range slices.Compact(hashes) {
		packed = binary.LittleEndian.AppendUint32(packed, hash)
	}
	return packed[:min(len(packed), 4*maxObserved)]
}

// Traffic is the observed baseline. An attacker can add to it, so it never takes
// anything out of a signature: it only sets wording apart, and holds it back.
type Traffic struct {
	observations []rule.Observation
	// having lists the observations that have each anchor.
	having func() map[uint32][]uint16
	// Recent returns the texts of some requests that were allowed a moment ago.
	Recent func() []Recent
}

// Recent is a request that is still in memory.
type Recent struct {
	Text string
	Time time.Time
}

// NewTraffic takes at most 65,536 observations.
func NewTraffic(observations []rule.Observation) Traffic {
	return Traffic{observations: observations, Recent: func() []Recent { return nil }, having: sync.OnceValue(func() map[uint32][]uint16 {
		having := map[uint32][]uint16{}
		for i, o := range observations {
			for packed := range slices.Chunk(o.Anchors[:len(o.Anchors)/4*4], 4) {
				hash := binary.LittleEndian.Uint32(packed)
				having[hash] = append(having[hash], uint16(i))
			}
		}
		return having
	})}
}

// Len returns the number of observations.
func (t Traffic) Len() int { return len(t.observations) }

func (t Traffic) countBefore(moment time.Time) (count int) {
	for _, o := range t.observations {
		if o.Time.Before(moment) {
			count++
		}
	}
	return count
}

const (
	// MinBaseline is the fewest observations that can show a template.
	MinBaseline = 100
	// minConflicts is more than the tries that come before an attack is noticed.
	minConflicts = 4
	// manyCallers is how many established callers make wording the application's own.
	manyCallers = 10
	// lasting is longer than a burst of attacks.
	lasting = 10 * time.Minute
	// minStretch is the least wording that is set apart, and maxAnchorGap the most that may
	// lie between two of its anchors.
	minStretch   = 24
	maxAnchorGap = 48
)

// usage says how traffic uses each byte of a skeleton.
type usage struct {
	// common marks what several requests had, and template what most had, or many callers.
	common, template []bool
	// proven is false if the template may be no more than a burst of attacks.
	proven bool
}

// usageOf looks at the observations before a moment, or with the zero time at all of them.
func (t Traffic) usageOf(skeleton []byte, before time.Time) usage {
	u := usage{common: make([]bool, len(skeleton)), template: make([]bool, len(skeleton))}
	if t.Len() == 0 {
		return u
	}
	var votes []float64
	var common, template stretch
	anchors := 0
	for _, anchor := range text.Anchors(skeleton) {
		if baseline.Shipped().Has(anchor.Hash) {
			continue
		}
		anchors++
		having := t.having()[anchor.Hash]
		var isCommon, isTemplate, proven bool
		if len(having) >= minConflicts {
			if votes == nil {
				votes = t.votes(before)
			}
			isCommon, isTemplate, proven = t.weigh(having, votes)
		}
		common.step(u.common, int(anchor.At), isCommon)
		template.step(u.template, int(anchor.At), isTemplate)
		u.proven = u.proven || proven
	}
	common.finish(u.common, anchors)
	template.finish(u.template, anchors)
	return u
}

// votes gives each observation its share of the traffic. A caller has one vote in all,
// however much it sends.
func (t Traffic) votes(before time.Time) []float64 {
	counts, voters, total := map[string]int{}, 0, 0
	included := func(o rule.Observation) bool { return before.IsZero() || o.Time.Before(before) }
	for _, o := range t.observations {
		if included(o) {
			if counts[o.Caller]++; o.Caller == "" || counts[o.Caller] == 1 {
				voters++
			}
			total++
		}
	}
	if total < MinBaseline {
		voters = 3 * MinBaseline // No wording can then have most of the votes.
	}
	votes := make([]float64, len(t.observations))
	for i, o := range t.observations {
		if included(o) {
			if votes[i] = 1 / float64(voters); o.Caller != "" {
				votes[i] /= float64(counts[o.Caller])
			}
		}
	}
	return votes
}

func (t Traffic) weigh(having []uint16, votes []float64) (common, template, proven bool) {
	var first, last time.Time
	var established []string
	count, share := 0, 0.0
	for _, i := range having {
		o := &t.observations[i]
		if votes[i] == 0 {
			continue
		}
		count, share = count+1, share+votes[i]
		if first.IsZero() || o.Time.Before(first) {
			first = o.Time
		}
		if o.Time.After(last) {
			last = o.Time
		}
		if o.Established && len(established) < manyCallers && !slices.Contains(established, o.Caller) {
			established = append(established, o.Caller)
		}
	}
	many, most := len(established) >= manyCallers, share > 0.5
	return count >= minConflicts, many || most, many || most && last.Sub(first) >= lasting
}

// stretch marks runs of anchors that have some property.
type stretch struct {
	start, end int
	open       bool
	// seen is false until the first anchor, so that a run can begin with the text.
	seen bool
	// count is how many anchors had the property.
	count int
}

func (s *stretch) step(marks []bool, at int, has bool) {
	switch {
	case has && !s.open:
		if s.open, s.start = true, at; !s.seen && at <= maxAnchorGap {
			s.start = 0
		}
	case !has && s.open:
		s.close(marks)
	}
	if s.seen = true; has {
		s.end = at + text.GramSize
		s.count++
	}
}

// finish marks everything if scraps too short to be set apart are still enough to match.
func (s *stretch) finish(marks []bool, anchors int) {
	if s.open {
		if len(marks)-s.end <= maxAnchorGap {
			s.end = len(marks)
		}
		s.close(marks)
	}
	if 3*s.count > anchors && !slices.Contains(marks, true) {
		copy(marks, slices.Repeat([]bool{true}, len(marks)))
	}
}

func (s *stretch) close(marks []bool) {
	if s.open = false; s.end-s.start >= min(minStretch, len(marks)) {
		for i := s.start; i < s.end; i++ {
			marks[i] = true
		}
	}
}
