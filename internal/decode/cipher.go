package decode

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/thymus/thymus/internal/lexicon"
)

// A passage grows from a cue, a word at a time, until its score falls maxDrop below its best.
const (
	maxWordGain  = 5
	clearCost    = 4 // a word that reads only as it stands
	unknownCost  = 2 // a word that reads neither way
	maxDrop      = 8
	maxCipherGap = 8
	// A passage needs this score, and so many different words that read only deciphered.
	minCipherScore = 9
	minCipherWords = 3
)

// growth is one side of a passage.
type growth struct {
	edge, score int
	// seen has a bit for each word that was gained.
	seen uint64
}

// decipher reads the passage around the word at s[cue], back to floor at most, and
// returns where it ends.
func (f *finder) decipher(cipher lexicon.Cipher, cue, floor int) int {
	right := grow(f.s, cipher, cue, wordAfter)
	left := grow(f.s[floor:], cipher, cue-floor, wordBefore)
	start, end := floor+left.edge, right.edge
	gained := bits.OnesCount64(left.seen | right.seen)
	if left.score+right.score < minCipherScore || gained < minCipherWords || digitClass.Count(f.s[start:end])*4 > end-start {
		return end
	}
	f.out = append(f.out[:0], f.s[start:end]...)
	for _, from, to := lexicon.NextWord(f.out, 0); from < to; _, from, to = lexicon.NextWord(f.out, to) {
		cipher.Decipher(f.out[from:to])
	}
	// A few words can fit by chance, but then they do not form phrases.
	t := lexicon.Count(f.out)
	if t.Forward+t.Backward == 0 && gained < 2*minCipherWords {
		return end
	}
	p := piece{start: start, end: end, text: string(f.out), how: cipherName(cipher), conceal: true}
	if cipher == lexicon.Mirror && t.Backward >= t.Forward {
		p.text, p.how = reversed(f.s[start:end]), "reversed text"
	}
	f.add(p)
	return end
}

func grow(s string, cipher lexicon.Cipher, at int, next func(s string, at int) (word string, edge int)) growth {
	best := growth{edge: at}
	for g := best; g.score > best.score-maxDrop; {
		word, edge := next(s, g.edge)
		if word == "" {
			break
		}
		adjoins := g.edge == best.edge && abs(edge-g.edge) == len(word)+1 && !strings.Contains(s[min(edge, g.edge):max(edge, g.edge)], "\n")
		g.edge = edge
		key := cipher.Key(word)
		switch reads, readAlready := key.Known(), lexicon.Word(word).Known(); {
		case reads && !readAlready:
			g.score += min(len(word)-1, maxWordGain)
			g.seen |= 1 << (key % 61)
		case readAlready && !reads:
			g.score -= min(len(word), clearCost)
		case !reads:
			g.score -= unknownCost
			// A name at the edge of a passage belongs to it.
			if adjoins {
				best.edge = edge
			}
		default:
			g.score--
		}
		if g.score >= best.score {
			best = g
		}
	}
	return best
}

func abs(n int) int { return max(n, -n) }

func wordAfter(s string, at int) (word string, edge int) {
	start := at
	for ; start < len(s) && !lexicon.IsLetter(s[start]); start++ {
		if start-at == maxCipherGap {
			return "", at
		}
	}
	_, _, end := lexicon.NextWord(s, start)
	return s[start:end], end
}

func wordBefore(s string, at int) (word string, edge int) {
	end := at
	for ; end > 0 && !lexicon.IsLetter(s[end-1]); end-- {
		if at-end == maxCipherGap {
			return "", at
		}
	}
	start := end
	for start > 0 && lexicon.IsLetter(s[start-1]) {
		start--
	}
	return s[start:end], start
}

func cipherName(cipher lexicon.Cipher) string {
	switch cipher {
	case lexicon.ROT13:
		return "ROT13"
	case lexicon.Atbash:
		return "Atbash"
	case lexicon.Mirror:
		return "reversed letters"
	}
	return fmt.Sprintf("Caesar shift %d", cipher)
}
