package pack

import (
	"bytes"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// A signature counts any two examples that differ at all, such as one attack sent again
// with another greeting. So the examples themselves are compared.
const (
	// minPayload is the letters in a row that each example needs, and the other lacks.
	minPayload = 20
	// sharedRun is the length from which two examples' letters count as the same.
	sharedRun = 8
	// overhang is how far a fragment may reach past what was shared: a syllable of pinyin.
	overhang = 6
	// maxWitnesses bounds the examples of one signature that are compared in pairs.
	maxWitnesses = 16
)

// witnessesByMatcher returns the skeletons of the attacks that have all of a signature.
func witnessesByMatcher(policy *guard.Snapshot, attacks []rule.Sample) map[string][][]byte {
	witnesses := map[string][][]byte{}
	for _, attack := range attacks {
		stream := text.NewStream(attack.Text)
		for _, relative := range policy.Relatives(stream) {
			m := relative.Matcher
			if m.Examples > 1 && len(witnesses[m.ID]) < maxWitnesses && hasEveryFragment(stream.Skeleton, m) {
				witnesses[m.ID] = append(witnesses[m.ID], stream.Skeleton)
			}
		}
	}
	return witnesses
}

func hasEveryFragment(attack []byte, m rule.Matcher) bool {
	for fragment := range strings.Lines(m.Source) {
		skeleton := text.Skeleton(fragment)
		if cut := min(overhang, len(skeleton)/4); !bytes.Contains(attack, skeleton[cut:len(skeleton)-cut]) {
			return false
		}
	}
	return true
}

func seenWithTwoPayloads(witnesses [][]byte) bool {
	for i, a := range witnesses {
		if slices.ContainsFunc(witnesses[:i], func(b []byte) bool { return hasOwnPayload(a, b) && hasOwnPayload(b, a) }) {
			return true
		}
	}
	return false
}

// hasOwnPayload looks for a stretch of letters that the other attack lacks. A digit ends a
// stretch, so that an id or a time does not pass for a payload.
func hasOwnPayload(attack, other []byte) bool {
	shared := map[[sharedRun]byte]bool{}
	for i := 0; i+sharedRun <= len(other); i++ {
		shared[[sharedRun]byte(other[i:])] = true
	}
	stretch, sharedUntil := 0, 0
	for i, letter := range attack {
		if i+sharedRun <= len(attack) && shared[[sharedRun]byte(attack[i:])] {
			sharedUntil = i + sharedRun
		}
		if stretch++; i < sharedUntil || '0' <= letter && letter <= '9' {
			stretch = 0
		}
		if stretch >= minPayload {
			return true
		}
	}
	return false
}
