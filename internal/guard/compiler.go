package guard

import (
	"errors"
	"sync"

	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
)

// NewSnapshot compiles a policy. The error names any matcher that did not compile; the
// snapshot holds all the rest.
func NewSnapshot(policy rule.Policy) (*Snapshot, error) {
	var c Compiler
	for _, entry := range policy.Entries {
		c.Add(entry)
	}
	return c.Finish(policy.Revision)
}

// Compiler makes a snapshot, and compiles rules on other cores while its caller reads more.
// The zero value is empty.
type Compiler struct {
	batches []*batch
	working sync.WaitGroup
}

const batchSize = 64

type batch struct {
	entries []*rule.Entry
	// compiled has an item for each matcher, in order. It is zero for one that is not indexed.
	compiled []match.Compiled
}

func (b *batch) compile() {
	b.compiled = make([]match.Compiled, 0, len(b.entries))
	for _, entry := range b.entries {
		for _, matcher := range entry.Matchers {
			var compiled match.Compiled
			if isIndexed(matcher) {
				compiled = match.Compile(matcher)
			}
			b.compiled = append(b.compiled, compiled)
		}
	}
}

// Add takes a rule, which replaces an earlier one with its id.
func (c *Compiler) Add(entry rule.Entry) {
	if n := len(c.batches); n == 0 || len(c.batches[n-1].entries) == batchSize {
		if c.batches = append(c.batches, new(batch)); n > 0 {
			c.working.Go(c.batches[n-1].compile)
		}
	}
	last := c.batches[len(c.batches)-1]
	last.entries = append(last.entries, &entry)
}

// Finish returns what NewSnapshot does. Call it once.
func (c *Compiler) Finish(revision int64) (*Snapshot, error) {
	size := max(len(c.batches)-1, 0) * batchSize
	s := &Snapshot{
		Revision: revision, edition: editions.Add(1), byID: make(map[string]int, size), indexed: make(map[string]bool, size),
		index: new(match.Index), signals: map[string]slot{}, normal: new(match.Samples),
	}
	for _, b := range c.batches {
		for _, entry := range b.entries {
			s.place(entry)
		}
	}
	// The scorer and the index share nothing that either changes.
	var scoring sync.WaitGroup
	var unscored, unfiled error
	scoring.Go(func() {
		for _, entry := range s.entries {
			if err := s.setHeads(entry); err != nil {
				unscored = errors.Join(unscored, err)
			}
		}
		s.Prepare()
	})
	if len(c.batches) > 0 {
		c.batches[len(c.batches)-1].compile()
	}
	c.working.Wait()
	seeds := 0
	for _, b := range c.batches {
		for i := range b.compiled {
			seeds += b.compiled[i].Seeds()
		}
	}
	s.index.Grow(seeds)
	for _, b := range c.batches {
		for _, entry := range b.entries {
			if err := s.file(entry, func(i int) match.Compiled { return b.compiled[i] }); err != nil {
				unfiled = errors.Join(unfiled, err)
			}
			b.compiled = b.compiled[len(entry.Matchers):]
		}
	}
	scoring.Wait()
	return s, errors.Join(unscored, unfiled)
}
