package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/starter"
	"github.com/thymus/thymus/internal/store"
)

// LoggedRevision says who changed the policy, when and why. It holds no prompt.
type LoggedRevision struct {
	Revision int64          `json:"revision"`
	Time     time.Time      `json:"time"`
	Actor    string         `json:"actor"`
	Note     string         `json:"note,omitempty"`
	Incident string         `json:"incident,omitempty"`
	Changes  []LoggedChange `json:"changes"`
	// The ids of the samples that the revision put in force, and took out of it.
	SamplesAdded     []string `json:"samples_added,omitempty"`
	SamplesWithdrawn []string `json:"samples_withdrawn,omitempty"`
}

// LoggedChange is what a revision did to one rule.
type LoggedChange struct {
	Rule   string     `json:"rule"`
	Stage  rule.Stage `json:"stage"`
	Reason string     `json:"reason"`
	Gate   string     `json:"gate,omitempty"`
}

// Log returns the revisions below before, or the newest if that is 0, newest first.
func (e *Engine) Log(ctx context.Context, before int64, limit int) ([]LoggedRevision, error) {
	stored, err := e.store.Log(ctx, e.cfg.App, cmp.Or(before, math.MaxInt64), limit)
	log := make([]LoggedRevision, len(stored))
	for i, l := range stored {
		log[i] = logged(l.Revision)
		log[i].Note, log[i].SamplesAdded, log[i].SamplesWithdrawn = l.Note, l.Added, l.Withdrawn
	}
	return log, err
}

func logged(r rule.Revision) LoggedRevision {
	l := LoggedRevision{Revision: r.Number, Time: r.Time, Actor: r.Actor, Incident: r.Incident, Changes: []LoggedChange{}}
	for _, change := range r.Changes {
		l.Changes = append(l.Changes, LoggedChange{change.ID, change.Stage, change.Reason, change.Gate})
	}
	return l
}

// Diff is how the policy differs between two revisions.
type Diff struct {
	From  int64      `json:"from"`
	To    int64      `json:"to"`
	Rules []RuleDiff `json:"rules"`
	// The samples that came into force, and went out of it.
	SamplesAdded     []rule.Sample `json:"samples_added,omitempty"`
	SamplesWithdrawn []rule.Sample `json:"samples_withdrawn,omitempty"`
}

// RuleDiff is a rule on both sides of a Diff.
type RuleDiff struct {
	// Before is nil for a rule that did not exist.
	Before *rule.Entry `json:"before,omitempty"`
	After  rule.Entry  `json:"after"`
}

// Empty reports whether nothing differs.
func (d Diff) Empty() bool { return len(d.Rules)+len(d.SamplesAdded)+len(d.SamplesWithdrawn) == 0 }

// Diff compares the policy at one revision with that at the same or a later one.
func (e *Engine) Diff(ctx context.Context, from, to int64) (Diff, error) {
	delta, err := e.delta(ctx, from, to)
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{From: from, To: to, Rules: []RuleDiff{}}
	for _, r := range delta.Rules {
		if r.Before == nil || !evolve.SameState(*r.Before, r.After) {
			diff.Rules = append(diff.Rules, RuleDiff{r.Before, r.After})
		}
	}
	for _, sample := range delta.Samples {
		if sample.Added {
			diff.SamplesAdded = append(diff.SamplesAdded, sample.Sample)
		} else {
			diff.SamplesWithdrawn = append(diff.SamplesWithdrawn, sample.Sample)
		}
	}
	return diff, nil
}

// toHead stands for the newest revision.
const toHead = math.MaxInt64

// delta is the store's, checked, and with the starter's rules made whole.
func (e *Engine) delta(ctx context.Context, from, to int64) (store.Delta, error) {
	if from < 0 || to < from {
		return store.Delta{}, mistakef(ErrInvalid, "revisions count up from 1, with 0 for the policy as shipped, and the earlier one comes first")
	}
	delta, err := e.store.Delta(ctx, e.cfg.App, from, to)
	if errors.Is(err, store.ErrPruned) {
		return delta, mistakef(ErrPruned, "the policy at revision %d has been pruned from the audit trail: the oldest that is left is at revision %d",
			from, delta.Horizon)
	}
	if err != nil {
		return delta, err
	}
	isOne := to == from+1
	if to == toHead {
		to = from
	}
	if to > delta.Head {
		return delta, mistakef(ErrNotFound, "there is no revision %d: the newest is %d", to, delta.Head)
	}
	if isOne && len(delta.Rules)+len(delta.Samples) == 0 {
		if app, err := e.store.AppOf(ctx, to); err == nil && app != e.cfg.App {
			return delta, mistakef(ErrNotFound, "revision %d belongs to the application %s, not %s", to, app, e.cfg.App)
		}
	}
	// A starter rule that this release no longer ships has no state to compare.
	delta.Rules = slices.DeleteFunc(delta.Rules, func(r store.RuleDelta) bool {
		return r.Now.Origin == rule.Starter && shippedIndex(r.Now.ID) < 0
	})
	for i, r := range delta.Rules {
		if r.Now.Origin == rule.Starter {
			shipped := starter.Rules()[shippedIndex(r.Now.ID)]
			before := overShipped(shipped, *cmp.Or(r.Before, &shipped))
			delta.Rules[i] = store.RuleDelta{Before: &before, After: overShipped(shipped, r.After), Now: overShipped(shipped, r.Now)}
		}
	}
	return delta, nil
}

// overShipped is resolve for the audit trail, which holds with or without NoStarter.
func overShipped(shipped, stored rule.Entry) rule.Entry {
	if shipped.Placement = stored.Placement; len(stored.Matchers) > 0 {
		shipped.Matchers = stored.Matchers
	}
	return shipped
}
