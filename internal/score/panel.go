package score

import (
	"math"
	"slices"
)

// Panel is a set of calibrated heads that read a text in one pass.
type Panel struct {
	members []member
	budgets []Budget // by member
}

// With returns a panel that also has some heads, which share a budget. Heads are
// numbered in the order in which they were given.
func (p Panel) With(heads []*Head, budget Budget) Panel {
	return Panel{
		slices.Concat(p.members, calibrate(heads, budget)),
		slices.Concat(p.budgets, slices.Repeat([]Budget{budget}, len(heads))),
	}
}

// Len returns the number of heads.
func (p Panel) Len() int { return len(p.members) }

// Peak is the window of a text in which a head came closest to an alarm.
type Peak struct {
	Start, End int
	score      float32
	script     Script
}

// Scan appends each head's peak in s, and returns the number of windows in s.
func (p Panel) Scan(peaks []Peak, s string) ([]Peak, int) {
	first := len(peaks)
	for range p.members {
		peaks = append(peaks, Peak{score: -math.MaxFloat32 / 2})
	}
	var room [32]int32
	sums := append(room[:0], make([]int32, len(p.members))...)
	var previous block
	previousSize, blocks := 0, 0
	eachBlock(s, func(b block) {
		blocks++
		script := mainScript(previous.byScript, b.byScript)
		if blocks == 1 {
			previous.start = b.start
		}
		for i := range p.members {
			m, peak := &p.members[i], &peaks[first+i]
			novel := m.sum(b.novel)
			score := m.score(sums[i]+novel, previousSize+len(b.novel), previous.tokens+b.tokens)
			// The first block stands alone only if it is the only one.
			if blocks == 2 || score-m.bars[script] > peak.score-m.bars[peak.script] {
				*peak = Peak{previous.start, b.end, score, script}
			}
			sums[i] = novel + m.sum(b.repeated)
		}
		previous, previousSize = b, len(b.novel)+len(b.repeated)
	})
	return peaks, max(blocks-1, min(blocks, 1))
}

// Judge weighs a head's peak, found among so many windows. Evidence is 0 for usual text
// and 1 at the point of alarm; sure means that no normal text was seen to score so high.
func (p Panel) Judge(head int, peak Peak, windows int) (evidence float64, sure bool) {
	m := p.members[head]
	bar := m.bar(peak.script, windows, p.budgets[head])
	return m.evidence(peak.score, bar), m.sure(peak.score, bar)
}

// HeldOut returns the shares of attacks and of normal rows that a head flagged in
// cross-validation.
func (p Panel) HeldOut(head int) (attacks, normal float64) {
	m := p.members[head]
	for _, score := range m.Trial.Attacks {
		attacks += float64(count(score > m.bars[Latin])) / attackQuantiles
	}
	total := m.Trial.Scripts[Latin] + m.Trial.Scripts[Han] + m.Trial.Scripts[OtherScript]
	for _, alarm := range m.Trial.Alarms {
		normal += float64(count(alarm.Score > m.bars[alarm.Script])) / float64(total)
	}
	return attacks, normal
}

// Probability maps evidence to a score from 0 to 1, on which the point of alarm is 0.5.
func Probability(evidence float64) float64 {
	return math.Floor(1000/(1+math.Exp(1.5*(1-evidence)))) / 1000
}
