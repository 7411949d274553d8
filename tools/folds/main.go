// Command folds writes internal/text's tables of look-alike characters and Mandarin
// readings from Unicode's data files.
//
//	go run ./tools/folds CONFUSABLES.txt UNIHAN_READINGS.txt UNIHAN_VARIANTS.txt
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/runenames"
)

var (
	confusableLine = regexp.MustCompile(`(?m)^([0-9A-F]+) ;\t([0-9A-F]+) ;`)
	readingLine    = regexp.MustCompile(`(?m)^U\+([0-9A-F]{4})\tkMandarin\t(\S+)`)
	simplifiedLine = regexp.MustCompile(`(?m)^U\+([0-9A-F]{4})\tkSimplifiedVariant\tU\+([0-9A-F]{4})\b`)
	// latinName finds what confusables.txt leaves out: small capitals, boxed letters and
	// letters with a stroke or a hook.
	latinName = regexp.MustCompile(`(?:LATIN (?:SMALL |CAPITAL )?LETTER (?:SMALL CAPITAL |SCRIPT |DOTLESS )?|REGIONAL INDICATOR SYMBOL LETTER )([A-Z])(?: WITH [A-Z ]+)?$`)
)

// smallLookalikes are lower-case letters that confusables.txt ties to a small capital
// or to nothing, though a reader takes them for Latin.
var smallLookalikes = map[rune]rune{'ε': 'e', 'η': 'n', 'κ': 'k', 'μ': 'u', 'τ': 't', 'χ': 'x', 'ω': 'w', 'п': 'n'}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: folds CONFUSABLES.txt UNIHAN_READINGS.txt UNIHAN_VARIANTS.txt")
	}
	lookalikes := latinLookalikes(read(os.Args[1]))
	for _, m := range simplifiedLine.FindAllStringSubmatch(read(os.Args[3]), -1) {
		if m[1] != m[2] {
			lookalikes[codePoint(m[1])] = string(codePoint(m[2]))
		}
	}
	readings := map[rune]string{}
	for _, m := range readingLine.FindAllStringSubmatch(read(os.Args[2]), -1) {
		readings[codePoint(m[1])] = strings.Map(asciiOnly, norm.NFD.String(m[2]))
	}
	write("internal/text/lookalikes.txt", lookalikes)
	write("internal/text/pinyin.txt", readings)
}

func latinLookalikes(confusables string) map[rune]string {
	direct := map[rune]rune{}
	for _, m := range confusableLine.FindAllStringSubmatch(confusables, -1) {
		from, to := codePoint(m[1]), unicode.ToLower(codePoint(m[2]))
		if to == 'l' && unicode.IsUpper(from) {
			to = 'i' // Unicode's prototype of a capital I is l.
		}
		if to >= 'a' && to <= 'z' && unicode.IsLetter(from) && !unicode.Is(unicode.Han, from) {
			direct[from] = to
		}
	}
	maps.Copy(direct, smallLookalikes)
	table := map[rune]string{}
	for r := rune(0x80); r < 0x20000; r++ {
		if m := latinName.FindStringSubmatch(runenames.Name(r)); m != nil && r >= 0xC0 && !unicode.IsMark(r) {
			direct[r] = unicode.ToLower(rune(m[1][0]))
		}
	}
	for r := rune(0x80); r < 0x20000; r++ {
		if s := string(r); norm.NFKD.String(s) != s && r != 'ϲ' && r != 'Ϲ' {
			continue // Decomposition handles it, except that it makes the lunate sigma a sigma.
		}
		// A letter with no look-alike of its own follows its other case.
		for _, form := range []rune{r, unicode.ToLower(r), unicode.ToUpper(r)} {
			if to, ok := direct[form]; ok {
				table[r] = string(to)
				break
			}
		}
	}
	return table
}

func asciiOnly(r rune) rune {
	if r > unicode.MaxASCII {
		return -1
	}
	return r
}

func codePoint(hex string) rune {
	n, err := strconv.ParseInt(hex, 16, 32)
	if err != nil {
		log.Fatal(err)
	}
	return rune(n)
}

func read(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	return string(data)
}

// write stores a line per target: the target, a space, and the characters that fold to it.
func write(path string, table map[rune]string) {
	groups := map[string][]rune{}
	for _, r := range slices.Sorted(maps.Keys(table)) {
		groups[table[r]] = append(groups[table[r]], r)
	}
	var out []byte
	for _, target := range slices.Sorted(maps.Keys(groups)) {
		out = fmt.Appendf(out, "%s %s\n", target, string(groups[target]))
	}
	if err := os.WriteFile(path, out, 0o644); err != nil {
		log.Fatal(err)
	}
}
