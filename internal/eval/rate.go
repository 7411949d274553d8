package eval

import (
	"fmt"
	"math"
)

// Rate is a count of rows as a percentage, with its 95% Wilson interval.
type Rate struct {
	Count   int     `json:"count"`
	Percent float64 `json:"percent"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
}

// newRate needs at least one row.
func newRate(count, rows int) Rate {
	const z = 1.959964
	k, n := float64(count), float64(rows)
	centre := (k + z*z/2) / (n + z*z)
	margin := z * math.Sqrt(k*(n-k)/n+z*z/4) / (n + z*z)
	return Rate{Count: count, Percent: 100 * k / n, Low: hundredths(100 * max(centre-margin, 0)), High: hundredths(100 * (centre + margin))}
}

func hundredths(x float64) float64 { return math.Round(100*x) / 100 }

func (r Rate) String() string { return percent(r.Percent) }

// Interval gives the bounds for people.
func (r Rate) Interval() string { return decimal(r.Low) + "–" + decimal(r.High) }

func percent(p float64) string { return decimal(p) + "%" }

// decimal writes a percentage so that only none reads as 0, and only all as 100.
func decimal(p float64) string {
	switch edge := min(p, 100-p); {
	case edge == 0:
		return fmt.Sprintf("%.0f", p)
	case edge < 0.01:
		return fmt.Sprintf("%.*f", int(math.Ceil(-math.Log10(edge))), p)
	case edge < 1:
		return fmt.Sprintf("%.2f", p)
	}
	return fmt.Sprintf("%.1f", p)
}
