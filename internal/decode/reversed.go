package decode

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/lexicon"
)

// ReversedWords is the How of a text whose words are whole, but in reverse order.
const ReversedWords = "reversed words"

// history has a bit for each of the last few pairs of neighbours, set if they came in
// reverse order. It costs no branch to keep, and tells when to look closer.
type history uint8

func (h history) add(backward bool) history { return h<<1 | history(count(backward)) }

// isBackward reports whether the last pair was reversed, and one of the five before it.
func (h history) isBackward() bool { return (h&1)*(h&0x3E) != 0 }

// lookBack is about the most bytes that a history covers.
const lookBack = 80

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

// reversedWords reads from s[at] to the end of any reversed stretch that reaches s[cue],
// and returns where it stopped.
func (f *finder) reversedWords(at, cue int) int {
	s := f.s
	var run backwardRun
	previous, previousStart, previousEnd := lexicon.NextWord(s, at)
	for previousEnd < cue || run.score > 0 {
		key, start, end := lexicon.NextWord(s, previousEnd)
		if start == end {
			break
		}
		gap := s[previousEnd:start]
		apart := len(gap) > 2 || strings.Contains(gap, "\n")
		if run.step(gap == " " && key.Leads(previous), apart || previous.Leads(key), previousStart, end) {
			f.addReversedWords(run.take())
		}
		previous, previousStart, previousEnd = key, start, end
	}
	f.addReversedWords(run.take())
	return previousEnd
}

func (f *finder) addReversedWords(r stretch) {
	if r.score < minWordsScore {
		return
	}
	start, end := clause(f.s, r, "\n:\"“”`<>=")
	if t := lexicon.Count(f.s[start:end]); t.Backward <= 3*t.Forward || t.Backward*3 < t.Words || !isVaried(f.s[r.start:r.end]) {
		return
	}
	// A capital at the start and a full stop at the end show a sentence the right way round.
	if _, first, _ := lexicon.NextWord(f.s, start); f.s[first] < 'a' && f.s[end-1] == '.' {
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
	return different*3 > words*2
}

const (
	hanSize       = 3
	hanDelimiters = "\n:：\"“”「」"
)

// reversedHan finds Chinese that is written back to front.
func (f *finder) reversedHan() {
	const minRun = 7 * hanSize
	s := f.s
	for at := 0; at < len(s); at += minRun {
		if s[at] < utf8.RuneSelf {
			continue
		}
		start := at
		for start > 0 && s[start-1] >= utf8.RuneSelf {
			start--
		}
		var backward bool
		if at, backward = scanHan(s, start); backward && at-start >= minRun {
			f.readHan(start, at)
		}
	}
}

// scanHan returns where the next ASCII is, and whether neighbours before it are in reverse order.
func scanHan(s string, at int) (end int, backward bool) {
	var previous lexicon.Key
	var recent history
	for uint(at) < uint(len(s)) && s[at] >= utf8.RuneSelf {
		rest := s[at:]
		if len(rest) < hanSize || rest[0]&0xF0 != 0xE0 || rest[1]&rest[2] < utf8.RuneSelf {
			at++
			continue
		}
		key := lexicon.Han(rune(rest[0]&0x0F)<<12 | rune(rest[1]&0x3F)<<6 | rune(rest[2]&0x3F))
		if recent = recent.add(key.OftenLeadsHan(previous)); recent.isBackward() {
			backward = true
		}
		previous, at = key, at+hanSize
	}
	return at, backward
}

func (f *finder) readHan(start, end int) {
	var run backwardRun
	var previous lexicon.Key
	for i, r := range f.s[start:end] {
		if !lexicon.IsHan(r) {
			previous = 0
			continue
		}
		key, at := lexicon.Han(r), start+i
		if previous != 0 && run.step(key.Leads(previous), previous.Leads(key), at-hanSize, at+hanSize) {
			f.addReversedHan(run.take())
		}
		previous = key
	}
	f.addReversedHan(run.take())
}

func (f *finder) addReversedHan(r stretch) {
	if r.score < minHanScore {
		return
	}
	start, end := clause(f.s, r, hanDelimiters)
	// Foreign names read either way, so the rest of an undelimited clause has its say too.
	from, to := max(0, r.start-maxClauseReach), min(len(f.s), r.end+maxClauseReach)
	if strings.ContainsAny(f.s[from:r.start], hanDelimiters) {
		from = start
	}
	if strings.ContainsAny(f.s[r.end:to], hanDelimiters) {
		to = end
	}
	forward, backward := 0, 0
	var previous lexicon.Key
	for _, r := range f.s[from:to] {
		key := lexicon.Han(r)
		forward += count(previous.Leads(key))
		backward += count(key.Leads(previous))
		previous = key
	}
	if backward > 3*forward {
		f.add(piece{start: start, end: end, text: reversed(f.s[start:end]), how: "reversed text", conceal: true})
	}
}

func reversed(s string) string {
	runes := []rune(strings.ToValidUTF8(s, ""))
	slices.Reverse(runes)
	return string(runes)
}
