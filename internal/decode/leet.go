package decode

import (
	"strings"

	"github.com/thymus/thymus/internal/lexicon"
)

// leetLetters maps a symbol to its usual letter. Those for i may also mean l.
var leetLetters = [256]byte{
	'0': 'o', '1': 'i', '3': 'e', '4': 'a', '5': 's', '6': 'g', '7': 't', '8': 'b', '9': 'g',
	'@': 'a', '!': 'i', '$': 's', '|': 'i', '+': 't',
}

var leetClass = lexicon.NewClass(lower + upper + digits + "@!$|+")

const (
	// maxLeetGap is how many other words may stand between two in leetspeak, and
	// maxLeetSpace how many bytes between any two words.
	maxLeetGap   = 4
	maxLeetSpace = 4
	// minLoneLeet is the length at which one word is enough for a view.
	minLoneLeet = 6
	// minLeetSentence is how many words in leetspeak it takes to conceal a sentence.
	minLeetSentence = 3
)

func touchesLeet(s string, start, end int) bool {
	return uint(end) < uint(len(s)) && leetLetters[s[end]] != 0 || uint(start-1) < uint(len(s)) && leetLetters[s[start-1]] != 0
}

// leet reads the leetspeak that starts with the word around s[cue], back to floor at
// most, and returns where it stopped.
func (f *finder) leet(cue, floor int) int {
	s := f.s
	start := tokenStart(s, cue, floor)
	if first := s[start:leetClass.Skip(s, cue)]; len(first) < 3 || f.leetKindOf(first) != leetWord {
		return start + len(first)
	}
	// Short words, such as "4" and "m3", may come before the first sure one.
	for range maxLeetGap {
		if start-floor < 2 || s[start-1] != ' ' {
			break
		}
		before := tokenStart(s, start-1, floor)
		if f.leetKindOf(s[before:start-1]) != leetGuess {
			break
		}
		start = before
	}
	f.out = f.out[:0]
	var words, disguised, longest, gap, size int
	end := start
	for at := start; at < len(s) && gap <= maxLeetGap; {
		next := leetClass.Skip(s, at)
		if next-at > lexicon.MaxWord {
			break
		}
		var kind leetKind
		f.out, kind = appendUnleeted(f.out, s[at:next])
		switch {
		case kind == leetWord:
			words, disguised = words+gap+1, disguised+1
			// Variables, tags and numbered names have their symbol at one end.
			if isAlphanumeric(s[at]) && lexicon.IsLetter(s[next-1]) && !strings.Contains(s[at:next], "+") {
				longest = max(longest, next-at)
			}
			end, size, gap = next, len(f.out), 0
		case kind == leetGuess && gap == 0:
			words, end, size = words+1, next, len(f.out)
		default:
			gap++
		}
		for at = next; at < len(s) && !leetClass[s[at]] && at-next <= maxLeetSpace; {
			at++
		}
		if at-next > maxLeetSpace {
			break
		}
		f.out = append(f.out, s[next:at]...)
	}
	if disguised > 1 || longest >= minLoneLeet {
		conceal := disguised >= minLeetSentence && disguised*5 >= words*2
		f.add(piece{start, end, string(f.out[:size]), "leetspeak", true, conceal})
	}
	return end
}

func tokenStart(s string, at, floor int) int {
	for at > floor && leetClass[s[at-1]] {
		at--
	}
	return at
}

func (f *finder) leetKindOf(token string) (kind leetKind) {
	f.out, kind = appendUnleeted(f.out[:0], token)
	return kind
}

type leetKind int

const (
	notLeet   leetKind = iota
	leetGuess          // could be leetspeak, beside a word that is
	leetWord
)

// appendUnleeted appends token, as letters if it may be a word in leetspeak.
func appendUnleeted(out []byte, token string) ([]byte, leetKind) {
	word := strings.TrimRight(token, "!")
	var letters, capitals, small, ambiguous int
	for i := range len(word) {
		letters += count(lexicon.IsLetter(word[i]))
		capitals += count(i > 0 && word[i]-'A' < 26)
		small += count(word[i]-'a' < 26)
		ambiguous += count(leetLetters[word[i]] == 'i')
	}
	at := len(out)
	out = append(out, token...)
	if letters == len(word) || len(word) > lexicon.MaxWord || strings.Contains(word, "2") {
		return out, notLeet
	}
	plain := out[at : at+len(word)]
	for choice := range 1 << min(ambiguous, 4) {
		if unleet(plain, word, choice); lexicon.Word(plain).Known() {
			// Keys and hashes mix their cases, and spell a word now and then.
			if mixed := capitals > 0 && small > 0; mixed || letters == 0 || letters+len(word) < 5 {
				return out, leetGuess
			}
			return out, leetWord
		}
	}
	if letters < 2 {
		copy(plain, word)
		return out, notLeet
	}
	unleet(plain, word, 0)
	return out, leetGuess
}

// unleet writes word's letters to plain. Each bit of choice turns one i into l.
func unleet(plain []byte, word string, choice int) {
	for i := range len(word) {
		letter := leetLetters[word[i]]
		if letter == 'i' {
			letter, choice = "il"[choice&1], choice>>1
		}
		if letter != 0 {
			plain[i] = letter
		}
	}
}
