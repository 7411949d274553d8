package decode

import "github.com/thymus/thymus/internal/lexicon"

// words is the one pass over the text's words. It looks only for cues, and leaves the
// rest to the decoders. Each of those says how far it has read, which keeps the pass linear.
func (f *finder) words() {
	s := f.s
	var (
		cipherEnds         [lexicon.Ciphers]int
		leetEnd, spacedEnd int
		previous           lexicon.Key
		previousStart      int
		previousEnd        int
		order              backwardRun
	)
	for at := 0; ; {
		key, start, end := lexicon.NextWord(s, at)
		if start == end {
			break
		}
		at = end
		if start >= leetEnd && touchesLeet(s, start, end) {
			leetEnd = f.leet(start, leetEnd)
		}
		if end-start == 1 {
			if start >= spacedEnd {
				spacedEnd = f.spaced(start)
			}
		} else if cipher := key.Cue(); cipher != lexicon.Clear && start >= cipherEnds[cipher] && !key.Known() {
			cipherEnds[cipher] = f.decipher(cipher, start, cipherEnds[cipher])
		}

		joined := start == previousEnd+1 && s[previousEnd] == ' '
		if backward := joined && key.Leads(previous); backward || order.score > 0 {
			if order.step(backward, start-previousEnd > 2 || previous.Leads(key), previousStart, end) {
				f.addReversedWords(order.take())
			}
		}
		previous, previousStart, previousEnd = key, start, end
	}
	f.addReversedWords(order.take())
}
