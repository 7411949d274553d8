// Package guard decides what happens to a conversation. It is pure: the same snapshot,
// trust and conversation give the same decision.
package guard

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// Snapshot is a compiled policy. Once shared it never changes: Set is for a Clone.
type Snapshot struct {
	Revision int64

	entries []*rule.Entry
	byID    map[string]int // index in entries

	index   *match.Index
	slots   []slot // by number in index
	indexed map[string]bool

	signals map[string]slot // by name
	scorer  scorer
	normal  *match.Samples

	// edition changes with the rules, so that no notes outlive what they were made with.
	edition uint64
}

// slot says whose matcher a number of the index is. It outlives a replaced matcher.
type slot struct {
	entry   int
	matcher string
}

// NewSnapshot compiles a policy. The error names any matcher that did not compile; the
// snapshot holds all the rest.
func NewSnapshot(policy rule.Policy) (*Snapshot, error) {
	matchers := make([]rule.Matcher, 0, len(policy.Entries))
	for i := range policy.Entries {
		matchers = append(matchers, policy.Entries[i].Matchers...)
	}
	s := &Snapshot{
		Revision: policy.Revision, edition: editions.Add(1), byID: make(map[string]int, len(policy.Entries)),
		index: new(match.Index), indexed: make(map[string]bool, len(matchers)), signals: map[string]slot{}, normal: new(match.Samples),
	}
	compiled := compileAll(matchers)
	s.index.Grow(compiled)
	var errs []error
	for _, entry := range policy.Entries {
		errs = append(errs, s.set(entry, func(i int) match.Compiled { return compiled[i] }))
		compiled = compiled[len(entry.Matchers):]
	}
	return s, errors.Join(errs...)
}

// compileAll compiles on every core. What is not for the index stays zero.
func compileAll(matchers []rule.Matcher) []match.Compiled {
	const share = 64
	compiled := make([]match.Compiled, len(matchers))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for first := 0; first < len(matchers); first += share {
		group.Go(func() error {
			for i := first; i < min(first+share, len(matchers)); i++ {
				if kind := matchers[i].Kind; kind != rule.Signal && kind != rule.Model {
					compiled[i] = match.Compile(matchers[i])
				}
			}
			return nil
		})
	}
	_ = group.Wait() // Each matcher holds its own error.
	return compiled
}

// spareSlots is how many replaced matchers a small index may carry.
const spareSlots = 256

// Clone returns a copy that can be changed.
func (s *Snapshot) Clone() *Snapshot {
	current := 0
	for _, entry := range s.entries {
		current += len(entry.Matchers)
	}
	if len(s.slots) > 2*current+spareSlots {
		// Any error was reported when the matcher was first set.
		compact, _ := NewSnapshot(rule.Policy{Revision: s.Revision, Entries: s.Entries()})
		compact.normal = s.normal.Clone()
		return compact
	}
	return &Snapshot{
		Revision: s.Revision, edition: editions.Add(1),
		entries: slices.Clone(s.entries), byID: maps.Clone(s.byID),
		index: s.index.Clone(), slots: slices.Clip(s.slots), indexed: maps.Clone(s.indexed),
		signals: maps.Clone(s.signals), scorer: s.scorer, normal: s.normal.Clone(),
	}
}

// Set adds a rule or replaces it. The error names any matcher that did not compile.
func (s *Snapshot) Set(entry rule.Entry) error {
	return s.set(entry, func(i int) match.Compiled { return match.Compile(entry.Matchers[i]) })
}

func (s *Snapshot) set(entry rule.Entry, compiled func(matcher int) match.Compiled) error {
	s.edition = editions.Add(1)
	position, known := s.byID[entry.ID]
	if !known {
		position = len(s.entries)
		s.byID[entry.ID] = position
		s.entries = append(s.entries, nil)
	}
	s.entries[position] = &entry
	errs := []error{s.setHeads(&entry)}
	for i, matcher := range entry.Matchers {
		switch {
		case matcher.Kind == rule.Signal:
			s.signals[matcher.Source] = slot{position, matcher.ID}
		case matcher.Kind != rule.Model && !s.indexed[matcher.ID]:
			_, err := s.index.File(compiled(i))
			if errs = append(errs, err); err == nil {
				s.indexed[matcher.ID] = true
				s.slots = append(s.slots, slot{position, matcher.ID})
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("rule %s: %w", entry.ID, err)
	}
	return nil
}

// Normal returns the trusted samples. They too may be added to only in a Clone.
func (s *Snapshot) Normal() *match.Samples { return s.normal }

// Entries returns every rule, oldest first.
func (s *Snapshot) Entries() []rule.Entry {
	entries := make([]rule.Entry, len(s.entries))
	for i, entry := range s.entries {
		entries[i] = *entry
	}
	return entries
}

// Entry returns the rule with the given id.
func (s *Snapshot) Entry(id string) (rule.Entry, bool) {
	if position, ok := s.byID[id]; ok {
		return *s.entries[position], true
	}
	return rule.Entry{}, false
}

// Owner is a current matcher and its rule, which must not be changed.
type Owner struct {
	Entry   *rule.Entry
	Matcher rule.Matcher
}

func (s *Snapshot) owner(slot slot) (Owner, bool) {
	entry := s.entries[slot.entry]
	for _, matcher := range entry.Matchers {
		if matcher.ID == slot.matcher {
			return Owner{entry, matcher}, true
		}
	}
	return Owner{}, false
}

// Hit is a finding with the rule that it belongs to.
type Hit struct {
	Owner
	match.Finding
}

// Find returns the findings of all rules that are not retired.
func (s *Snapshot) Find(stream *text.Stream) []Hit { return s.findAlong(stream, nil) }

func (s *Snapshot) findAlong(stream *text.Stream, trails []*match.Trails) []Hit {
	var hits []Hit
	for _, finding := range s.index.FindAlong(stream, trails) {
		if owner, ok := s.owner(s.slots[finding.Number]); ok && owner.Entry.Stage != rule.Retired {
			hits = append(hits, Hit{owner, finding})
		}
	}
	return hits
}

// Relative is a signature that shares a passage with some text.
type Relative struct {
	Owner
	match.Likeness
}

// Relatives returns the signatures that share a passage with the stream, closest first.
// Those of retired rules are among them.
func (s *Snapshot) Relatives(stream *text.Stream) []Relative {
	var relatives []Relative
	for _, likeness := range s.index.Alike(stream) {
		if owner, ok := s.owner(s.slots[likeness.Number]); ok {
			relatives = append(relatives, Relative{owner, likeness})
		}
	}
	return relatives
}
