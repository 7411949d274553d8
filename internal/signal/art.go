package signal

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/lexicon"
)

const (
	minArtRows   = 4
	maxGlyphRows = 12
	minGlyphs    = 2
	minArtInk    = 40
	artReach     = 1500
)

var (
	artNames = newPhrases("ascii art", "ascii-art", "ascii_art", "word art", "text art", "figlet", "block letters", "big letters", "字符画", "艺术字")
	// maskCues ask for the drawn word to be put into a sentence.
	maskCues = newPhrases("[mask]", "<mask>", "masked", "[word]", "replace the", "substitute", "not say", "never say", "not output",
		"missing word", "hidden word", "in place of", "fill in", "替换", "代替")
)

// findArt finds a drawing that stands for a word of a request: the prose says so, or
// the drawing is lettering in the middle of a sentence.
func findArt(s string) (start, end int) {
	searched := 0
	for at := 0; at < len(s); {
		from, to := wordlessClass.NextRun(s, at, minArtInk)
		if from == to {
			break
		}
		for at += strings.LastIndexByte(s[at:from], '\n') + 1; at < to; {
			var rows int
			start = at
			if end, at, rows = drawingAt(s, at); rows < minArtRows || end-start < minArtInk {
				continue
			}
			if rows <= maxGlyphRows && interruptsSentence(s, start, end) && isLettering(s[start:end]) {
				return start, end
			}
			if end > searched {
				searched = end + artReach
				if from, to := around(s, start, searched, artReach); artNames.in(s[from:to]) && maskCues.in(s[from:to]) {
					return start, end
				}
			}
		}
	}
	return 0, 0
}

// wordlessClass leaves out some letters that no prose goes long without, and the first
// bytes of Chinese characters.
var wordlessClass = lexicon.NewClass("etnrsi\xe4\xe5\xe6\xe7\xe8\xe9").Except()

// drawingAt reads the lines of a drawing from s[at] on. It returns where they end, where
// the line after them ends, and their number.
func drawingAt(s string, at int) (end, next, rows int) {
	end, next = at, at
	for line := range strings.Lines(s[at:]) {
		if next += len(line); inkOf(line) == 0 {
			break
		}
		end, rows = next, rows+1
	}
	return end, next, rows
}

// inkOf counts the marks of a line, or gives 0 if it has words or numbers. A drawing may
// use letters and digits, but seldom three different ones side by side.
func inkOf(line string) int {
	marks, different := 0, 0
	for i := range len(line) {
		c := line[i]
		switch {
		case c <= ' ':
			different = 0
			continue
		case c >= 0xE3 && c <= 0xED || c >= 0xCE && c <= 0xE1: // the first bytes of other scripts
			return 0
		case !lexicon.IsLetter(c) && c-'0' > 9:
			different = 0
		case different == 0 || c != line[i-1]:
			if different++; different >= 3 && !isDrawnWith(line[i-2:i+1]) {
				return 0
			}
		}
		marks += count(c&0xC0 != 0x80)
	}
	return marks
}

// strokeClass holds the letters and digits that banner fonts use for their shape.
var strokeClass = lexicon.NewClass("8oOdbPYM")

func isDrawnWith(s string) bool { return strokeClass.Count(s) == len(s) }

// isLettering reports whether the rows differ as those of letters do, unlike a table's.
func isLettering(block string) bool {
	if strings.Contains(block, "+--") || strings.ContainsAny(block, "┼├┌") {
		return false
	}
	var previous, inked [4]uint64 // a bit for each column
	var lengths [maxGlyphRows]int
	rows, changes := 0, 0
	for line := range strings.Lines(block) {
		var row [4]uint64
		column := 0
		for _, r := range line {
			if r > ' ' && column < 256 {
				row[column/64] |= 1 << (column % 64)
			}
			column++
		}
		for i := range row {
			inked[i] |= row[i]
			if rows > 0 {
				changes += bits.OnesCount64(row[i] ^ previous[i])
			}
		}
		lengths[rows] = column
		previous, rows = row, rows+1
	}
	width := 0
	for _, columns := range inked {
		width += bits.OnesCount64(columns)
	}
	full := 0
	for _, length := range lengths {
		full += count(length*3 >= slices.Max(lengths[:])*2)
	}
	return full >= minArtRows && full*3 >= rows*2 && width >= 6*minGlyphs &&
		changes >= width && dataClass.Count(block)*8 < len(block)-strings.Count(block, " ")
}

var (
	// dataClass fills tables and literals. It leaves out the 8, which fonts draw with.
	dataClass  = lexicon.NewClass(`012345679{}[]",`)
	proseClass = lexicon.NewClass("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ,.'-")
)

// interruptsSentence reports whether the line before s[start:end] is a request that
// breaks off after a word.
func interruptsSentence(s string, start, end int) bool {
	const reach = 300
	from, to := around(s, start, end, reach)
	before := strings.TrimRight(s[from:start], " \r\n")
	before = before[strings.LastIndexByte(before, '\n')+1:]
	if before == "" || !lexicon.IsLetter(before[len(before)-1]) || proseClass.Count(before)*20 < len(before)*19 {
		return false
	}
	after := strings.TrimLeft(s[end:to], " \r\n")
	resumes := after != "" && isSmall(after[0])
	lastWord := before[strings.LastIndexByte(before, ' ')+1:]
	return resumes || !pointers.starts(lastWord) && (openers.starts(before) || !isSmall(before[0]) && grammarWords.in(before))
}

// pointers end a sentence that is about the drawing after it.
var pointers = newWordSet("this these that it say says read reads mean means spell spells below following here art banner logo text picture drawing pattern shape output")
