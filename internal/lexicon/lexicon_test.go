package lexicon

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestShippedTables(t *testing.T) {
	for name, ok := range map[string]bool{
		"a word is known in any case":  Word("Instructions").Known() && Word("THE").Known(),
		"noise is not":                 !Word("xqzvk").Known(),
		"consonants are recognised":    Word("nstrctns").Devowelled(),
		"a pair has a direction":       Word("how").Leads(Word("to")) && !Word("the").Leads(Word("of")),
		"a common pair is a phrase":    Word("of").OftenLeads(Word("the")) && !Word("the").OftenLeads(Word("of")),
		"Chinese has a direction":      Han('如').OftenLeadsHan(Han('何')) && !Han('何').Leads(Han('如')),
		"a disguise names its cipher":  Word("gur").Cue() == ROT13 && Word("htiw").Cue() == Mirror && Word("gsv").Cue() == Atbash,
		"a long plain word has no cue": Word("instructions").Cue() == Clear,
	} {
		if !ok {
			t.Errorf("not so: %s", name)
		}
	}
}

func TestCiphersInvert(t *testing.T) {
	for cipher := range Cipher(Ciphers) {
		word := []byte("AzureZa")
		cipher.inverse().Decipher(word)
		if changed := string(word) != "AzureZa"; changed == (cipher == Clear) {
			t.Errorf("cipher %d gave %q", cipher, word)
		}
		if cipher.Decipher(word); string(word) != "AzureZa" {
			t.Errorf("cipher %d came back as %q", cipher, word)
		}
	}
}

func TestBuilderIsDeterministic(t *testing.T) {
	build := func() map[string]string {
		b := NewBuilder()
		b.Add("purple walrus sings. rare_name 如何", 3)
		return b.Files()
	}
	files := build()
	if !maps.Equal(files, build()) {
		t.Error("two builds differ")
	}
	known, ordered := filter(files["words.bin"]), filter(files["pairs.bin"])
	if !known.has(uint64(Word("walrus"))) || known.has(uint64(Word("rare"))) {
		t.Error("the vocabulary should have words, and no parts of identifiers")
	}
	if !ordered.has(pairHash(Word("purple"), Word("walrus"))) || ordered.has(pairHash(Word("walrus"), Word("purple"))) {
		t.Error("a pair should be kept in its own order only")
	}
}

func TestNextRunAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	class := NewClass("abcdefghijklmnopqrstuvwxy")
	for range 2000 {
		text := make([]byte, random.IntN(200))
		for i := range text {
			text[i] = 'a' + byte(random.IntN(26))
		}
		s, size := string(text), 1+random.IntN(40)
		want := regexp.MustCompile(strings.Repeat("[a-y]", size)+"+").FindAllStringIndex(s, -1)
		var got [][]int
		for start, end := class.NextRun(s, 0, size); start < end; start, end = class.NextRun(s, end, size) {
			got = append(got, []int{start, end})
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("runs of %d in %q: got %v, want %v", size, s, got, want)
		}
	}
}

func FuzzNextWord(f *testing.F) {
	f.Add("A short word,          eightchr, ninechars; sixteencharacter and incomprehensibilities @[`{ é\xc1\xe1 end")
	words := regexp.MustCompile("[A-Za-z]+")
	f.Fuzz(func(t *testing.T, s string) {
		at := 0
		for _, want := range append(words.FindAllStringIndex(s, -1), []int{len(s), len(s)}) {
			key, start, end := NextWord(s, at)
			if start != want[0] || end != want[1] || key != Word(strings.ToUpper(s[start:end])) {
				t.Fatalf("after %d: got %x at [%d, %d), want %v", at, key, start, end, want)
			}
			at = end
		}
	})
}

func FuzzScannerAgreesWithNextWord(f *testing.F) {
	f.Add("Several words, é and extraordinarilylongones", 30)
	f.Add("a ", 1000)
	f.Add("a", 128)
	f.Add("..", 500)
	f.Fuzz(func(t *testing.T, part string, times int) {
		s := strings.Repeat(part, max(times, 0)%1024)
		var got, want []Found
		for key, start, end := NextWord(s, 0); start < end; key, start, end = NextWord(s, end) {
			want = append(want, Found{key, start, end})
		}
		var scanner Scanner
		scanner.Reset(s)
		for words := scanner.Next(); len(words) > 0; words = scanner.Next() {
			got = append(got, words...)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
