package score

import (
	"math"
	"math/rand/v2"
	"sync"
)

const (
	folds = 4
	// cost trades the margin against errors. Results hardly change between 1 and 30.
	cost = 3
	// trustedWeight is how many shipped examples one of the application's is worth.
	trustedWeight = 10
	// Training stops when no gradient exceeds tolerance.
	tolerance  = 0.05
	nearMargin = 0.1
	maxRounds  = 12
	// A round is one pass over all points, then passes over those near the margin.
	passesPerRound = 12
)

// Fit trains a head on attacks against normal text, and cross-validates it. The same
// examples always give the same head.
func Fit(examples []Example) *Head {
	var models [folds]*model
	var fits sync.WaitGroup
	for fold := range models {
		fits.Go(func() { models[fold] = train(examples, fold) })
	}
	fits.Wait()
	// The mean of the folds' models scores on the scale that the trial measures, which one
	// model trained on everything would not.
	mean := new(model)
	for _, m := range models {
		mean.bias += m.bias / folds
		for i := range m.weights {
			mean.weights[i] += m.weights[i] / folds
		}
	}
	head := mean.quantised()
	head.Trial = tryOut(examples, func(example Example) (float32, Script) {
		return models[example.Key%folds].best(example)
	})
	return head
}

type model struct {
	weights [dimensions]float32
	bias    float32
}

func (m *model) score(features []uint32) float32 {
	var even, odd float32 // two sums, so that the additions overlap
	for ; len(features) >= 2; features = features[2:] {
		even += m.weights[features[0]%dimensions]
		odd += m.weights[features[1]%dimensions]
	}
	if len(features) == 1 {
		even += m.weights[features[0]%dimensions]
	}
	return even + odd
}

func (m *model) best(example Example) (best float32, script Script) {
	best = -math.MaxFloat32
	for _, window := range example.Windows {
		if score := m.score(window.Features)*window.norm() + m.bias; score > best {
			best, script = score, window.Script
		}
	}
	return best, script
}

// point is one window in the dual problem.
type point struct {
	features []uint32
	// value is each feature's value; slack is 1/(2 cost weight).
	value, sign, slack, alpha float32
}

// train solves a squared-hinge SVM by dual coordinate descent (Hsieh et al., 2008),
// leaving out one fold.
func train(examples []Example, without int) *model {
	points := pointsOf(examples, without)
	m := new(model)
	random := rand.New(rand.NewPCG(1, uint64(without)))
	for range maxRounds {
		active, worst := m.descend(points, random)
		if worst < tolerance {
			break
		}
		for pass := 1; pass < passesPerRound && worst >= tolerance; pass++ {
			active, worst = m.descend(active, random)
		}
	}
	return m
}

// descend takes a step for each point, and returns the largest gradient and the points
// that are not well outside the margin, which it moves to the front.
func (m *model) descend(points []point, random *rand.Rand) (active []point, worst float32) {
	random.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	kept := 0
	for i := range points {
		p := &points[i]
		gradient := p.sign*(m.score(p.features)*p.value+m.bias) - 1 + p.slack*p.alpha
		if p.alpha == 0 && gradient > nearMargin {
			continue
		}
		if p.alpha > 0 || gradient < 0 {
			worst = max(worst, gradient, -gradient)
			curvature := float32(len(p.features))*p.value*p.value + 1 + p.slack
			step := max(p.alpha-gradient/curvature, 0) - p.alpha
			p.alpha += step
			m.bias += step * p.sign
			for _, feature := range p.features {
				m.weights[feature%dimensions] += step * p.sign * p.value
			}
		}
		points[kept], points[i] = points[i], points[kept]
		kept++
	}
	return points[:kept], worst
}

func pointsOf(examples []Example, without int) []point {
	points := make([]point, 0, 2*len(examples))
	for _, example := range examples {
		if int(example.Key%folds) == without {
			continue
		}
		sign, weight := float32(-1), float32(1)
		switch example.Kind {
		case Attack:
			// Not every window of a long attack is telling, so they share one weight.
			sign, weight = 1, 1/float32(len(example.Windows))
		case Trusted:
			weight = trustedWeight
		}
		for _, window := range example.Windows {
			points = append(points, point{features: window.Features, value: window.norm(), sign: sign, slack: 1 / (2 * cost * weight)})
		}
	}
	return points
}

func (m *model) quantised() *Head {
	largest := float32(math.SmallestNonzeroFloat32 * 1e10)
	for _, weight := range &m.weights {
		largest = max(largest, weight, -weight)
	}
	head := &Head{Version: FeatureVersion, Scale: largest / math.MaxInt8, Bias: m.bias, weights: new([dimensions]byte)}
	for i, weight := range &m.weights {
		head.weights[i] = byte(weightBias + math.Round(float64(weight/head.Scale)))
	}
	return head
}
