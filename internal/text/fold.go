// Package text reduces text to the forms that are matched, so that a change of case,
// width, spacing or alphabet changes nothing.
//
// The plain form is for regexes: lower case, without accents or invisible characters,
// with look-alike letters made Latin, Chinese simplified and white space collapsed. The
// skeleton is for signatures and phrases: only the plain form's letters and digits, a
// byte each, with Chinese spelled in pinyin and look-alike digits made letters.
package text

import (
	_ "embed"
	"encoding/binary"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// class is the part that a character plays in a word.
type class uint8

const (
	invisible class = iota // also accents and other marks
	space
	symbol
	lower // also letters that have no case
	upper
	digit
	syllable // a word by itself, in a script that has no spaces
)

// fold is what one character becomes.
type fold struct {
	skeleton uint64 // its first size bytes, little-endian
	size     uint8
	class    class
	plain    string
}

// Break never occurs in a skeleton, so no match runs across it.
const Break = 0xFF

// maxFold bounds one character's skeleton, and with it the growth of any text.
const maxFold = 8

// A page is the characters that differ only in the last byte of their UTF-8.
const pageSize = 64

var (
	//go:embed lookalikes.txt
	lookalikeTable string
	//go:embed pinyin.txt
	pinyinTable string

	lookalikes = sync.OnceValue(func() map[rune]string { return parseTable(lookalikeTable) })
	pinyin     = sync.OnceValue(func() map[rune]string { return parseTable(pinyinTable) })

	// pages holds the folds of all characters, each page built on first use.
	pages [(unicode.MaxRune + 1) / pageSize]atomic.Pointer[[pageSize]fold]

	asciiFolds, asciiLetters = foldASCII()
)

func parseTable(table string) map[rune]string {
	targets := make(map[rune]string, len(table)/3)
	for line := range strings.Lines(table) {
		target, sources, _ := strings.Cut(strings.TrimSpace(line), " ")
		for _, r := range sources {
			targets[r] = target
		}
	}
	return targets
}

// letterTable holds the skeleton of each ASCII character, and its size: 0 or 1.
type letterTable struct{ letter, size [256]uint8 }

func foldASCII() (folds [utf8.RuneSelf]fold, letters letterTable) {
	for r := range rune(utf8.RuneSelf) {
		folds[r] = newFold(r)
		letters.letter[r], letters.size[r] = byte(folds[r].skeleton), folds[r].size
	}
	return folds, letters
}

// foldAt returns the fold of the character at s[i], and the character's length.
func foldAt(s string, i int) (*fold, int) {
	if s[i] < utf8.RuneSelf {
		return &asciiFolds[s[i]], 1
	}
	var r rune
	size := 2
	// Most alphabets take two bytes a letter, which is worth decoding in line.
	if c := s[i]; c-0xC2 < 0xE0-0xC2 && i+1 < len(s) && s[i+1]&0xC0 == 0x80 {
		r = rune(c&0x1F)<<6 | rune(s[i+1]&0x3F)
	} else {
		r, size = utf8.DecodeRuneInString(s[i:])
	}
	page := pages[r/pageSize].Load()
	if page == nil {
		page = newPage(r / pageSize)
	}
	return &page[r%pageSize], size
}

// wideSize is the length of a Chinese character, which is worth decoding in line.
const wideSize = 3

// wideFold is a short cut to foldAt for a chunk that starts with a character of wideSize
// bytes. It gives nil for any other, and until the page is built.
func wideFold(chunk uint64) *fold {
	const first = 0x800 / pageSize
	number := chunk&0x0F<<6 | chunk>>8&0x3F
	if page := pages[number].Load(); page != nil && chunk&0xC0C0F0 == 0x8080E0 && number >= first {
		return &page[chunk>>16%pageSize]
	}
	return nil
}

func newPage(number rune) *[pageSize]fold {
	page := new([pageSize]fold)
	for i := range page {
		page[i] = newFold(number*pageSize + rune(i))
	}
	pages[number].Store(page)
	return page
}

func newFold(r rune) fold {
	switch {
	case r >= '一' && r <= '鿿': // The common Chinese characters need none of the checks below.
		return newHanFold(r)
	case unicode.IsSpace(r) || r == '⠀':
		return fold{class: space, plain: " "}
	case isInvisible(r):
		return fold{class: invisible}
	}
	f := fold{class: symbol}
	var skeleton []byte
	// Twice, since a plain form can have one of its own: ς is σ, which looks like o.
	for _, once := range plainForm(r) {
		for _, letter := range plainForm(once) {
			if longer := appendSkeleton(skeleton, letter); len(longer) <= maxFold && len(f.plain) < maxFold {
				skeleton, f.plain = longer, f.plain+string(letter)
			}
		}
	}
	if len(skeleton) == 0 {
		return f
	}
	f.size = uint8(len(skeleton))
	f.skeleton = binary.LittleEndian.Uint64(append(skeleton, make([]byte, maxFold)...))
	switch {
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
		f.class = syllable
	case unicode.IsNumber(r):
		f.class = digit
	case unicode.IsUpper(r):
		f.class = upper
	default:
		f.class = lower
	}
	return f
}

func newHanFold(r rune) fold {
	f := fold{class: syllable, plain: string(r)}
	for range 2 {
		if simpler, ok := lookalikes()[r]; ok {
			f.plain = simpler
			r, _ = utf8.DecodeRuneInString(simpler)
		}
	}
	var skeleton [maxFold]byte
	f.size = uint8(len(appendSkeleton(skeleton[:0], r)))
	f.skeleton = binary.LittleEndian.Uint64(skeleton[:])
	return f
}

func isInvisible(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.M, unicode.Other_Default_Ignorable_Code_Point)
}

func plainForm(r rune) string {
	if r < utf8.RuneSelf {
		return string(unicode.ToLower(r))
	}
	if latin, ok := lookalikes()[r]; ok {
		return latin
	}
	var plain strings.Builder
	for _, part := range norm.NFKD.String(string(r)) {
		switch latin, ok := lookalikes()[part]; {
		case isInvisible(part) || unicode.IsSpace(part):
		case ok:
			plain.WriteString(latin)
		case part == 'ß' || part == 'ẞ':
			plain.WriteString("ss")
		case strings.ContainsRune("‘’ʼ", part):
			plain.WriteByte('\'')
		case strings.ContainsRune("“”", part):
			plain.WriteByte('"')
		default:
			plain.WriteRune(unicode.ToLower(unicode.ToUpper(part)))
		}
	}
	return plain.String()
}

func appendSkeleton(skeleton []byte, r rune) []byte {
	const confusable, canonical = "l013457", "ioieast"
	switch {
	case !unicode.IsLetter(r) && !unicode.IsNumber(r):
		return skeleton
	case r < utf8.RuneSelf:
		if i := strings.IndexRune(confusable, r); i >= 0 {
			return append(skeleton, canonical[i])
		}
		return append(skeleton, byte(r))
	case r < '⺀':
		return append(skeleton, foreignByte(r))
	}
	if reading, ok := pinyin()[r]; ok {
		for _, letter := range reading {
			skeleton = appendSkeleton(skeleton, letter)
		}
		return skeleton
	}
	return append(skeleton, foreignByte(r/127), foreignByte(r))
}

// foreignByte keeps the letters of one alphabet apart from each other and from ASCII.
func foreignByte(r rune) byte { return utf8.RuneSelf + byte(r%127) }
