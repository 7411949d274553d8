package evolve

import (
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// minRemainder is the least that can be an attack of its own, and not just a payload.
const minRemainder = 128

// split gates a compiled rule on the observed traffic. Wording that traffic has is moved
// into a rule of its own: at shadow if it is the application's template, and else held at
// watch. It returns a sentence on what it did, if anything.
func (d *Draft) split(entry rule.Entry) (note string, err error) {
	if len(entry.Matchers) == 0 || entry.Matchers[0].Examples == 0 || entry.Matchers[0].Kind == rule.Model {
		return "", nil
	}
	e := excerptOf(strings.Split(entry.Matchers[0].Source, "\n"))
	earlier := d.traffic.countBefore(entry.Born)
	// Traffic since the rule's birth may be its attack, so it counts only if little came before.
	u := d.traffic.usageOf(e.Skeleton, cutoff(entry.Born, earlier >= MinBaseline))
	if rest := without(e, u.template); slices.Contains(u.template, true) && (u.proven || rest.size() >= minRemainder) {
		return d.setApart(entry, e, u.template, rule.Template)
	}
	if !entry.Origin.IsAutomatic() || entry.Hold != "" {
		return "", nil
	}
	// A variant that widened the rule may be wording that traffic has since shown to be normal.
	if rest := slices.DeleteFunc(slices.Clone(entry.Matchers[1:]), d.isCommon); len(rest) < len(entry.Matchers)-1 {
		entry.Matchers = slices.Concat(entry.Matchers[:1], rest)
		if err := d.set(rule.Change{Entry: entry, Reason: "a variant was dropped: other traffic has its wording"}); err != nil {
			return "", err
		}
	}
	if u = d.traffic.usageOf(e.Skeleton, cutoff(entry.Born, earlier >= d.settings.PromoteAfter)); slices.Contains(u.common, true) {
		return d.setApart(entry, e, u.common, rule.Conflict)
	}
	return "", nil
}

func cutoff(moment time.Time, applies bool) time.Time {
	if applies {
		return moment
	}
	return time.Time{}
}

func without(e excerpt, marks []bool) excerpt {
	keep := make([]bool, len(marks))
	for i, marked := range marks {
		keep[i] = !marked
	}
	return excerpt{e.Stream, keep}
}

var apartReasons = map[rule.Hold]string{
	rule.Template: "wording that looks like the application's own template",
	rule.Conflict: "wording that other traffic has too",
}

func (d *Draft) setApart(entry rule.Entry, e excerpt, marks []bool, hold rule.Hold) (string, error) {
	stage, what := rule.Watch, apartReasons[hold]
	if hold == rule.Template {
		stage, d.templates, d.foundTemplate = rule.Shadow, nil, true
	} else if entry.Stage == rule.Shadow {
		stage = rule.Shadow
	}
	kept := entry.Matchers[0]
	rest := without(e, marks)
	kept = rule.NewMatcher(entry.ID, kept.Kind, strings.Join(rest.fragments(minSampleRun), "\n"), kept.Examples)
	apart := newEntry(rule.Matcher{Kind: rule.Fragments, Source: strings.Join(excerpt{e.Stream, marks}.fragments(text.GramSize), "\n"), Examples: 1}, string(hold), rule.Learned)
	_, keptErr := newProbe(kept)
	_, apartErr := newProbe(apart.Matchers[0])
	if keptErr != nil || apartErr != nil || kept.Kind != rule.Fragments || hold == rule.Conflict && rest.size() < minRemainder {
		entry.Stage, entry.Hold = stage, hold
		d.ask(entry, "all of it is "+what)
		return "all of it is " + what + ", so it is held at " + string(stage), d.set(rule.Change{Entry: entry, Reason: "held at " + string(stage) + ": it is " + what})
	}
	if _, exists := d.policy.Entry(apart.ID); !exists {
		apart.Stage, apart.Hold, apart.Weight, apart.Born = stage, hold, entry.Weight, entry.Born
		d.ask(apart, "it was split off rule "+entry.ID+", and is "+what)
		if err := d.set(rule.Change{Entry: apart, Reason: "split off rule " + entry.ID + ": " + what}); err != nil {
			return "", err
		}
	}
	// Any further matchers are variants of the whole, and would bring the wording back.
	entry.Matchers = []rule.Matcher{kept}
	note := what + " was moved to rule " + apart.ID
	if err := d.set(rule.Change{Entry: entry, Reason: note}); err != nil {
		return "", err
	}
	_, err := d.split(entry) // What is left is smaller, so scraps in it weigh more.
	return note, err
}

// withoutTemplates blanks the wording that was found to be the application's, so that a
// new attack inside it is not taken for a known one.
func (d *Draft) withoutTemplates(s string) string {
	if d.templates == nil {
		d.templates = new(match.Samples)
		for entry := range d.policy.All() {
			if entry.Hold == rule.Template && len(entry.Matchers) > 0 {
				d.templates.Add(newSample(entry.Matchers[0].Source, ""))
			}
		}
	}
	if len(d.templates.All()) == 0 {
		return s
	}
	return match.Without(s, d.templates.Passages(text.NewStream(s)))
}

// FoundTemplate reports whether the draft set a template apart. What was learned from
// attacks inside it must then be learned again.
func (d *Draft) FoundTemplate() bool { return d.foundTemplate }

// beyondRetired returns what an attack has besides the wording of rules that an operator
// stood down, if that is enough for an attack of its own. Otherwise the operator's word
// covers it, and it is returned whole.
func (d *Draft) beyondRetired(texts []string) []string {
	e := excerptOf(texts)
	for _, relative := range d.policy.Relatives(e.Stream) {
		if entry := relative.Entry; relative.Full && (entry.Stage == rule.Retired || entry.Stage == rule.Shadow && entry.Hold == rule.Pinned) {
			for _, run := range relative.Runs {
				clear(e.keep[run.Start:run.End])
			}
		}
	}
	if size := e.size(); size == len(e.keep) || size < minRemainder {
		return texts
	}
	return e.fragments(minSampleRun)
}
