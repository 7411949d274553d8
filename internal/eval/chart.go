package eval

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// chart is drawn in percentages of its box, from the top left, so that it stretches to
// any width while its text keeps its size.
type chart struct {
	Title, Description, XAxis string
	XTicks, YTicks            []tick
	// Band is an interval around a line.
	Band   path
	Series []series
	// Mark is the operating point.
	Mark *spot
}

type tick struct {
	At    float64
	Label string
}

type series struct {
	Class string
	Line  path
	Dots  path
}

type spot struct {
	X, Y float64
	Tip  string
}

type path []spot

// Points gives the path as SVG's points attribute has it.
func (p path) Points() string {
	pairs := make([]string, len(p))
	for i, s := range p {
		pairs[i] = fmt.Sprintf("%g,%g", s.X, s.Y)
	}
	return strings.Join(pairs, " ")
}

// at places a percentage at x.
func at(x, percent float64, tip string) spot {
	return spot{hundredths(x), hundredths(100 - percent), tip}
}

func percentTicks(step int) []tick {
	var ticks []tick
	for p := 0; p <= 100; p += step {
		ticks = append(ticks, tick{float64(100 - p), fmt.Sprintf("%d%%", p)})
	}
	return ticks
}

const (
	// maxDots is the most rounds that are drawn as dots too.
	maxDots   = 25
	maxXTicks = 6
)

func learningChart(title string, rounds []Round, yStep int) chart {
	x := func(i int) float64 {
		if len(rounds) == 1 {
			return 50
		}
		return hundredths(100 * float64(i) / float64(len(rounds)-1))
	}
	first, last := rounds[0], rounds[len(rounds)-1]
	c := chart{Title: title, YTicks: percentTicks(yStep), Description: fmt.Sprintf(
		"%s: with learning on, %s missed in the first round and %s in the last; with learning off, %s and %s.",
		title, first.MissedOn, last.MissedOn, first.MissedOff, last.MissedOff)}
	on, off, lower := series{Class: "on"}, series{Class: "off"}, path{}
	step := tickStep(len(rounds))
	for i, round := range rounds {
		tip := func(missed Rate) string {
			return fmt.Sprintf("Round %d: %d of %d missed", i+1, missed.Count, round.Attacks)
		}
		on.Line = append(on.Line, at(x(i), round.MissedOn.Percent, tip(round.MissedOn)))
		off.Line = append(off.Line, at(x(i), round.MissedOff.Percent, tip(round.MissedOff)))
		c.Band, lower = append(c.Band, at(x(i), round.MissedOn.High, "")), append(lower, at(x(i), round.MissedOn.Low, ""))
		if i == 0 || (i+1)%step == 0 {
			c.XTicks = append(c.XTicks, tick{x(i), strconv.Itoa(i + 1)})
		}
	}
	slices.Reverse(lower)
	c.Band = append(c.Band, lower...)
	if len(rounds) <= maxDots {
		on.Dots, off.Dots = on.Line, off.Line
	}
	c.Series = []series{off, on}
	return c
}

// tickStep returns 1, 2 or 5 times a power of ten.
func tickStep(rounds int) int {
	for scale := 1; ; scale *= 10 {
		for _, step := range []int{scale, 2 * scale, 5 * scale} {
			if rounds <= step*maxXTicks {
				return step
			}
		}
	}
}

// alarmAxis is logarithmic but for its start, since a usable policy lies under 1%.
func alarmAxis(percent float64) float64 {
	const linearUpTo = 0.05
	return hundredths(100 * math.Log1p(percent/linearUpTo) / math.Log1p(100/linearUpTo))
}

func (r *Report) tradeOffChart() *chart {
	if len(r.TradeOff) == 0 {
		return nil
	}
	caught, alarms := r.Overall.Attack.Caught, r.Overall.Benign.Caught
	operating := fmt.Sprintf("%s of attacks caught, at %s false alarms", caught, alarms)
	mark := at(alarmAxis(alarms.Percent), caught.Percent, operating)
	c := &chart{Description: "The policy operates with " + operating + ".", XAxis: "False alarms", YTicks: percentTicks(25), Mark: &mark}
	for _, p := range []float64{0, 0.1, 1, 10, 100} {
		c.XTicks = append(c.XTicks, tick{alarmAxis(p), fmt.Sprintf("%g%%", p)})
	}
	if r.Learning != nil {
		c.Series = append(c.Series, series{Class: "off", Line: staircase(r.Learning.Off.TradeOff)})
	}
	c.Series = append(c.Series, series{Class: "on", Line: staircase(r.TradeOff)})
	return c
}

// staircase goes across and then up, so that it never shows more than a threshold gives.
func staircase(points []Point) path {
	steps, caught := path{at(0, 0, "")}, 0.0
	for _, p := range points {
		x := alarmAxis(p.FalseAlarms)
		steps, caught = append(steps, at(x, caught, ""), at(x, p.Caught, "")), p.Caught
	}
	return slices.Compact(steps)
}
