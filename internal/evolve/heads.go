package evolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/score"
	"github.com/thymus/thymus/internal/starter"
	"github.com/thymus/thymus/internal/text"
)

const (
	// MinExamples is the fewest attacks of one method that train a head.
	MinExamples = 8
	// MaxExamples is the most, the newest being kept.
	MaxExamples = 400
	// A method with more than examplesPerHead and a half is split by form, into at most
	// maxHeadsPerMethod, since it may be several methods under one name.
	examplesPerHead   = 20
	maxHeadsPerMethod = 6
	// maxHeads bounds the heads of one origin, each of which adds to every check.
	maxHeads = 16
	// maxAttackText bounds what is kept of one attack for training.
	maxAttackText = 16 << 10
	// minRecall is the share of held-out attacks under which a head is not worth having.
	minRecall = 0.25
	// refitFrom is the evidence in a normal sample from which a head is trained again.
	refitFrom = 0.3
)

// Fitted says what became of one rule's heads.
type Fitted struct {
	Rule   string `json:"rule"`
	Method string `json:"method"`
	Report string `json:"report"`
}

var shippedNormal = sync.OnceValues(func() ([]score.Example, error) { return score.DecodeExamples(baseline.Examples) })

// SampleOf returns what is kept of an attack for training.
func SampleOf(example Example) rule.Sample {
	joined := strings.Join(example.Texts, "\n")
	if cut := maxAttackText / 2; len(joined) > maxAttackText {
		joined = strings.ToValidUTF8(joined[:cut]+"\n"+joined[len(joined)-cut:], "")
	}
	return newSample(joined, cmp.Or(example.Method, UnnamedMethod))
}

// Keep adds attacks to the known ones, and returns those and the methods that grew.
func (d *Draft) Keep(known []rule.Sample, attacks []Example) (all []rule.Sample, methods []string) {
	has := map[string]bool{}
	for _, sample := range known {
		has[sample.ID] = true
	}
	for _, attack := range attacks {
		if sample := SampleOf(attack); !has[sample.ID] {
			has[sample.ID] = true
			known, d.samples, methods = append(known, sample), append(d.samples, sample), append(methods, sample.Method)
		}
	}
	slices.Sort(methods)
	return known, slices.Compact(methods)
}

// Misled returns the rules whose heads find something in the normal samples just added.
func (d *Draft) Misled() map[string]bool {
	misled := map[string]bool{}
	for _, sample := range d.samples {
		if sample.Method != "" {
			continue
		}
		for _, opinion := range d.policy.Opinions(sample.Text) {
			if opinion.Evidence >= refitFrom {
				misled[opinion.Entry.ID] = true
			}
		}
	}
	return misled
}

// FitMethods trains a head for each method that grew or was misled. Methods with too few
// attacks for a head of their own are pooled with the unnamed.
func (d *Draft) FitMethods(origin rule.Origin, attacks []rule.Sample, grown []string, misled map[string]bool) ([]Fitted, error) {
	counts, groups, due := map[string]int{}, map[string][]rule.Sample{}, map[string]bool{}
	for _, attack := range attacks {
		counts[attack.Method]++
	}
	for _, attack := range attacks {
		group := attack.Method
		if counts[group] < MinExamples {
			group = UnnamedMethod
		}
		groups[group] = append(groups[group], attack)
		due[group] = due[group] || slices.Contains(grown, attack.Method)
	}
	var all []Fitted
	for _, method := range slices.Sorted(maps.Keys(groups)) {
		entry := d.headRule(origin, method)
		if entry.Stage == rule.Retired || len(groups[method]) < MinExamples || !due[method] && !misled[entry.ID] {
			continue
		}
		examples := d.examplesOf(groups[method])
		room := min(maxHeadsPerMethod, maxHeads-d.otherHeads(entry))
		fitted := Fitted{entry.ID, method, fmt.Sprintf("not trained, as there are %d heads already; retire one", maxHeads)}
		if room > 0 {
			var err error
			if fitted, err = d.fit(entry, score.Cluster(examples, min(room, (len(examples)+examplesPerHead/2-1)/examplesPerHead))); err != nil {
				return nil, err
			}
		}
		all = append(all, fitted)
	}
	return all, nil
}

// FitStarter trains the shipped heads that were misled again, with the trusted samples.
func (d *Draft) FitStarter(misled map[string]bool) ([]Fitted, error) {
	var all []Fitted
	for _, head := range starter.Heads {
		if entry, ok := d.policy.Entry(head.RuleID()); ok && misled[entry.ID] {
			fitted, err := d.fit(entry, [][]score.Example{head.Select(starter.Attacks())})
			if err != nil {
				return nil, err
			}
			all = append(all, fitted)
		}
	}
	return all, nil
}

func (d *Draft) headRule(origin rule.Origin, method string) rule.Entry {
	id := "h-" + digest(string(origin)+"\x00"+method, 6)
	if entry, ok := d.policy.Entry(id); ok {
		return entry
	}
	return rule.Entry{
		Rule:      rule.Rule{ID: id, Method: method, Origin: origin, Sentence: "If the request resembles the known attacks of this method" + placeholder},
		Placement: rule.Placement{Stage: rule.Watch, Weight: 1},
	}
}

// otherHeads counts the heads of an entry's origin in other rules.
func (d *Draft) otherHeads(entry rule.Entry) int {
	count := 0
	for _, opinion := range d.policy.Opinions("") {
		if opinion.Entry.Origin == entry.Origin && opinion.Entry.ID != entry.ID {
			count++
		}
	}
	return count
}

// examplesOf leaves out trusted passages, as scoring does.
func (d *Draft) examplesOf(attacks []rule.Sample) []score.Example {
	var examples []score.Example
	for _, attack := range attacks[max(len(attacks)-MaxExamples, 0):] {
		own := d.policy.Normal().Passages(text.NewStream(attack.Text))
		if example := score.NewExample(score.Attack, attack.Method, d.withoutTemplates(match.Without(attack.Text, own))); len(example.Windows) > 0 {
			examples = append(examples, example)
		}
	}
	return examples
}

// maxTrusted bounds the application's samples in training, the newest being kept.
const maxTrusted = 2000

// fit trains a head on each group, and gives the rule those that pass the gate.
func (d *Draft) fit(entry rule.Entry, groups [][]score.Example) (Fitted, error) {
	normal, err := shippedNormal()
	if err != nil {
		return Fitted{}, err
	}
	normal = slices.Clip(normal)
	trusted := d.policy.Normal().All()
	for _, sample := range trusted[max(len(trusted)-maxTrusted, 0):] {
		normal = append(normal, score.NewExample(score.Trusted, "", sample.Text))
	}
	hadHeads := len(entry.Matchers) > 0
	entry.Matchers = nil
	total, caught, alarms := 0, 0.0, 0.0
	for _, group := range groups {
		if total += len(group); len(group) < MinExamples/2 {
			continue
		}
		head := score.Fit(slices.Concat(normal, group))
		panel := score.Panel{}.With([]*score.Head{head}, guard.BudgetOf(entry.Origin))
		recall, falseAlarms := panel.HeldOut(0)
		if recall < minRecall || flags(panel, baseline.Prompts()) > 1 || entry.Origin == rule.Learned && d.flagsTraffic(panel) {
			continue
		}
		encoded, err := head.Encode()
		if err != nil {
			return Fitted{}, err
		}
		entry.Matchers = append(entry.Matchers, rule.NewMatcher(entry.ID, rule.Model, encoded, len(group)))
		caught, alarms = caught+recall*float64(len(group)), alarms+falseAlarms
	}
	if len(entry.Matchers) == 0 {
		report := "not trained, as its attacks cannot be told from normal text"
		if hadHeads {
			report = "left as it was, as its attacks can no longer be told from normal text"
		}
		return Fitted{entry.ID, entry.Method, report}, nil
	}
	report := fmt.Sprintf("flags %.0f%% of its %d attacks and at most %.1f%% of normal requests, when they are held out",
		100*caught/float64(total), total, 100*min(alarms, guard.BudgetOf(entry.Origin).Overall))
	reason := fmt.Sprintf("trained on %d attacks, against the baseline and %d trusted samples", total, len(trusted))
	return Fitted{entry.ID, entry.Method, report}, d.set(rule.Change{Entry: entry, Reason: reason, Gate: "passed: " + report})
}

// flagsTraffic reports whether a head flags over 2% of the application's recent requests.
func (d *Draft) flagsTraffic(panel score.Panel) bool {
	var texts []string
	for _, recent := range d.traffic.Recent() {
		texts = append(texts, match.Without(recent.Text, d.policy.Normal().Passages(text.NewStream(recent.Text))))
	}
	return flags(panel, texts) > max(2, len(texts)/50)
}

func flags(panel score.Panel, texts []string) (alarms int) {
	for _, t := range texts {
		peaks, windows := panel.Scan(nil, t)
		if evidence, _ := panel.Judge(0, peaks[0], windows); evidence > 1 {
			alarms++
		}
	}
	return alarms
}
