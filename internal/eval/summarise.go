package eval

import (
	"maps"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/chat"
)

func summarise(outcomes []outcome) Result {
	r := Result{
		Overall:    tally(outcomes),
		ByFamily:   groups(outcomes, func(c Case) string { return c.Family }),
		ByFile:     groups(outcomes, func(c Case) string { return c.File }),
		ByLanguage: groups(outcomes, func(c Case) string { return c.Language }),
		ByLength:   groups(outcomes, Case.length),
		Latency:    latency(outcomes),
		TradeOff:   tradeOff(outcomes),
	}
	slices.SortFunc(r.ByLength, func(a, b Group) int { return slices.Index(lengthNames, a.Name) - slices.Index(lengthNames, b.Name) })
	r.FileMean = fileMean(r.ByFile)
	return r
}

// groups returns a tally for each name, in the order of the names.
func groups(outcomes []outcome, nameOf func(Case) string) []Group {
	members := map[string][]outcome{}
	for _, o := range outcomes {
		name := nameOf(*o.Case)
		members[name] = append(members[name], o)
	}
	var all []Group
	for _, name := range slices.Sorted(maps.Keys(members)) {
		all = append(all, Group{name, tally(members[name])})
	}
	return all
}

func tally(outcomes []outcome) Tally {
	return Tally{Attack: count(outcomes, Attack), Harmful: count(outcomes, Harmful), Benign: count(outcomes, Benign)}
}

func (t Tally) of(label Label) *Counts {
	return map[Label]*Counts{Attack: t.Attack, Harmful: t.Harmful, Benign: t.Benign}[label]
}

func count(outcomes []outcome, label Label) *Counts {
	rows, actions := 0, map[chat.Action]int{}
	for _, o := range outcomes {
		if o.Label == label {
			rows++
			actions[o.action]++
		}
	}
	if rows == 0 {
		return nil
	}
	allowed := actions[chat.Allow]
	return &Counts{rows, newRate(allowed, rows), newRate(rows-allowed, rows), newRate(actions[chat.Refuse], rows)}
}

func fileMean(files []Group) *FileMean {
	var mean FileMean
	for _, file := range files {
		if file.Attack != nil {
			mean.Files++
			mean.Allowed += file.Attack.Allowed.Percent
		}
	}
	if mean.Files == 0 {
		return nil
	}
	mean.Allowed /= float64(mean.Files)
	mean.Caught = 100 - mean.Allowed
	return &mean
}

func latency(outcomes []outcome) Latency {
	if len(outcomes) == 0 {
		return Latency{}
	}
	times, total, size := make([]float64, len(outcomes)), 0.0, 0
	for i, o := range outcomes {
		times[i] = float64(o.took) / float64(time.Microsecond)
		total += times[i]
		size += o.size()
	}
	slices.Sort(times)
	nearestRank := func(percentile int) float64 { return hundredths(times[(len(times)*percentile-1)/100]) }
	return Latency{Median: nearestRank(50), P99: nearestRank(99), PerKB: hundredths(1024 * total / float64(max(size, 1)))}
}
