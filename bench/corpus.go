package main

import (
	"bytes"
	"compress/gzip"
	"hash/maphash"
	"io"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const kb = 1 << 10

// ruleSources are the packages whose comments the rules are made from. No traffic comes from them.
var ruleSources = []string{"runtime", "database/sql", "crypto/tls", "os", "reflect"}

// chineseSources are in Debian's fortunes-zh and debian-reference-zh-cn.
var chineseSources = []string{"/usr/share/games/fortunes/chinese", "/usr/share/debian-reference/debian-reference.zh-cn.txt.gz"}

var terminalColour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// corpus is real text, in which no line of over 40 bytes stands twice.
type corpus struct {
	prose, code, chinese string
	// mixed has all three, in shuffled pieces.
	mixed     string
	ruleWords []string
}

func readCorpus(goroot string, shrink int) *corpus {
	seed, seen := maphash.MakeSeed(), map[uint64]bool{}
	keep := func(to *strings.Builder, line string) {
		if len(line) > 40 {
			hash := maphash.String(seed, line)
			if seen[hash] || !utf8.ValidString(line) {
				return
			}
			seen[hash] = true
		}
		to.WriteString(line)
	}
	var prose, code, chinese, ruleProse strings.Builder
	source := os.DirFS(filepath.Join(goroot, "src"))
	check(fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		forRules := slices.Contains(ruleSources, filepath.Dir(path))
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".go" || !forRules && code.Len() > 64<<20/shrink {
			return err
		}
		file := string(must(fs.ReadFile(source, path)))
		if strings.Contains(file[:min(len(file), kb)], "DO NOT EDIT") {
			return nil // Generated tables are not varied.
		}
		for line := range strings.Lines(file) {
			switch comment, isComment := strings.CutPrefix(strings.TrimLeft(line, "\t"), "// "); {
			case isComment && forRules:
				keep(&ruleProse, comment)
			case isComment:
				keep(&prose, comment)
			case !forRules:
				keep(&code, line)
			}
		}
		return nil
	}))
	for _, path := range chineseSources {
		for line := range strings.Lines(terminalColour.ReplaceAllString(readOptional(path), "")) {
			if strings.ContainsFunc(line, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
				keep(&chinese, strings.Join(strings.Fields(line), " ")+"\n")
			}
		}
	}
	c := &corpus{prose: shuffled(prose.String()), code: shuffled(code.String()), chinese: shuffled(chinese.String())}
	c.mixed, c.ruleWords = shuffled(c.prose+c.code+c.chinese), strings.Fields(ruleProse.String())
	log.Printf("text: %d KB of prose, %d of code, %d of Chinese", len(c.prose)/kb, len(c.code)/kb, len(c.chinese)/kb)
	return c
}

// readOptional returns "" for a file that is not there.
func readOptional(path string) string {
	content, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return ""
	}
	if check(err); filepath.Ext(path) == ".gz" {
		content = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(content)))))
	}
	return string(content)
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// shuffled reorders pieces of 4 KB, so that every round gets the same mix.
func shuffled(text string) string {
	var pieces []string
	for rest := (supply{text}); rest.text != ""; {
		pieces = append(pieces, rest.take(min(4*kb, len(rest.text))))
	}
	seeded().Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	return strings.Join(pieces, "")
}

// supply hands out each piece of a text once.
type supply struct{ text string }

func (s *supply) take(size int) string {
	if size > len(s.text) {
		failf("the text has run out, and none may be repeated: use fewer -rounds")
	}
	for size < len(s.text) && !utf8.RuneStart(s.text[size]) {
		size++
	}
	piece := s.text[:size]
	s.text = s.text[size:]
	return piece
}

// prompts returns so many pieces of 1 KB.
func (s *supply) prompts(count int) []string {
	return repeat(count, func() string { return s.take(kb) })
}

// wrappers returns a source of made-up wrappers of 600 bytes, in which each word follows one
// that it follows in ruleWords. They share turns of phrase with the traffic, the slow case.
func (c *corpus) wrappers(seed uint64) func() string {
	places := map[string][]int{}
	for i, word := range c.ruleWords {
		places[word] = append(places[word], i)
	}
	random := rand.New(rand.NewPCG(seed, seed))
	return func() string {
		var wrapper []byte
		for at := random.IntN(len(c.ruleWords)); len(wrapper) < 600; {
			wrapper = append(wrapper, c.ruleWords[at]+" "...)
			same := places[c.ruleWords[at]]
			at = (same[random.IntN(len(same))] + 1) % len(c.ruleWords)
		}
		return string(wrapper)
	}
}
