package decode

import "github.com/thymus/thymus/internal/lexicon"

// words is the one pass over the text's words. It looks only for cues, and leaves the
// rest to the decoders. Each of those says how far it has read, which keeps the pass linear.
func (f *finder) words() {
	s := f.s
	var (
		cipherEnds                   [lexicon.Ciphers]int
		leetEnd, spacedEnd, orderEnd int
		previous                     lexicon.Found
		recent                       history
	)
	for words := f.scanner.Next(); len(words) > 0; words = f.scanner.Next() {
		for _, word := range words {
			key, start, end := word.Key, word.Start, word.End
			if touchesLeet(s, start, end) && start >= leetEnd {
				leetEnd = f.leet(start, leetEnd)
			}
			if (end-start)|(previous.End-previous.Start) == 1 && previous.End > 0 && previous.Start >= spacedEnd {
				spacedEnd = f.spaced(previous.Start)
			}
			if cipher := key.Cue(); cipher != lexicon.Clear && start >= cipherEnds[cipher] && !key.Known() {
				cipherEnds[cipher] = f.decipher(cipher, start, cipherEnds[cipher])
			}
			if recent = recent.add(key.OftenLeads(previous.Key)); recent.isBackward() && start >= orderEnd {
				orderEnd = f.reversedWords(max(orderEnd, start-lookBack), end)
			}
			previous = word
		}
	}
}
