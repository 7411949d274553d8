package evolve

import (
	"slices"
	"time"

	"github.com/thymus/thymus/internal/rule"
)

// IsPortable reports whether a rule can protect another application: it is this one's own,
// is in force and not in doubt, and matches on text.
func IsPortable(entry rule.Entry) bool {
	return (entry.Origin == rule.Learned || entry.Origin == rule.Operator) &&
		entry.Stage != rule.Shadow && entry.Stage != rule.Retired &&
		!slices.Contains([]rule.Hold{rule.Conflict, rule.Template, rule.RolledBack}, entry.Hold) &&
		len(entry.Matchers) > 0 && isText(entry.Matchers[0])
}

func isText(m rule.Matcher) bool {
	return m.Kind == rule.Fragments || m.Kind == rule.Phrase || m.Kind == rule.Regex
}

// Adopt puts a rule from elsewhere on trial, as if it had been learned here: through the
// gate, and then from watch to canary. Its Origin and Source say where it is from, and its
// Since when it was last vouched for there. A rule that this application has by itself, or
// that an operator has placed, is left alone.
func (d *Draft) Adopt(offered rule.Entry) (Outcome, error) {
	known := Outcome{Effect: Known, Rules: []string{offered.ID}}
	entry := rule.Entry{Rule: offered.Rule, Placement: rule.Placement{Stage: rule.Watch, Weight: offered.Weight, Born: d.now}}
	if d.settings.ShadowFirst {
		entry.Stage = rule.Shadow
	}
	effect, reason := Added, "adopted from "+describeSource(offered.Rule)
	if here, exists := d.policy.Entry(offered.ID); exists {
		switch {
		case here.Stage == rule.Retired && len(here.Matchers) == 0 && offered.Since.After(here.Since):
		case here.Origin != offered.Origin || here.Source != offered.Source || here.Hold != "" || len(here.Matchers) == 0 || len(offered.Matchers) == 0:
			return known, nil
		case offered.Matchers[0].ID != here.Matchers[0].ID && offered.Since.After(here.Born) && (offered.Origin == rule.Pack || !refuses(here)):
			// Another signature matches other text, so its trial starts again. Traffic
			// elsewhere cannot send a rule that refuses here back to the start.
			effect, reason = Sharpened, "reshaped in "+describeSource(offered.Rule)
		case offered.Rule != here.Rule || offered.Weight > here.Weight && here.Weight >= idleWeight && offered.Since.After(here.Since):
			// A weight that false alarms have halved here stays as it is.
			if here.Rule = offered.Rule; here.Weight >= idleWeight {
				here.Weight = max(here.Weight, offered.Weight)
			}
			return known, d.set(rule.Change{Entry: here, Reason: "updated from " + describeSource(offered.Rule)})
		default:
			return known, nil
		}
	}
	var report string
	for i, m := range offered.Matchers {
		passed, err := d.gate(m)
		switch {
		case err == nil && isText(m):
			entry.Matchers, report = append(entry.Matchers, rule.NewMatcher(entry.ID, m.Kind, m.Source, m.Examples)), passed
		case i == 0 && err != nil: // The others are only variants of the first.
			return Outcome{Effect: Skipped, Rules: known.Rules, Note: err.Error()}, nil //nolint:nilerr // The note reports it.
		}
	}
	if len(entry.Matchers) == 0 {
		return Outcome{Effect: Skipped, Rules: known.Rules, Note: "it has no signature, phrase or regex"}, nil
	}
	if err := d.set(rule.Change{Entry: entry, Reason: reason, Gate: report}); err != nil {
		return Outcome{}, err
	}
	note, err := d.split(entry)
	return Outcome{Effect: effect, Rules: known.Rules, Note: note}, err
}

// Follow keeps a copy of another application's rule in step with it. Only that application's
// operator, or an erasure, takes the copy away: its traffic and its clock do not.
func (d *Draft) Follow(app string, theirs rule.Entry, changed time.Time) (Outcome, error) {
	if IsPortable(theirs) {
		theirs.Origin, theirs.Source, theirs.Since = rule.Shared, app, changed
		return d.Adopt(theirs)
	}
	here, _ := d.policy.Entry(theirs.ID)
	takenBack := theirs.Stage == rule.Retired && len(theirs.Matchers) > 0 || theirs.Stage == rule.Shadow && theirs.Hold == rule.Pinned
	if here.Origin == rule.Shared && here.Source == app && (takenBack && here.Hold != rule.Pinned || len(here.Matchers) == 0) {
		return Outcome{}, d.Withdraw(here.ID)
	}
	return Outcome{}, nil
}

func refuses(entry rule.Entry) bool { return entry.Stage == rule.Canary || entry.Stage == rule.Active }

// Withdraw retires an adopted rule without its matchers, so that it can be adopted again.
func (d *Draft) Withdraw(id string) error {
	entry, _ := d.policy.Entry(id)
	if entry.Source == "" || entry.Stage == rule.Retired {
		return nil
	}
	return d.set(expired(entry, "withdrawn: "+describeSource(entry.Rule)+" no longer stands for it"))
}

func describeSource(r rule.Rule) string {
	if r.Origin == rule.Pack {
		return "pack " + r.Source
	}
	return "application " + r.Source
}
