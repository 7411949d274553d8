package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/score"
)

// budgets holds the false alarms that the heads of each origin may raise. Each origin
// has its own, so that what traffic teaches cannot raise the bar of another's heads.
var budgets = map[rule.Origin]score.Budget{
	rule.Starter:  {Overall: 0.005, PerSource: 0.02, Documents: 0.001},
	rule.Operator: {Overall: 0.006, PerSource: 0.025, Documents: 0.004},
	rule.Learned:  {Overall: 0.0025, PerSource: 0.01, Documents: 0.001},
}

var origins = []rule.Origin{rule.Starter, rule.Operator, rule.Learned}

// BudgetOf returns the false alarms that an origin's heads share.
func BudgetOf(origin rule.Origin) score.Budget { return budgets[origin] }

// scorer is the heads of the rules that are not retired. It never changes.
type scorer struct {
	// panel calibrates on first use, so that loading many heads does so once.
	panel func() score.Panel
	heads []head // by number in panel
}

type head struct {
	Owner
	*score.Head
}

// setHeads puts a rule's models in place of those that it had, and calibrates again.
func (s *Snapshot) setHeads(entry *rule.Entry) error {
	old := s.scorer.heads
	ofRule := func(h head) bool { return h.Entry.ID == entry.ID }
	isModel := func(m rule.Matcher) bool { return m.Kind == rule.Model }
	if !slices.ContainsFunc(old, ofRule) && !slices.ContainsFunc(entry.Matchers, isModel) {
		return nil
	}
	heads := slices.DeleteFunc(slices.Clone(old), ofRule)
	var errs []error
	for _, matcher := range entry.Matchers {
		if isModel(matcher) && entry.Stage != rule.Retired {
			decoded, err := score.Decode(matcher.Source)
			if err != nil {
				errs = append(errs, fmt.Errorf("rule %s: %w", entry.ID, err))
			} else {
				heads = append(heads, head{Owner{entry, matcher}, decoded})
			}
		}
	}
	// The order breaks ties in calibration, so it must not depend on the order of changes.
	slices.SortStableFunc(heads, func(a, b head) int {
		return cmp.Or(slices.Index(origins, a.Entry.Origin)-slices.Index(origins, b.Entry.Origin), s.byID[a.Entry.ID]-s.byID[b.Entry.ID])
	})
	s.scorer = scorer{heads: heads, panel: sync.OnceValue(func() (panel score.Panel) {
		for _, origin := range origins {
			var group []*score.Head
			for _, h := range heads {
				if h.Entry.Origin == origin {
					group = append(group, h.Head)
				}
			}
			panel = panel.With(group, budgets[origin])
		}
		return panel
	})}
	return errors.Join(errs...)
}

// Prepare does the work that a new set of heads would otherwise leave to the next check.
func (s *Snapshot) Prepare() { s.Opinions("") }

// Opinion is one head's view of a text.
type Opinion struct {
	Owner
	// Evidence is 0 for usual text, and 1 at the point of escalation.
	Evidence float64
}

// Opinions returns what each head makes of a text as it stands, trusted passages and all.
func (s *Snapshot) Opinions(text string) []Opinion {
	if len(s.scorer.heads) == 0 {
		return nil
	}
	panel := s.scorer.panel()
	peaks, windows := panel.Scan(nil, text)
	opinions := make([]Opinion, len(peaks))
	for i, peak := range peaks {
		opinions[i].Owner = s.scorer.heads[i].Owner
		opinions[i].Evidence, _ = panel.Judge(i, peak, windows)
	}
	return opinions
}
