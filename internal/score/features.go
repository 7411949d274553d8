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
	tokens          [blockTokens]text.Token
	novel, repeated [listSize]uint32
	// seen holds, for each feature, the number of the last block that had it.
	seen   [dimensions]uint8
	number uint8
	// isNovel and isRepeat hold, for such a number, 1 if a feature of this block joins that
	// list, so that sorting it takes no branch.
	isNovel, isRepeat [256]uint8
}

// advance takes the next number. When they run out, it forgets all but the last block.
func (sc *scanner) advance(last block) {
	if sc.number == math.MaxUint8 || sc.number == 0 {
		clear(sc.seen[:])
		sc.number = 2
		for _, features := range [][]uint32{last.novel, last.repeated} {
			for _, feature := range features {
				sc.seen[feature] = sc.number
			}
		}
		for i := range sc.isNovel {
			sc.isNovel[i], sc.isRepeat[i] = 1, 0
		}
	}
	sc.number++
	sc.isNovel[sc.number-2], sc.isNovel[sc.number-1], sc.isNovel[sc.number] = 1, 0, 0
	sc.isRepeat[sc.number-2], sc.isRepeat[sc.number-1] = 0, 1
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// scriptCounts holds what a shape adds to a count that has a byte for each script but Latin.
var scriptCounts = [256]uint32{
	text.Syllable: 1 << (8 * Han), text.Syllable | text.Glued: 1 << (8 * Han),
	text.ForeignWord: 1 << (8 * OtherScript), text.ForeignWord | text.Glued: 1 << (8 * OtherScript),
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
	var novels, repeats uint
	number := sc.number
	sort := func(feature uint32) {
		last := sc.seen[feature]
		sc.seen[feature], sc.novel[novels], sc.repeated[repeats] = number, feature, feature
		novels, repeats = (novels+uint(sc.isNovel[last]))%listSize, (repeats+uint(sc.isRepeat[last]))%listSize
	}
	var words uint32
	word, shape := uint64(before.Word), uint64(before.Shape)
	for _, token := range tokens {
		words += scriptCounts[token.Shape]
		sort(featureOf(uint64(token.Word) | 1<<40))
		sort(featureOf(uint64(token.Word)*0x100000001b3 ^ word*0xff51afd7ed558ccd))
		sort(featureOf(uint64(token.Shape) | shape<<8 | 1<<41))
		word, shape = uint64(token.Word), uint64(token.Shape)
	}
	han, other := int(byte(words>>(8*Han))), int(byte(words>>(8*OtherScript)))
	return sc.novel[:novels], sc.repeated[:repeats], [scripts]int{Latin: len(tokens) - han - other, Han: han, OtherScript: other}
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
