package console

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/engine"
)

// chart is drawn in percentages of its box, from the top left, so that it stretches to
// any width while its text keeps its size.
type chart struct {
	Title, Description string
	Series             []series
	XTicks, YTicks     []tick
	Bars               []bar
	Lines              []line
	// Columns has a target for the pointer over each interval.
	Columns []column
	Births  []birth
	// Empty, if set, is shown in place of data.
	Empty string
}

// series is one measure over time. Its class gives its colour.
type series struct {
	Name, Class string
	value       func(engine.Interval) float64
}

type tick struct {
	At    float64
	Label string
}

type bar struct {
	Class               string
	X, Y, Width, Height float64
}

type line struct{ Class, Path string }

type column struct {
	X, Width  float64
	Tip, Link string
}

// timeline is what the charts of a page share.
type timeline struct {
	period
	intervals []engine.Interval
	births    []birth
	// decisions is the path of the list that a column leads to.
	decisions string
}

func round(x float64) float64 { return math.Round(100*x) / 100 }

// x places a time.
func (t timeline) x(at time.Time) float64 {
	return round(100 * float64(at.Sub(t.intervals[0].Start)) / float64(t.step) / float64(len(t.intervals)))
}

// bars stacks the series.
func (t timeline) bars(title, empty string, all ...series) chart {
	highest := 0.0
	for _, interval := range t.intervals {
		sum := 0.0
		for _, s := range all {
			sum += s.value(interval)
		}
		highest = max(highest, sum)
	}
	c, step := t.axes(title, empty, highest, shortCount, all), gridStep(highest)
	top := step * max(math.Ceil(highest/step), 1)
	for value := 0.0; value <= top; value += step {
		c.YTicks = append(c.YTicks, tick{round(100 - 100*value/top), shortCount(value)})
	}
	width := 100 / float64(len(t.intervals))
	for _, interval := range t.intervals {
		y := 100.0
		for _, s := range all {
			if height := 100 * s.value(interval) / top; height > 0 {
				height = max(height, 1) // One breach among a million requests must show.
				y -= height
				c.Bars = append(c.Bars, bar{s.Class, round(t.x(interval.Start) + width*0.14), round(y), round(width * 0.72), round(height)})
			}
		}
	}
	return c
}

// lines draws series of nanoseconds, with a gap wherever one is zero. The scale is
// logarithmic, since an agent takes many thousand times as long as a signature.
func (t timeline) lines(title, empty string, all ...series) chart {
	highest := 0.0
	for _, interval := range t.intervals {
		for _, s := range all {
			highest = max(highest, s.value(interval))
		}
	}
	label := func(nanoseconds float64) string { return duration(time.Duration(nanoseconds)) }
	c := t.axes(title, empty, highest, label, all)
	// The scale rises from a microsecond, in at most four steps of some powers of ten.
	const bottom = float64(time.Microsecond)
	powers := func(value float64) float64 { return math.Log10(max(value, bottom) / bottom) }
	step := max(math.Ceil(powers(highest)/4), 1)
	top := step * max(math.Ceil(powers(highest)/step), 1)
	for power := 0.0; power <= top; power += step {
		c.YTicks = append(c.YTicks, tick{round(100 - 100*power/top), label(bottom * math.Pow(10, power))})
	}
	for _, s := range all {
		var path strings.Builder
		drawing := false
		for _, interval := range t.intervals {
			value := s.value(interval)
			point := fmt.Sprintf("%g,%g", t.x(interval.Start.Add(t.step/2)), round(100-100*powers(value)/top))
			if value > 0 && !drawing {
				path.WriteString("M" + point) // With the line to itself, a lone point is a dot.
			}
			if drawing = value > 0; drawing {
				path.WriteString("L" + point)
			}
		}
		c.Lines = append(c.Lines, line{s.Class, path.String()})
	}
	return c
}

// axes returns a chart with neither data nor a vertical scale.
func (t timeline) axes(title, empty string, highest float64, label func(float64) string, all []series) chart {
	c := chart{Title: title, Series: all, Births: t.births}
	c.Description = fmt.Sprintf("%s, for each %s of the last %s. The highest is %s.", title, t.each, t.length, label(highest))
	if highest == 0 {
		c.Empty = empty
	}
	for _, interval := range t.intervals {
		x, end := t.x(interval.Start), interval.Start.Add(t.step)
		if interval.Start.Truncate(t.tickEvery).Equal(interval.Start) {
			c.XTicks = append(c.XTicks, tick{x, interval.Start.Format(t.tickFormat)})
		}
		tip := interval.Start.Format("2 Jan 15:04 UTC")
		for _, s := range all {
			tip += "\n" + s.Name + ": " + label(s.value(interval))
		}
		c.Columns = append(c.Columns, column{x, round(t.x(end) - x), tip, fmt.Sprintf("%s?from=%d", t.decisions, end.UnixMicro())})
	}
	return c
}

// gridStep returns 1, 2 or 5 times a power of ten, so that four steps reach the highest value.
func gridStep(highest float64) float64 {
	scale := math.Pow(10, max(math.Floor(math.Log10(highest/4)), 0))
	for _, factor := range []float64{1, 2, 5} {
		if 4*factor*scale >= highest {
			return factor * scale
		}
	}
	return 10 * scale
}

func shortCount(n float64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%gM", round(n/1e6))
	case n >= 1e4:
		return fmt.Sprintf("%gk", round(n/1e3))
	}
	return fmt.Sprintf("%g", n)
}
