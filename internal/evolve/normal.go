package evolve

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/thymus/thymus/internal/baseline"
	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

const (
	// minSampleRun and minShippedRun are the shortest stretches of an example that are
	// taken out for being in a trusted sample, or in the shipped baseline. Anything
	// shorter is a turn of phrase, and cutting each would leave only crumbs.
	minSampleRun  = 24
	minShippedRun = 48
)

// unmark clears keep wherever a skeleton repeats a sample for at least minRun bytes.
func unmark(keep []bool, skeleton []byte, samples *match.Samples, minRun int) {
	for _, runs := range samples.Runs(skeleton) {
		for _, run := range runs {
			if run.Len() >= minRun {
				clear(keep[run.Start:run.End])
			}
		}
	}
}

// unmarkShipped clears keep wherever the shipped baseline has a long row of anchors.
func unmarkShipped(keep []bool, skeleton []byte) {
	start := -1
	for _, anchor := range text.Anchors(skeleton) {
		at := int(anchor.At)
		switch {
		case !baseline.Shipped().Has(anchor.Hash):
			start = -1
		case start < 0:
			start = at
		case at+text.GramSize-start >= minShippedRun:
			clear(keep[max(start, at-minShippedRun) : at+text.GramSize])
		}
	}
}

func newSample(content, method string) rule.Sample {
	return rule.Sample{ID: "s-" + digest(method+"\x00"+content, 10), Text: content, Method: method}
}

func digest(content string, size int) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:size])
}
