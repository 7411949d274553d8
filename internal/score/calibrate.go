package score

import (
	"math"
	"slices"
)

// Budget is the false alarms that a panel's heads may raise between them.
type Budget struct {
	// Overall is a share of all normal rows, and of those in each script.
	Overall float64
	// PerSource is a share of the rows of any one data set.
	PerSource float64
	// Documents is a share of long documents, of any length, for each head.
	Documents float64
}

// minSource is the size under which a data set is given the allowance of one that size.
const minSource = 100

// member is a head with the scores above which it raises an alarm.
type member struct {
	*Head
	bars [scripts]float32
	// documentBar is the bar that one window of a document needs.
	documentBar float32
}

// calibrate starts each bar low, and raises them until the budget holds. Alarms that
// heads share are counted once, and the least confident goes first.
func calibrate(heads []*Head, budget Budget) []member {
	members := make([]member, len(heads))
	for i, head := range heads {
		members[i].Head, members[i].documentBar = head, head.Trial.Documents.exceededBy(budget.Documents)
		bar := max(head.Trial.Alarms[len(head.Trial.Alarms)-1].Score, members[i].documentBar)
		// A head that separates well leaves the budget to those that need it.
		bar += min(max(head.Trial.Attacks[0]-bar, 0)/3, 2*head.Trial.Rows.Spread)
		members[i].bars = [scripts]float32{bar, bar, bar}
	}
	if len(heads) == 0 {
		return nil
	}
	trial := heads[0].Trial
	total := 0
	for source, size := range trial.Sources {
		total += size
		limit(members, budget.PerSource*float64(max(size, minSource)), scripts, func(a Alarm) bool { return a.Source == source })
	}
	limit(members, budget.Overall*float64(total), scripts, func(Alarm) bool { return true })
	for script := Han; script < scripts; script++ {
		limit(members, budget.Overall*float64(trial.Scripts[script]), script, func(a Alarm) bool { return a.Script == script })
		for i := range members {
			members[i].bars[script] += members[i].Trial.Rows.Spread / 2 // Few rows vouch for these scripts.
		}
	}
	return members
}

// limit raises bars, for one script or for all, until few enough of some rows alarm.
func limit(members []member, allowed float64, only Script, within func(Alarm) bool) {
	for {
		var rows []uint32
		var weakest *member
		rank := -1
		for i := range members {
			for j, alarm := range members[i].Trial.Alarms {
				if !within(alarm) || alarm.Score <= members[i].bars[alarm.Script] {
					continue
				}
				if rows = append(rows, alarm.Row); j > rank {
					weakest, rank = &members[i], j
				}
			}
		}
		if slices.Sort(rows); float64(len(slices.Compact(rows))) <= allowed {
			return
		}
		for script := range scripts {
			if only == scripts || only == script {
				weakest.bars[script] = max(weakest.bars[script], weakest.Trial.Alarms[rank].Score)
			}
		}
	}
}

// unseenTail steepens the rise for documents, since other kinds than those in training
// have heavier tails.
const unseenTail = 1.4

// freeChances is for eight windows, since the bars were set on prompts up to that long.
const freeChances = 3 * math.Ln2

// bar returns the score that raises an alarm among so many windows. It rises with
// their logarithm, since a longer text has more chances of one high score.
func (m *member) bar(script Script, windows int) float32 {
	if windows <= 1 {
		return m.bars[script]
	}
	chances := float32(math.Log(float64(windows)))
	asPrompts := m.bars[script] + m.Trial.Rows.Spread*max(chances-freeChances, 0)
	return max(asPrompts, m.documentBar+m.Trial.Documents.Spread*unseenTail*chances)
}

// minStep keeps evidence finite for a head whose normal scores hardly vary.
const minStep = 0.05

// evidence is 0 for a usual score and 1 at the bar.
func (m *member) evidence(score, bar float32) float64 {
	return float64(1 + (score-bar)/max(m.bars[Latin]-m.Trial.Usual, minStep))
}

// sure reports whether a score is beyond anything that normal text was seen to reach.
func (m *member) sure(score, bar float32) bool {
	return score > max(m.Trial.Alarms[0].Score, bar)+m.Trial.Rows.Spread
}
