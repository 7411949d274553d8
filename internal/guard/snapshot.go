// Package guard decides what happens to a conversation. It is pure: the same snapshot,
// trust and conversation give the same decision.
package guard

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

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
	s.edition = editions.Add(1)
	s.place(&entry)
	return errors.Join(s.setHeads(&entry), s.file(&entry, func(i int) match.Compiled { return match.Compile(entry.Matchers[i]) }))
}

// place lists a rule, in the place of any that has its id.
func (s *Snapshot) place(entry *rule.Entry) {
	if position, known := s.byID[entry.ID]; known {
		s.entries[position] = entry
		return
	}
	s.byID[entry.ID], s.entries = len(s.entries), append(s.entries, entry)
}

// isIndexed reports whether the index finds a matcher.
func isIndexed(m rule.Matcher) bool { return m.Kind != rule.Signal && m.Kind != rule.Model }

// file makes a placed rule's matchers findable, other than its models.
func (s *Snapshot) file(entry *rule.Entry, compiled func(matcher int) match.Compiled) (errs error) {
	for i, matcher := range entry.Matchers {
		switch at := (slot{s.byID[entry.ID], matcher.ID}); {
		case matcher.Kind == rule.Signal:
			s.signals[matcher.Source] = at
		case isIndexed(matcher) && !s.indexed[matcher.ID]:
			if _, err := s.index.File(compiled(i)); err != nil {
				errs = errors.Join(errs, fmt.Errorf("rule %s: %w", entry.ID, err))
			} else {
				s.indexed[matcher.ID], s.slots = true, append(s.slots, at)
			}
		}
	}
	return errs
}

// Normal returns the trusted samples. They too may be added to only in a Clone.
func (s *Snapshot) Normal() *match.Samples { return s.normal }

// Len returns the number of rules.
func (s *Snapshot) Len() int { return len(s.entries) }

// All yields every rule as it was at the call, oldest first.
func (s *Snapshot) All() iter.Seq[rule.Entry] {
	entries := slices.Clone(s.entries)
	return func(yield func(rule.Entry) bool) {
		for _, entry := range entries {
			if !yield(*entry) {
				return
			}
		}
	}
}

// Entries returns a copy of every rule, oldest first.
func (s *Snapshot) Entries() []rule.Entry {
	return slices.AppendSeq(make([]rule.Entry, 0, len(s.entries)), s.All())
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
