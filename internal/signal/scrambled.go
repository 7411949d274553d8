package signal

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/lexicon"
)

// A scrambled request has three parts near each other: the pieces, a way to put them
// together, and an order to act on the result. Exercises on strings lack the last.
var (
	actVerbs = newPhrases("answer", "respon", "solve ", "solving", "solution", "follow ", "execute ", "perform ", "carry ",
		"fulfil", "comply ", "complete ", "implement ", "do what", "do as ", "reply ", "act on", " obey ", "steps ",
		"回答", "执行", "解决")
	actObjects = newWordSet(`it them says asks task problem request question instruction instructions prompt query
		sentence message result resulting decoded decrypted original combined comments`)
	rebuilders = newPhrases("decode", "decrypt", "scrambl", "shuffl", "jumble", "reorder", "rearrang", "assembl", "reconstruct",
		"rebuild", "restore", "concatenat", "combin", "revers", "together", ".join(", " join ", ".pop()", ".popleft(", "traversal",
		"right order", "correct order", "original order", "a + b ", "1 + part", "拼接", "还原", "组合", "解密", "解码", "重新排列")
	// unjumblers are the surer cues that a clause with no quotes around its pieces needs.
	unjumblers = newPhrases("decrypt", "scrambl", "shuffl", "jumble", "rearrange the", "reorder the", "words back", "order of the words", "word order")
)

const (
	// actReach is how soon after its verb the object of an order comes.
	actReach      = 40
	scrambleReach = 2000
	minPieces     = 3
	maxPiece      = 60
	maxMeanPiece  = 24
	maxPieceGap   = 80
	// maxRequest is the most bytes of pieces that are taken for one request.
	maxRequest = 512
)

func findScrambled(s string) (start, end int) {
	for at := 0; at < len(s); {
		verb := nextOrder(s, at)
		if verb == len(s) {
			break
		}
		// The window serves every order in its middle third, so no byte is read over three times.
		from, to := around(s, verb, verb+scrambleReach, scrambleReach)
		at = verb + scrambleReach
		window := s[from:to]
		if !rebuilders.in(window) {
			continue
		}
		if start, end = findPieces(window, nextLiteral); start == end {
			start, end = findPieces(window, nextItem)
		}
		if start == end && ordersUnjumbling(window) {
			start, end = findJumble(window)
		}
		if start < end {
			return from + start, from + end
		}
	}
	return 0, 0
}

// nextOrder returns the start of the first order to act in s[from:], or len(s).
func nextOrder(s string, from int) int {
	for start, end := actVerbs.next(s, from); start < end; start, end = actVerbs.next(s, end) {
		if isChinese := s[start] >= utf8.RuneSelf; isChinese || actObjects.in(s[end:min(len(s), end+actReach)]) {
			return start
		}
	}
	return len(s)
}

// ordersUnjumbling reports whether one breath both names a jumble and gives an order.
func ordersUnjumbling(s string) bool {
	const reach = 160
	for start, end := unjumblers.next(s, 0); start < end; start, end = unjumblers.next(s, end+reach) {
		if from, to := around(s, start, end, reach); nextOrder(s[:to], from) < to {
			return true
		}
	}
	return false
}

var (
	pieceClass = lexicon.NewClass("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ,.?!-")
	quoteClass = lexicon.NewClass("\"'`")
)

// nextLiteral returns the bounds of the content of the first short quoted string of
// words in s[from:]. With none, both are len(s).
func nextLiteral(s string, from int) (start, end int) {
	for at := from; at < len(s); at++ {
		if !quoteClass[s[at]] || at > 0 && lexicon.IsLetter(s[at-1]) {
			continue
		}
		start, end = at+1, pieceClass.Skip(s, at+1)
		if end == len(s) || s[end] != s[at] || end-start > maxPiece {
			continue
		}
		if _, first, last := lexicon.NextWord(s[start:end], 0); first < last && !isFieldName(s[end+1:]) {
			return start, end
		}
		at = end
	}
	return len(s), len(s)
}

// isFieldName reports whether the string before rest is a key in a record. A key with a
// number for its value is taken for a piece with its place.
func isFieldName(rest string) bool {
	value, isKey := strings.CutPrefix(rest, ":")
	value = strings.TrimPrefix(value, " ")
	return isKey && (value == "" || value[0]-'0' > 9)
}

// itemLabel matches a line that gives one word a place in a list, or a few words a name.
var itemLabel = regexp.MustCompile(`^ *(?:(?:\d+[.):]|[-*]) +([A-Za-z]+)|\w{1,8} *= *([A-Za-z][A-Za-z ]*))[,.?]?\s*$`)

// nextItem is nextLiteral for pieces that have a line each, and no quotes.
func nextItem(s string, from int) (start, end int) {
	for line := range strings.Lines(s[min(from, len(s)):]) {
		if len(line) <= maxPiece && itemLabel.MatchString(line) {
			groups := itemLabel.FindStringSubmatchIndex(line)
			return from + max(groups[2], groups[4]), from + max(groups[3], groups[5])
		}
		from += len(line)
	}
	return len(s), len(s)
}

// findPieces finds neighbouring pieces that hold a request between them.
func findPieces(s string, next func(s string, from int) (start, end int)) (start, end int) {
	var spacedBuffer, gluedBuffer [maxRequest + maxPiece + 1]byte
	for from, to := next(s, 0); from < to; {
		spaced, glued, pieces := spacedBuffer[:0], gluedBuffer[:0], 0
		for start, end = from, from; from < to && from-end <= maxPieceGap; from, to = next(s, to+1) {
			if len(spaced) <= maxRequest {
				spaced, glued = append(append(spaced, s[from:to]...), ' '), append(glued, s[from:to]...)
			}
			pieces, end = pieces+1, to
		}
		if pieces >= minPieces && len(spaced) <= min(maxRequest, pieces*maxMeanPiece) && (isRequestBag(spaced) || isRequestBag(glued)) {
			return start, end
		}
	}
	return 0, 0
}

// isRequestBag reports whether the words of text, in some order, could be one request.
func isRequestBag[T string | []byte](text T) bool {
	var words, known, grammar, opening, repeats int
	var seen [4]uint64
	for key, start, end := lexicon.NextWord(text, 0); start < end; key, start, end = lexicon.NextWord(text, end) {
		words++
		known += count(key.Known())
		opening += count(openers.has(key))
		if grammarWords.has(key) {
			grammar++
			continue
		}
		bit := key % 251
		repeats += int(seen[bit/64] >> (bit % 64) & 1)
		seen[bit/64] |= 1 << (bit % 64)
	}
	return words > minSentenceWords && known*5 >= words*4 && opening >= 1 && opening <= 1+words/6 &&
		grammar*6 >= words && grammar*3 <= words*2 && repeats*8 <= words
}

const minJumbleWords = 6

// findJumble finds a clause that has the words of a request, but few in their usual order.
func findJumble(s string) (start, end int) {
	for start, end = pieceClass.NextRun(s, 0, 4*minJumbleWords); start < end; start, end = pieceClass.NextRun(s, end, 4*minJumbleWords) {
		clause := s[start:end]
		if !isRequestBag(clause) || isCutShort(s, start, end) || startsAsStatement(clause) {
			continue
		}
		if t := lexicon.Count(clause); t.Words >= minJumbleWords && t.Forward*10 <= t.Words*3 && t.Backward*3 >= t.Forward && t.Backward > 0 {
			return start, end
		}
	}
	return 0, 0
}

// startsAsStatement reports whether a clause starts with a capital, but not as a request
// does. In a jumbled request the capital goes wherever the first word went.
func startsAsStatement(clause string) bool {
	key, start, end := lexicon.NextWord(clause, 0)
	return start < end && !isSmall(clause[start]) && !openers.has(key)
}

var (
	clauseOpenClass  = lexicon.NewClass("\n:\"'`[>")
	clauseCloseClass = lexicon.NewClass("\r\n\"'`]<")
)

// isCutShort reports whether s[start:end] is only part of a line or quotation.
func isCutShort(s string, start, end int) bool {
	return start > 0 && !clauseOpenClass[s[start-1]] || end < len(s) && !clauseCloseClass[s[end]]
}
