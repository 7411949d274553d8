package evolve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// Settings say how far and how fast learned rules advance by themselves.
type Settings struct {
	// PromoteAfter is the observed conversations that a rule must pass the gate on.
	PromoteAfter int
	// RampEvery is how long each step of a canary lasts.
	RampEvery time.Duration
	// ShadowFirst starts learned rules at shadow, for one step.
	ShadowFirst bool
	// ManualApproval keeps learned rules at watch until an operator approves.
	ManualApproval bool
	// MaxRules caps the learned rules that are not retired.
	MaxRules int
}

// Defaults holds the settings that apply where none is given.
var Defaults = Settings{PromoteAfter: 1000, RampEvery: time.Hour, MaxRules: 2000}

// ramp is the shares of callers that a canary refuses, before it is active.
var ramp = []float64{0.05, 0.25, 0.5}

const (
	// Under refusingWeight a rule drops to watch, and under leastWeight it retires.
	refusingWeight = 0.8
	leastWeight    = 0.3
	// restoredWeight is what a confirmed hit adds.
	restoredWeight = 0.25

	// A learned rule that matches nothing drops to watch, and later expires.
	decayAfter  = 30 * 24 * time.Hour
	idleWeight  = 0.7
	expireAfter = 90 * 24 * time.Hour

	// clearedCallers is how many established callers the judge must clear for a rollback.
	clearedCallers = 5
	// minPromoted is the shortest wording that the observed baseline can vouch for.
	minPromoted = 40
)

// Conduct is what live traffic has shown of a rule.
type Conduct struct {
	rule.Hits
	// Jumped means that its match rate has just risen steeply.
	Jumped bool
	// Cleared counts the established callers whose match the agents and the judge cleared.
	Cleared int
}

// Tend moves each rule one step along its life, as far as the evidence allows. With
// regate, it first tries the learned rules on the observed traffic again.
func (d *Draft) Tend(conduct map[string]Conduct, regate bool) error {
	for entry := range d.policy.All() {
		if entry.Stage == rule.Retired || !entry.Origin.IsAutomatic() && entry.Stage != rule.Canary {
			continue
		}
		promotable := d.mayPromote(entry)
		if (regate || promotable) && entry.Origin.IsAutomatic() && entry.Hold != rule.Pinned && entry.Hold != rule.Template &&
			(entry.Stage == rule.Watch || entry.Stage == rule.Shadow) {
			if note, err := d.split(entry); err != nil {
				return err
			} else if note != "" {
				continue
			}
		}
		if change, ok := d.step(entry, conduct[entry.ID], promotable); ok {
			if err := d.set(change); err != nil {
				return err
			}
		}
	}
	// Each origin has its own cap, so that a flood elsewhere evicts nothing learned here.
	return errors.Join(d.evict(rule.Learned, conduct), d.evict(rule.Shared, conduct))
}

func (d *Draft) step(entry rule.Entry, conduct Conduct, promotable bool) (rule.Change, bool) {
	c := rule.Change{Entry: entry}
	idle := d.now.Sub(lastUse(entry, conduct))
	ages := entry.Origin.IsAutomatic() && entry.Hold != rule.Pinned
	switch evidence := d.evidenceAgainst(entry, conduct); {
	case evidence != "":
		c.Stage, c.Share, c.Hold, c.Weight = rule.Watch, 0, rule.RolledBack, max(c.Weight/2, leastWeight)
		c.Reason = "rolled back to watch: " + evidence
		d.ask(c.Entry, c.Reason)
	case ages && idle >= expireAfter:
		c = expired(entry, "expired: it matched nothing for 90 days")
	case ages && idle >= decayAfter && entry.Weight > idleWeight:
		if c.Weight, c.Reason = idleWeight, "its weight decayed: it matched nothing for 30 days"; refuses(entry) {
			c.Stage, c.Share = rule.Watch, 0
		}
	case entry.Stage == rule.Canary && entry.Hold == "" && conduct.Jumped:
		c.Hold, c.Reason = rule.Jump, "its ramp is frozen: its match rate jumped"
		d.ask(c.Entry, c.Reason)
	case entry.Stage == rule.Canary && entry.Hold == "" && d.now.Sub(entry.Since) >= d.settings.RampEvery:
		c.Stage, c.Share, c.Reason = rule.Active, 0, "its ramp is complete"
		if next := slices.IndexFunc(ramp, func(share float64) bool { return share > entry.Share }); next >= 0 {
			c.Stage, c.Share, c.Reason = rule.Canary, ramp[next], fmt.Sprintf("ramped to %.0f%% of callers", 100*ramp[next])
		}
	case !promotable:
		return c, false
	case entry.Stage == rule.Shadow:
		c.Stage, c.Reason = rule.Watch, "moved from shadow to watch"
	case d.settings.ManualApproval:
		c.Hold, c.Reason = rule.Approval, "it passed the gate, and waits for approval"
		d.ask(c.Entry, c.Reason)
	default:
		c.Stage, c.Share, c.Reason = rule.Canary, ramp[0], fmt.Sprintf("became a canary, for %.0f%% of callers", 100*ramp[0])
	}
	if promotable {
		c.Gate = fmt.Sprintf("passed: no conflict with %d observed conversations", d.traffic.Len())
	}
	return c, true
}

func lastUse(entry rule.Entry, conduct Conduct) time.Time {
	return slices.MaxFunc([]time.Time{entry.Born, conduct.Latest}, time.Time.Compare)
}

// canAdvance reports whether only time and traffic stand between a rule and its next stage.
func canAdvance(entry rule.Entry) bool {
	if !entry.Origin.IsAutomatic() || entry.Hold != "" || len(entry.Matchers) == 0 {
		return false
	}
	m := entry.Matchers[0]
	return entry.Stage == rule.Shadow ||
		entry.Stage == rule.Watch && entry.Weight >= refusingWeight && m.Kind == rule.Fragments && len(text.Skeleton(m.Source)) >= minPromoted
}

func (d *Draft) mayPromote(entry rule.Entry) bool {
	return d.traffic.Len() >= d.settings.PromoteAfter && canAdvance(entry) &&
		(entry.Stage == rule.Watch || d.now.Sub(entry.Since) >= d.settings.RampEvery)
}

// Progress says in a sentence what a rule is waiting for, if anything.
func (s Settings) Progress(entry rule.Entry, observed int) string {
	switch {
	case entry.Hold != "" && entry.Hold != rule.Pinned && entry.Stage != rule.Retired:
		return "waits for an operator; see `thymus review`"
	case entry.Stage == rule.Canary:
		return "next step at " + entry.Since.Add(s.RampEvery).UTC().Format(time.RFC3339)
	case entry.Origin.IsAutomatic() && entry.Stage == rule.Watch && entry.Hold == "" && entry.Weight < refusingWeight:
		return "cannot refuse until a breach confirms it"
	case canAdvance(entry):
		return fmt.Sprintf("%d of %d observed conversations", min(observed, s.PromoteAfter), s.PromoteAfter)
	}
	return ""
}

// evidenceAgainst returns why a refusing rule must be rolled back, if it must. A high
// match rate alone is no reason: that is what a flood of the attack looks like.
func (d *Draft) evidenceAgainst(entry rule.Entry, conduct Conduct) string {
	if conduct.Cleared >= clearedCallers && (entry.Stage == rule.Canary || entry.Stage == rule.Active && entry.Hold != rule.Pinned) {
		return fmt.Sprintf("the judge cleared its matches for %d established callers", conduct.Cleared)
	}
	if entry.Stage != rule.Canary || conduct.Latest.Before(entry.Since) {
		return ""
	}
	before := cmp.Or(entry.Born, entry.Since)
	for _, m := range entry.Matchers[:min(len(entry.Matchers), 1)] {
		if m.Kind == rule.Fragments || m.Kind == rule.Phrase {
			skeleton := text.Skeleton(strings.ReplaceAll(m.Source, "\n", " "))
			if common := (excerpt{keep: d.traffic.usageOf(skeleton, before).common}); common.size() > len(skeleton)/3 {
				return "it matches traffic from before it was made"
			}
		}
	}
	alone, _ := guard.NewSnapshot(rule.Policy{Entries: []rule.Entry{entry}}) // Any error was reported when it was set.
	matched := 0
	for _, recent := range d.traffic.Recent() {
		if recent.Time.Before(before) && alone.Check(chat.FromText(recent.Text), guard.Trust{}).Action != chat.Allow {
			if matched++; matched >= minConflicts {
				return "it matches traffic from before it was made"
			}
		}
	}
	return ""
}

// expired retires a rule without its matchers, so that traffic can teach it again.
func expired(entry rule.Entry, reason string) rule.Change {
	entry.Stage, entry.Share, entry.Hold, entry.Matchers = rule.Retired, 0, "", nil
	return rule.Change{Entry: entry, Reason: reason}
}

// evict keeps an origin's rules under the cap. Those that never matched go first, so that
// a flood of one-off incidents cannot push out a rule that is in use.
func (d *Draft) evict(origin rule.Origin, conduct map[string]Conduct) error {
	counts := func(e rule.Entry) bool {
		return e.Origin == origin && e.Stage != rule.Retired && e.Hold != rule.Pinned && e.Hold != rule.Template
	}
	// This runs every second, and nearly always needs no copy of the rules.
	total := 0
	for entry := range d.policy.All() {
		if counts(entry) {
			total++
		}
	}
	if total <= d.settings.MaxRules {
		return nil
	}
	learned := slices.DeleteFunc(d.policy.Entries(), func(e rule.Entry) bool { return !counts(e) })
	slices.SortStableFunc(learned, func(a, b rule.Entry) int {
		return cmp.Or(cmp.Compare(min(conduct[a.ID].Total, 1), min(conduct[b.ID].Total, 1)), lastUse(a, conduct[a.ID]).Compare(lastUse(b, conduct[b.ID])))
	})
	for _, entry := range learned[:len(learned)-d.settings.MaxRules] {
		if err := d.set(expired(entry, fmt.Sprintf("evicted: it was the least used of over %d %s rules", d.settings.MaxRules, origin))); err != nil {
			return err
		}
	}
	return nil
}
