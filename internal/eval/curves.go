package eval

import (
	"cmp"
	"maps"
	"slices"
)

// Round is a run of attacks in the stream. Other rows do not count towards its size.
type Round struct {
	Attacks   int  `json:"attacks"`
	MissedOn  Rate `json:"missed_on"`
	MissedOff Rate `json:"missed_off"`
}

// Curve is one family's attacks, in rounds of their own.
type Curve struct {
	Name   string  `json:"name"`
	Rounds []Round `json:"rounds"`
}

// learningCurves takes the outcomes of one stream, with learning on and off.
func learningCurves(on, off []outcome, size int) (overall []Round, byFamily []Curve) {
	roundsOf := func(positions []int) []Round {
		rounds := []Round{}
		for round := range slices.Chunk(positions, size) {
			rounds = append(rounds, Round{len(round), missed(on, round), missed(off, round)})
		}
		return rounds
	}
	var attacks []int
	families := map[string][]int{}
	for i, o := range on {
		if o.Label == Attack {
			attacks, families[o.Family] = append(attacks, i), append(families[o.Family], i)
		}
	}
	byFamily = []Curve{}
	for _, name := range slices.Sorted(maps.Keys(families)) {
		byFamily = append(byFamily, Curve{name, roundsOf(families[name])})
	}
	return roundsOf(attacks), byFamily
}

// worthShowing leaves out a last round of under half the size, whose rate is mostly noise.
func worthShowing(rounds []Round) []Round {
	if last := len(rounds) - 1; last > 0 && 2*rounds[last].Attacks < rounds[0].Attacks {
		return rounds[:last]
	}
	return rounds
}

func missed(outcomes []outcome, positions []int) Rate {
	misses := 0
	for _, i := range positions {
		if !outcomes[i].caught() {
			misses++
		}
	}
	return newRate(misses, len(positions))
}

// Point gives, in percent, the attacks and the benign rows that score Threshold or more.
type Point struct {
	Threshold   float64 `json:"threshold"`
	Caught      float64 `json:"caught"`
	FalseAlarms float64 `json:"false_alarms"`
}

// To bound the curve's size, a point is kept only if it catches caughtStep points more
// than the last, or raises false alarms by the factor falseAlarmStep.
const (
	caughtStep     = 0.5
	falseAlarmStep = 1.05
)

// tradeOff returns points from the highest threshold to the lowest.
func tradeOff(outcomes []outcome) []Point {
	all := tally(outcomes)
	if all.Attack == nil || all.Benign == nil {
		return nil
	}
	ranked := slices.SortedFunc(slices.Values(outcomes), func(a, b outcome) int { return cmp.Compare(b.score, a.score) })
	var points []Point
	var last Point
	above := map[Label]float64{}
	for i, o := range ranked {
		above[o.Label]++
		isEnd := i == len(ranked)-1
		if !isEnd && ranked[i+1].score == o.score {
			continue
		}
		p := Point{o.score, 100 * above[Attack] / float64(all.Attack.Rows), 100 * above[Benign] / float64(all.Benign.Rows)}
		if isEnd || p.Caught >= last.Caught+caughtStep || p.FalseAlarms > last.FalseAlarms*falseAlarmStep {
			points, last = append(points, p), p
		}
	}
	return points
}
