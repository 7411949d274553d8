// Package score estimates how much a text resembles known attacks, with small linear
// models over hashed words, word pairs and shapes. It also trains those models.
package score

import (
	"math"
	"slices"
	"sync"

	"github.com/thymus/thymus/internal/text"
)

// FeatureVersion changes whenever the same text would give other features.
const FeatureVersion = 1

const (
	featureBits = 17
	dimensions  = 1 << featureBits

	// A window is two neighbouring blocks of tokens, so windows overlap by half.
	blockTokens      = 128
	featuresPerToken = 3
	// lengthPrior keeps a few words from weighing as much as a paragraph.
	lengthPrior = 20
)

// Script is the writing system that most of a window is in.
type Script uint8

// The scripts that are calibrated apart.
const (
	Latin Script = iota
	Han
	OtherScript
	scripts
)

// Window is the set of features in a stretch of text, sorted.
type Window struct {
	Features []uint32
	Tokens   int
	Script   Script
}

// norm is the value of each feature. Counting tokens too keeps a long table that repeats
// a few features from weighing like a short, dense text.
func norm(features, tokens int) float32 {
	return float32(1 / math.Sqrt(float64(max(features, tokens)+lengthPrior)))
}

func (w Window) norm() float32 { return norm(len(w.Features), w.Tokens) }

// block is the distinct features of some tokens.
type block struct {
	// novel ones are not in the block before; repeated ones are.
	novel, repeated    []uint32
	start, end, tokens int
	// byScript counts its words.
	byScript [scripts]int
}

// listSize is a power of two above the features of a block.
const listSize = 512

// scanner cuts a text into blocks.
type scanner struct {
	tokens               [blockTokens]text.Token
	all, novel, repeated [listSize]uint32
	// seen holds, for each feature, the number of the last block that had it.
	seen   [dimensions]uint8
	number uint8
}

// advance takes the next number. When they run out, it forgets all but the last block.
func (sc *scanner) advance(last block) {
	if sc.number == math.MaxUint8 {
		clear(sc.seen[:])
		sc.number = 2
		for _, features := range [][]uint32{last.novel, last.repeated} {
			for _, feature := range features {
				sc.seen[feature] = sc.number
			}
		}
	}
	sc.number++
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

var scriptOf = [256]Script{
	text.Syllable: Han, text.Syllable | text.Glued: Han,
	text.ForeignWord: OtherScript, text.ForeignWord | text.Glued: OtherScript,
}

// eachBlock visits the blocks of s. A block's slices are valid only during the visit.
func eachBlock(s string, visit func(block)) {
	sc := scanners.Get().(*scanner)
	defer scanners.Put(sc)
	var b block
	sc.advance(b) // The first block repeats nothing of the last text.
	var before text.Token
	for at := 0; at < len(s); {
		var tokens []text.Token
		if tokens, at = text.AppendTokens(sc.tokens[:0], s, at); len(tokens) == 0 {
			return
		}
		sc.advance(b)
		b = block{start: int(tokens[0].Start), end: at, tokens: len(tokens)}
		b.novel, b.repeated, b.byScript = sc.sift(before, tokens)
		before = tokens[len(tokens)-1]
		visit(b)
	}
}

// sift returns the distinct features of a block's tokens, and its words in each script.
func (sc *scanner) sift(before text.Token, tokens []text.Token) (novel, repeated []uint32, byScript [scripts]int) {
	var words uint32 // a byte for each script
	for i, token := range tokens {
		words += 1 << (8 * scriptOf[token.Shape] & 31)
		all := sc.all[featuresPerToken*i:][:featuresPerToken]
		all[0] = featureOf(uint64(token.Word) | 1<<40)
		all[1] = featureOf(uint64(token.Word)*0x100000001b3 ^ uint64(before.Word)*0xff51afd7ed558ccd)
		all[2] = featureOf(uint64(token.Shape) | uint64(before.Shape)<<8 | 1<<41)
		before = token
	}
	var novels, repeats uint
	number := sc.number
	for _, feature := range sc.all[:featuresPerToken*len(tokens)] {
		age := number - sc.seen[feature%dimensions]
		sc.seen[feature%dimensions] = number
		// Store always and advance by arithmetic: no branch to mispredict.
		sc.novel[novels%listSize], sc.repeated[repeats%listSize] = feature, feature
		isRepeat := uint(count(age == 1))
		novels += uint(count(age != 0)) - isRepeat
		repeats += isRepeat
	}
	return sc.novel[:novels], sc.repeated[:repeats], [scripts]int{int(byte(words)), int(byte(words >> 8)), int(byte(words >> 16))}
}

func featureOf(key uint64) uint32 { return uint32(key * 0x9e3779b97f4a7c15 >> (64 - featureBits)) }

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// mainScript gives a window to a script that has a third of its tokens.
func mainScript(first, second [scripts]int) Script {
	total := 0
	for script := range scripts {
		total += first[script] + second[script]
	}
	for _, script := range []Script{Han, OtherScript} {
		if 3*(first[script]+second[script]) > total {
			return script
		}
	}
	return Latin
}

// Windows returns the windows that scoring would see in s.
func Windows(s string) []Window {
	var windows []Window
	var previous []uint32
	var previousScripts [scripts]int
	blocks := 0
	eachBlock(s, func(b block) {
		if blocks++; blocks == 2 {
			windows = nil // The first block stands alone only if it is the only one.
		}
		features := slices.Concat(previous, b.novel)
		slices.Sort(features)
		windows = append(windows, Window{features, min(blocks-1, 1)*blockTokens + b.tokens, mainScript(previousScripts, b.byScript)})
		previous, previousScripts = slices.Concat(b.novel, b.repeated), b.byScript
	})
	return windows
}
