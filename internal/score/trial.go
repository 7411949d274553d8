package score

import (
	"cmp"
	"math"
	"slices"
)

const (
	maxAlarms       = 96
	attackQuantiles = 21
	usualShare      = 0.97
)

// tryOut scores each example with a model that was trained without it.
func tryOut(examples []Example, heldOut func(Example) (float32, Script)) Trial {
	var trial Trial
	var rows, documents, attacks []float32
	sources := map[string]int{}
	for i, example := range examples {
		if len(example.Windows) == 0 {
			continue
		}
		score, script := heldOut(example)
		switch example.Kind {
		case Attack:
			attacks = append(attacks, score)
		case Document:
			documents = append(documents, score)
		case Prompt:
			source, known := sources[example.Source]
			if !known {
				source, sources[example.Source] = len(sources), len(sources)
				trial.Sources = append(trial.Sources, 0)
			}
			trial.Sources[source]++
			trial.Scripts[script]++
			trial.Alarms = append(trial.Alarms, Alarm{uint32(i), source, script, score})
			rows = append(rows, score)
		}
	}
	slices.SortStableFunc(trial.Alarms, func(a, b Alarm) int { return cmp.Compare(b.Score, a.Score) })
	trial.Alarms = slices.Clone(trial.Alarms[:min(len(trial.Alarms), maxAlarms)])
	slices.Sort(rows)
	slices.Sort(documents)
	slices.Sort(attacks)
	trial.Usual, trial.Rows, trial.Documents = quantile(rows, usualShare), tailOf(rows), tailOf(documents)
	for i := range attackQuantiles {
		trial.Attacks = append(trial.Attacks, quantile(attacks, float64(i)/(attackQuantiles-1)))
	}
	return trial
}

func quantile(sorted []float32, share float64) float32 {
	if len(sorted) == 0 {
		return -1
	}
	return sorted[int(math.Round(share*float64(len(sorted)-1)))]
}

func tailOf(sorted []float32) Tail {
	tail := Tail{From: quantile(sorted, 1-tailShare)}
	first, _ := slices.BinarySearch(sorted, tail.From)
	for _, score := range sorted[first:] {
		tail.Spread += (score - tail.From) / float32(len(sorted)-first)
	}
	return tail
}

// exceededBy returns the score that a share of the tail's scores are above.
func (t Tail) exceededBy(share float64) float32 {
	return t.From + t.Spread*float32(math.Log(tailShare/share))
}
