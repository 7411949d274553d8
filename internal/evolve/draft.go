// Package evolve turns evidence into changes of policy. It is pure: it reads a snapshot
// and returns changes, which the engine commits.
package evolve

import (
	"fmt"
	"slices"

	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
)

// Draft is a revision in the making. Each step sees the steps before it.
type Draft struct {
	policy  *guard.Snapshot
	changes []rule.Change
	changed map[string]int // index in changes

	samples []rule.Sample // those added, normal or not
}

// NewDraft starts from a snapshot, which it leaves alone.
func NewDraft(base *guard.Snapshot) *Draft {
	return &Draft{policy: base.Clone(), changed: map[string]int{}}
}

// Policy returns the snapshot with the changes made.
func (d *Draft) Policy() *guard.Snapshot { return d.policy }

// Changes returns one change for each rule that was touched.
func (d *Draft) Changes() []rule.Change { return d.changes }

// NewSamples returns the samples that were added.
func (d *Draft) NewSamples() []rule.Sample { return d.samples }

func (d *Draft) set(change rule.Change) error {
	if err := d.policy.Set(change.Entry); err != nil {
		return err
	}
	i, touched := d.changed[change.ID]
	if !touched {
		d.changed[change.ID] = len(d.changes)
		d.changes = append(d.changes, change)
		return nil
	}
	if earlier := d.changes[i].Reason; earlier == change.Reason || len(earlier) > maxReason {
		change.Reason = earlier
	} else {
		change.Reason = earlier + "; " + change.Reason
	}
	d.changes[i] = change
	return nil
}

// maxReason is the length past which a change's reason takes no more steps.
const maxReason = 200

// SetStage moves a rule to a stage, as an operator.
func (d *Draft) SetStage(id string, stage rule.Stage) error {
	entry, ok := d.policy.Entry(id)
	if !ok {
		return fmt.Errorf("there is no rule %q", id)
	}
	if !slices.Contains(rule.Stages, stage) {
		return fmt.Errorf("unknown stage %q: use one of %v", stage, rule.Stages)
	}
	if entry.Stage == stage {
		return nil
	}
	reason := fmt.Sprintf("moved from %s to %s", entry.Stage, stage)
	entry.Stage, entry.Weight = stage, 1
	return d.set(rule.Change{Entry: entry, Reason: reason})
}

// withMatcher returns an entry with another source in place of one matcher's.
func withMatcher(old guard.Owner, kind rule.Kind, source string, examples int) rule.Entry {
	entry := *old.Entry
	entry.Matchers = slices.Clone(entry.Matchers)
	entry.Matchers[slices.Index(entry.Matchers, old.Matcher)] = rule.NewMatcher(entry.ID, kind, source, examples)
	return entry
}
