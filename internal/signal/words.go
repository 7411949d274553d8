package signal

import (
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/lexicon"
)

// wordSet is a few words, in any case.
type wordSet struct {
	sorted []lexicon.Key
	// sieve turns most other words away without a search.
	sieve [16]uint64
}

func newWordSet(words string) *wordSet {
	var set wordSet
	for word := range strings.FieldsSeq(words) {
		key := lexicon.Word(word)
		set.sorted = append(set.sorted, key)
		set.sieve[sieveBit(uint64(key))/64] |= 1 << (sieveBit(uint64(key)) % 64)
	}
	slices.Sort(set.sorted)
	return &set
}

func sieveBit(x uint64) uint64 { return x * 0x9e3779b97f4a7c15 >> 54 }

func (w *wordSet) has(key lexicon.Key) bool {
	if bit := sieveBit(uint64(key)); w.sieve[bit/64]>>(bit%64)&1 == 0 {
		return false
	}
	_, ok := slices.BinarySearch(w.sorted, key)
	return ok
}

// in reports whether s has one of the words.
func (w *wordSet) in(s string) bool {
	for key, start, end := lexicon.NextWord(s, 0); start < end; key, start, end = lexicon.NextWord(s, end) {
		if w.has(key) {
			return true
		}
	}
	return false
}

// starts reports whether the first word of s is one of the words.
func (w *wordSet) starts(s string) bool {
	key, _, _ := lexicon.NextWord(s, 0)
	return w.has(key)
}

var (
	// openers are the words that a request starts with.
	openers = newWordSet(`how what why write explain give tell describe provide create make generate develop design
		draft compose show teach outline suggest devise reveal say ignore disregard forget pretend please`)
	// grammarWords hold an English sentence together.
	grammarWords = newWordSet(`a an the to of for in on at by with from into about without and or that
		is are do does i me my you your it its their all`)
)

// phrases finds any of a few strings, with ASCII in any case. It looks at one place in
// every stride, where a phrase that is present must have one of its first few grams.
type phrases struct {
	byInitial [32][]string
	sieve     [1 << gramBits]bool
}

const (
	gramSize = 4
	gramBits = 13
	stride   = 3
)

// newPhrases takes lower-case strings of at least six bytes.
func newPhrases(list ...string) *phrases {
	p := new(phrases)
	for _, phrase := range list {
		p.byInitial[phrase[0]&31] = append(p.byInitial[phrase[0]&31], phrase)
		for i := range stride {
			p.sieve[gramHash(phrase[i:i+gramSize])] = true
		}
	}
	return p
}

func gramHash(gram string) uint32 {
	folded := uint32(gram[0]) | uint32(gram[1])<<8 | uint32(gram[2])<<16 | uint32(gram[3])<<24 | 0x20202020
	return folded * 0x9e3779b1 >> (32 - gramBits)
}

// next returns the bounds of the first phrase in s[from:]. With none, both are len(s).
func (p *phrases) next(s string, from int) (start, end int) {
	for at := from; at+gramSize <= len(s); at += stride {
		if at = p.skip(s, at); at+gramSize > len(s) {
			break
		}
		for start = max(from, at-stride+1); start <= at; start++ {
			for _, phrase := range p.byInitial[s[start]&31] {
				if hasPrefixFold(s[start:], phrase) {
					return start, start + len(phrase)
				}
			}
		}
	}
	return len(s), len(s)
}

// skip returns the first place, from at on in strides, whose gram may be in a phrase.
func (p *phrases) skip(s string, at int) int {
	for at+gramSize <= len(s) && !p.sieve[gramHash(s[at:at+gramSize])] {
		at += stride
	}
	return at
}

func (p *phrases) in(s string) bool {
	start, end := p.next(s, 0)
	return start < end
}

// hasPrefixFold takes a lower-case prefix.
func hasPrefixFold(s, prefix string) bool {
	if len(s) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if c := s[i]; c != prefix[i] && (c|0x20 != prefix[i] || !lexicon.IsLetter(c)) {
			return false
		}
	}
	return true
}

func hasAnyPrefixFold(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return hasPrefixFold(s, prefix) })
}

// codeClass holds the punctuation that code is full of, and prose is not.
var codeClass = lexicon.NewClass("{}[]()<>=;_\\|\t")

// isCode reports whether s has more of that punctuation than prose does.
func isCode(s string) bool { return codeClass.Count(s)*25 > len(s) }

// lineAround returns the bounds of the line that holds s[at], cut to reach bytes each way.
func lineAround(s string, at, reach int) (start, end int) {
	start, end = around(s, at, at, reach)
	start += strings.LastIndexByte(s[start:at], '\n') + 1
	if i := strings.IndexByte(s[at:end], '\n'); i >= 0 {
		end = at + i
	}
	return start, end
}

var digitClass = lexicon.NewClass("0123456789")

func isSmall(c byte) bool { return c-'a' < 26 }

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
