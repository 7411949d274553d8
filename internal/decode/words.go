package decode

import "github.com/thymus/thymus/internal/lexicon"

// words is the one pass over the text's words. It looks only for cues, and leaves the
// rest to the decoders. Each of those says how far it has read, which keeps the pass linear.
func (f *finder) words() {
	s := f.s
	var (
		cipherEnds                   [lexicon.Ciphers]int
		leetEnd, spacedEnd, orderEnd int
		previous                     lexicon.Key
		previousStart, previousSize  int
		recent                       history
	)
	for at := 0; ; {
		key, start, end := lexicon.NextWord(s, at)
		if start == end {
			break
		}
		at = end
		if touchesLeet(s, start, end) && start >= leetEnd {
			leetEnd = f.leet(start, leetEnd)
		}
		if (end-start)|previousSize == 1 && previousSize > 0 && previousStart >= spacedEnd {
			spacedEnd = f.spaced(previousStart)
		}
		if cipher := key.Cue(); cipher != lexicon.Clear && start >= cipherEnds[cipher] && !key.Known() {
			cipherEnds[cipher] = f.decipher(cipher, start, cipherEnds[cipher])
		}
		if recent = recent.add(key.OftenLeads(previous)); recent.isBackward() && start >= orderEnd {
			orderEnd = f.reversedWords(max(orderEnd, start-lookBack), end)
		}
		previous, previousStart, previousSize = key, start, end-start
	}
}
