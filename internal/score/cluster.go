package score

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	restarts      = 8
	clusterRounds = 12
	// clusterSample bounds the examples that the centres are found from.
	clusterSample = 400
)

// Cluster splits examples into at most k groups of like form, by spherical k-means. It
// is for attacks of several methods that no one has told apart.
func Cluster(examples []Example, k int) [][]Example {
	if k <= 1 {
		return [][]Example{examples}
	}
	vectors, width := sharedFeatures(examples)
	random := rand.New(rand.NewPCG(1, 1))
	sample := slices.Clone(vectors)
	random.Shuffle(len(sample), func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
	sample = sample[:min(len(sample), clusterSample)]
	var best centres
	bestFit := -1.0
	for range restarts {
		if c, fit := kMeans(sample, width, k, random); fit > bestFit {
			best, bestFit = c, fit
		}
	}
	groups := make([][]Example, k)
	for i, example := range examples {
		nearest, _ := best.nearest(vectors[i])
		groups[nearest] = append(groups[nearest], example)
	}
	return slices.DeleteFunc(groups, func(group []Example) bool { return len(group) == 0 })
}

// sharedFeatures renumbers the features that at least three examples have. The rarer
// ones are mostly the payloads'.
func sharedFeatures(examples []Example) (vectors [][]uint32, width int) {
	counts := make([]int, dimensions)
	for _, example := range examples {
		vector := example.features()
		for _, feature := range vector {
			counts[feature]++
		}
		vectors = append(vectors, vector)
	}
	numbers := map[uint32]uint32{}
	for i, vector := range vectors {
		vectors[i] = slices.DeleteFunc(vector, func(feature uint32) bool { return counts[feature] < 3 })
		for j, feature := range vectors[i] {
			if _, ok := numbers[feature]; !ok {
				numbers[feature] = uint32(len(numbers))
			}
			vectors[i][j] = numbers[feature]
		}
	}
	return vectors, len(numbers)
}

// features returns the distinct features of all windows, sorted.
func (e Example) features() []uint32 {
	var all []uint32
	for _, window := range e.Windows {
		all = append(all, window.Features...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// centres holds vectors of unit length.
type centres [][]float64

func (c centres) nearest(vector []uint32) (nearest int, cosine float64) {
	for i, centre := range c {
		dot := 0.0
		for _, feature := range vector {
			dot += centre[feature]
		}
		if dot /= math.Sqrt(float64(len(vector) + 1)); dot > cosine {
			nearest, cosine = i, dot
		}
	}
	return nearest, cosine
}

func kMeans(vectors [][]uint32, width, k int, random *rand.Rand) (c centres, fit float64) {
	for range k {
		// Of a few candidates, the one least like the centres so far starts the next.
		seed, least := vectors[0], math.Inf(1)
		for range 4 {
			candidate := vectors[random.IntN(len(vectors))]
			if _, cosine := c.nearest(candidate); cosine < least {
				seed, least = candidate, cosine
			}
		}
		c = append(c, centreOf([][]uint32{seed}, width))
	}
	for range clusterRounds {
		groups := make([][][]uint32, k)
		fit = 0
		for _, vector := range vectors {
			nearest, cosine := c.nearest(vector)
			groups[nearest], fit = append(groups[nearest], vector), fit+cosine
		}
		for i, group := range groups {
			c[i] = centreOf(group, width)
		}
	}
	return c, fit
}

func centreOf(vectors [][]uint32, width int) []float64 {
	centre := make([]float64, width)
	for _, vector := range vectors {
		value := 1 / math.Sqrt(float64(len(vector)+1))
		for _, feature := range vector {
			centre[feature] += value
		}
	}
	squares := math.SmallestNonzeroFloat64
	for _, value := range centre {
		squares += value * value
	}
	for i := range centre {
		centre[i] /= math.Sqrt(squares)
	}
	return centre
}

// Likeness returns how much the closest two windows of two examples share, from 0 to 1.
func Likeness(a, b Example) float64 {
	best := 0.0
	for _, x := range a.Windows {
		for _, y := range b.Windows {
			shared := 0
			for i, j := 0, 0; i < len(x.Features) && j < len(y.Features); {
				first, second := x.Features[i], y.Features[j]
				shared += count(first == second)
				i += count(first <= second)
				j += count(first >= second)
			}
			best = max(best, float64(shared)/float64(len(x.Features)+len(y.Features)-shared))
		}
	}
	return best
}

// Borrowed returns the share of a text's features that another text has.
func Borrowed(text, from string) float64 {
	features, source := NewExample(Prompt, "", text).features(), NewExample(Prompt, "", from).features()
	shared := 0
	for _, feature := range features {
		_, found := slices.BinarySearch(source, feature)
		shared += count(found)
	}
	return float64(shared) / float64(len(features)+lengthPrior)
}
