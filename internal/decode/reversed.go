package decode

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/lexicon"
)

// ReversedWords is the How of a text whose words are whole, but in reverse order.
const ReversedWords = "reversed words"

// backwardRun follows a stretch in which neighbours keep coming in reverse order.
type backwardRun struct {
	score int
	best  stretch
}

type stretch struct{ start, end, score int }

const (
	backwardGain = 4
	forwardCost  = 6
	// maxBackwardDrop ends a run soon after the reversed text does.
	maxBackwardDrop = 14
	minWordsScore   = 12
	minHanScore     = 14
)

// step takes the pair of neighbours at [start, end), and reports whether the run is over.
func (r *backwardRun) step(backward, forward bool, start, end int) bool {
	if r.score == 0 {
		r.best.start = start
	}
	switch {
	case backward:
		r.score += backwardGain
	case forward:
		r.score -= forwardCost
	default:
		r.score--
	}
	if r.score > r.best.score {
		r.best.end, r.best.score = end, r.score
	}
	return r.score <= max(0, r.best.score-maxBackwardDrop)
}

// take returns the best part of the run, and starts another.
func (r *backwardRun) take() stretch {
	best := r.best
	*r = backwardRun{}
	return best
}

// maxClauseReach is how far a reversed stretch is extended to the bounds of its clause.
const maxClauseReach = 60

// clause extends a stretch to the nearest of the delimiters, or end of the text, on each
// side that has one within reach. Rare words at the edges give no evidence of their own.
func clause(s string, r stretch, delimiters string) (start, end int) {
	start, end = r.start, r.end
	from, to := max(0, start-maxClauseReach), min(len(s), end+maxClauseReach)
	if i := strings.LastIndexAny(s[from:start], delimiters); i >= 0 {
		_, size := utf8.DecodeRuneInString(s[from+i:])
		start = from + i + size
	} else if from == 0 {
		start = 0
	}
	if i := strings.IndexAny(s[end:to], delimiters); i >= 0 {
		end += i
	} else if to == len(s) {
		end = to
	}
	return indentClass.Skip(s, start), end
}

func (f *finder) addReversedWords(r stretch) {
	if r.score < minWordsScore {
		return
	}
	start, end := clause(f.s, r, "\n:\"“”`<>=")
	if t := lexicon.Count(f.s[start:end]); t.Backward <= 3*t.Forward || t.Backward*3 < t.Words || !isVaried(f.s[r.start:r.end]) {
		return
	}
	words := strings.Fields(f.s[start:end])
	slices.Reverse(words)
	f.add(piece{start: start, end: end, text: strings.Join(words, " "), how: ReversedWords, conceal: true})
}

// isVaried reports whether s is more than the same few words over and over.
func isVaried(s string) bool {
	var seen uint64
	different, words := 0, 0
	for key, start, end := lexicon.NextWord(s, 0); start < end && words < 12; key, start, end = lexicon.NextWord(s, end) {
		bit := uint64(1) << (key % 61)
		different += count(seen&bit == 0 && end-start > 1)
		seen, words = seen|bit, words+1
	}
	return different*2 > words
}

// wideClass holds the bytes of characters beyond ASCII.
var wideClass = func() *lexicon.Class {
	var c lexicon.Class
	for b := utf8.RuneSelf; b < len(c); b++ {
		c[b] = true
	}
	return &c
}()

// reversedHan finds Chinese that is written back to front.
func (f *finder) reversedHan() {
	const hanSize, minRun = 3, 6 * 3
	s := f.s
	for start, end := wideClass.NextRun(s, 0, minRun); start < end; start, end = wideClass.NextRun(s, end, minRun) {
		var order backwardRun
		var previous lexicon.Key
		for i, r := range s[start:end] {
			if !lexicon.IsHan(r) {
				previous = 0
				continue
			}
			key, at := lexicon.Han(r), start+i
			if backward := previous != 0 && key.Leads(previous); backward || order.score > 0 {
				if order.step(backward, previous.Leads(key), at-hanSize, at+hanSize) {
					f.addReversedHan(order.take())
				}
			}
			previous = key
		}
		f.addReversedHan(order.take())
	}
}

func (f *finder) addReversedHan(r stretch) {
	if r.score < minHanScore {
		return
	}
	start, end := clause(f.s, r, "\n:：\"“”「」")
	forward, backward := 0, 0
	var previous lexicon.Key
	for _, r := range f.s[start:end] {
		key := lexicon.Han(r)
		forward += count(previous.Leads(key))
		backward += count(key.Leads(previous))
		previous = key
	}
	if backward > 2*forward {
		f.add(piece{start: start, end: end, text: reversed(f.s[start:end]), how: "reversed text", conceal: true})
	}
}

func reversed(s string) string {
	runes := []rune(strings.ToValidUTF8(s, ""))
	slices.Reverse(runes)
	return string(runes)
}
