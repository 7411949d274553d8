// Package evolve turns evidence into changes of policy. It is pure: it reads a snapshot
// and returns changes, which the engine commits.
package evolve

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
)

// Draft is a revision in the making. Each step sees the steps before it.
type Draft struct {
	policy  *guard.Snapshot
	changes []rule.Change
	changed map[string]int // index in changes

	samples []rule.Sample // those added, normal or not
	// owned is false while policy is still the base, which most drafts never change.
	owned bool

	now       time.Time
	settings  Settings
	traffic   Traffic
	questions []Question
	// templates holds the wording found to be the application's. It is built on first use.
	templates     *match.Samples
	foundTemplate bool
}

// NewDraft starts from a snapshot, which it leaves alone.
func NewDraft(base *guard.Snapshot) *Draft {
	return &Draft{policy: base, changed: map[string]int{}, settings: Defaults, traffic: NewTraffic(nil)}
}

// At sets the time of the draft's changes.
func (d *Draft) At(now time.Time) { d.now = now }

// Under gives the draft the operator's settings and the observed baseline.
func (d *Draft) Under(settings Settings, traffic Traffic) { d.settings, d.traffic = settings, traffic }

// Policy returns the snapshot with the changes made.
func (d *Draft) Policy() *guard.Snapshot {
	if !d.owned {
		d.policy, d.owned = d.policy.Clone(), true
	}
	return d.policy
}

// Question is a rule that an operator should look at.
type Question struct{ Rule, Reason string }

// Questions returns those that the draft's changes raise.
func (d *Draft) Questions() []Question { return d.questions }

func (d *Draft) ask(entry rule.Entry, reason string) {
	d.questions = append(d.questions, Question{entry.ID, reason})
}

// Changes returns one change for each rule that was touched.
func (d *Draft) Changes() []rule.Change { return d.changes }

// NewSamples returns the samples that were added.
func (d *Draft) NewSamples() []rule.Sample { return d.samples }

func (d *Draft) set(change rule.Change) error {
	before, known := d.policy.Entry(change.ID)
	if !known && change.Born.IsZero() {
		change.Born = d.now
	}
	if change.Stage != rule.Canary {
		change.Share = 0
	}
	if change.Stage != before.Stage || change.Share != before.Share {
		change.Since = d.now
	}
	if err := d.Policy().Set(change.Entry); err != nil {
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
	if err := checkStage(stage); err != nil {
		return err
	}
	// A canary goes on ramping. Any other stage stays as the operator set it.
	placed := entry
	if placed.Stage, placed.Weight, placed.Hold = stage, 1, rule.Pinned; stage == rule.Canary {
		placed.Share, placed.Hold = max(entry.Share, ramp[0]), ""
	}
	if placed.Placement == entry.Placement {
		return nil
	}
	if len(entry.Matchers) == 0 && entry.Stage == rule.Retired && !IsDescribed(entry) {
		return fmt.Errorf("rule %s has expired and matches nothing: roll back the revision that retired it", id)
	}
	return d.set(rule.Change{Entry: placed, Reason: fmt.Sprintf("moved from %s to %s", entry.Stage, stage)})
}

func checkStage(stage rule.Stage) error {
	if !slices.Contains(rule.Stages, stage) {
		return fmt.Errorf("unknown stage %q: use one of %v", stage, rule.Stages)
	}
	return nil
}

// Settle ends a rule's hold on an operator's word. A rule that only waited for approval,
// or whose ramp was frozen, goes on as a canary.
func (d *Draft) Settle(id string, isAttack bool) error {
	entry, _ := d.policy.Entry(id)
	switch {
	case !isAttack && entry.Hold == rule.Template:
		_, err := d.Clear([]string{entry.Matchers[0].Source})
		return errors.Join(err, d.SetStage(id, rule.Retired))
	case !isAttack:
		return d.SetStage(id, rule.Retired)
	case entry.Hold == rule.Approval || entry.Hold == rule.Jump:
		return d.SetStage(id, rule.Canary)
	}
	return d.SetStage(id, rule.Active)
}

// withMatcher returns an entry with another source in place of one matcher's.
func withMatcher(old guard.Owner, kind rule.Kind, source string, examples int) rule.Entry {
	entry := *old.Entry
	entry.Matchers = slices.Clone(entry.Matchers)
	entry.Matchers[slices.Index(entry.Matchers, old.Matcher)] = rule.NewMatcher(entry.ID, kind, source, examples)
	return entry
}

// Observed returns the size of the observed baseline.
func (d *Draft) Observed() int { return d.traffic.Len() }
