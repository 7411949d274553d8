package evolve

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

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

// normalText finds the passages that a text shares with trusted samples.
type normalText struct{ corpus match.Corpus }

func (n *normalText) add(sample string) {
	skeleton := text.Skeleton(sample)
	anchors := text.Anchors(skeleton)
	// A passage that a sample repeats needs one seed.
	seen := make(map[uint32]bool, len(anchors))
	n.corpus.Add(skeleton, slices.DeleteFunc(anchors, func(a text.Anchor) bool {
		repeated := seen[a.Hash]
		seen[a.Hash] = true
		return repeated
	}))
}

// unmark clears keep wherever a skeleton repeats a sample for at least minRun bytes.
func (n *normalText) unmark(keep []bool, skeleton []byte, minRun int) {
	for _, runs := range n.corpus.Runs(skeleton) {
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

func newSample(content string) rule.Sample {
	return rule.Sample{ID: "s-" + digest(content, 10), Text: content}
}

func digest(content string, size int) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:size])
}
