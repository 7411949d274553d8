package score

import (
	"math"
	"slices"
	"sync"
)

// Panel is a set of calibrated heads that read a text in one pass.
type Panel struct {
	members []member
	banks   func() []bank
}

// With returns a panel that also has some heads, which share a budget. Heads are
// numbered in the order in which they were given.
func (p Panel) With(heads []*Head, budget Budget) Panel {
	members := slices.Concat(p.members, calibrate(heads, budget))
	return Panel{members, sync.OnceValue(func() []bank { return newBanks(members) })}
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
	first, peaks := len(peaks), slices.Grow(peaks, len(p.members))
	for range p.members {
		peaks = append(peaks, Peak{score: -math.MaxFloat32 / 2})
	}
	if len(p.members) == 0 {
		return peaks, 0
	}
	banks := p.banks()
	var room [4][lanes]int32
	before := append(room[:0], make([][lanes]int32, len(banks))...) // the sums of the block before
	var previous block
	blocks := 0
	eachBlock(s, func(b block) {
		if blocks++; blocks == 1 {
			previous.start = b.start
		}
		script := mainScript(previous.byScript, b.byScript)
		value := norm(len(previous.novel)+len(previous.repeated)+len(b.novel), previous.tokens+b.tokens)
		for number, bank := range banks {
			novel, repeated := bank.sum(b.novel), bank.sum(b.repeated)
			for lane := range min(lanes, len(p.members)-number*lanes) {
				m, peak := &p.members[number*lanes+lane], &peaks[first+number*lanes+lane]
				score := float32(before[number][lane]+novel[lane])*m.Scale*value + m.Bias
				// The first block stands alone only if it is the only one.
				if blocks == 2 || score-m.bars[script] > peak.score-m.bars[peak.script] {
					*peak = Peak{previous.start, b.end, score, script}
				}
				before[number][lane] = novel[lane] + repeated[lane]
			}
		}
		previous = b
	})
	return peaks, max(blocks-1, min(blocks, 1))
}

// Judge weighs a head's peak, found among so many windows. Evidence is 0 for usual text
// and 1 at the point of alarm; sure means that no normal text was seen to score so high.
func (p Panel) Judge(head int, peak Peak, windows int) (evidence float64, sure bool) {
	m := &p.members[head]
	bar := m.bar(peak.script, windows)
	return m.evidence(peak.score, bar), m.sure(peak.score, bar)
}

// HeldOut returns the shares of attacks and of normal rows that a head flagged in
// cross-validation.
func (p Panel) HeldOut(head int) (attacks, normal float64) {
	m := &p.members[head]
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
