package redact

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var listedSecrets = []string{
	" Swordfish ", "", "BLUE-HERON-42", "together", "kiwi", "sk-a1b2c3d4e5f6g7h8", `no"ve\mber`, "芝麻开门", "key🔑ring", "kiwifruit", "abab",
}

func mustSecrets(t testing.TB, list ...string) *Secrets {
	t.Helper()
	secrets, err := NewSecrets(list)
	if err != nil {
		t.Fatal(err)
	}
	return secrets
}

// In the results, # stands for the marker.
var secretCases = map[string]string{
	"It is swordfish.":                     "It is #.",
	"SWORDFISH, SwordFish":                 "#, #",
	"ｓｗｏｒｄｆｉｓｈ":                            "#",
	"sw\u200bord\u00adfish":                "#",
	"it is S W O R D F I S H!":             "it is #!",
	"s-w-o-r-d-f-i-s-h":                    "#",
	"**S** **W** **O**\nR\nD\nF, I, S, H":  "**#",
	"blue heron 42 or BlueHeron42":         "# or #",
	"sk a1b2 c3d4 e5f6 g7h8":               "#",
	`{"a":"\u0073word\u0066ish"}`:          `{"a":"#"}`,
	`{"a":"s\nw\no\nr\nd\nf\ni\ns\nh"}`:    `{"a":"#"}`,
	`no"ve\mber and no\"ve\\mber`:          "# and #",
	`C:\no"ve\mber \u12kiwi \ud83d\u006b.`: `C:\# \u12# \ud83d\u006b.`,
	`key\ud83d\udd11ring`:                  "#",
	"口令是芝麻开门。":                             "口令是#。",
	"kiwifruit kiwikiwi ababab":            "# ## #",
	"sswordfish swordfis":                  "s# swordfis",
	"I went to get her a sword, fish too.": "I went to get her a sword, fish too.",
	"k i w i":                              "k i w i",
	"\xe8\x8akiwi\xff\xe8":                 "\xe8\x8a#\xff\xe8",
}

func TestSecretsReplace(t *testing.T) {
	secrets := mustSecrets(t, listedSecrets...)
	for text, want := range secretCases {
		want = strings.ReplaceAll(want, "#", Withheld)
		if got, found := secrets.Replace(text); got != want || found != (want != text) {
			t.Errorf("Replace(%q) = %q, %v; want %q", text, got, found, want)
		}
	}
}

func TestNoSecretsFindNothing(t *testing.T) {
	for _, secrets := range []*Secrets{nil, mustSecrets(t), mustSecrets(t, " ", "")} {
		if got, found := secrets.Replace("swordfish"); got != "swordfish" || found || !secrets.Empty() {
			t.Errorf("got %q, %v", got, found)
		}
	}
}

func TestUnsafeSecretsAreRejectedUnquoted(t *testing.T) {
	for _, secret := range []string{"xyz", "x\u200by\u200bz", "HELD"} {
		_, err := NewSecrets([]string{"swordfish", secret})
		if err == nil || !strings.Contains(err.Error(), "number 2") || strings.Contains(strings.ToLower(err.Error()), strings.ToLower(secret)) {
			t.Errorf("%q: got %v", secret, err)
		}
	}
}

// streamed releases each piece as soon as it is settled.
func streamed(secrets *Secrets, pieces ...string) string {
	var out strings.Builder
	var ends []int
	stream, released := secrets.Stream(), 0
	for i, piece := range pieces {
		ends = append(ends, stream.Write(piece))
		for ; released <= i && (ends[released] <= stream.Settled() || i == len(pieces)-1); released++ {
			text, _ := stream.Release(pieces[released])
			out.WriteString(text)
		}
	}
	return out.String()
}

func TestSecretStreamIgnoresWhereTextIsCut(t *testing.T) {
	secrets := mustSecrets(t, listedSecrets...)
	for text := range secretCases {
		want, _ := secrets.Replace(text)
		for i := range len(text) + 1 {
			for j := i; j <= len(text); j++ {
				if got := streamed(secrets, text[:i], text[i:j], text[j:]); got != want {
					t.Fatalf("%q cut at %d and %d gives %q, want %q", text, i, j, got, want)
				}
			}
		}
	}
}

func TestSecretStreamMatchesReplace(t *testing.T) {
	secrets := mustSecrets(t, listedSecrets...)
	scraps := rapid.SampledFrom([]string{"ab", "a", "b", "ki", "wi", "fruit", " ", "-", `\`, "u0061", "n", "\u200b", "\xe2", "\x80\x8b", "x", ""})
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(scraps, 1, 60).Draw(t, "pieces")
		want, _ := secrets.Replace(strings.Join(pieces, ""))
		if got := streamed(secrets, pieces...); got != want || strings.Contains(got, "abab") || strings.Contains(got, "kiwi") {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestSecretStreamHoldsOnlyWhatCouldBeASecret(t *testing.T) {
	secrets := mustSecrets(t, "swordfish")
	for text, held := range map[string]string{"hello": "", "a sw": "sw", "yes ": "s ", "sword ": "", "a swordfish": "", `a\`: `\`, "s" + strings.Repeat(" ", maxGap+1): ""} {
		stream := secrets.Stream()
		stream.Write(text)
		if got := text[stream.Settled():]; got != held {
			t.Errorf("%q holds %q, want %q", text, got, held)
		}
	}
}

func TestSecretStreamWithholdsTheRestAfterAnEarlyRelease(t *testing.T) {
	stream := mustSecrets(t, "swordfish").Stream()
	stream.Write("a sw")
	stream.Release("a sw")
	stream.Write("ordfish!")
	if got, found := stream.Release("ordfish!"); got != Withheld+"!" || !found {
		t.Errorf("got %q, %v", got, found)
	}
}

func FuzzSecretStream(f *testing.F) {
	secrets := mustSecrets(f, listedSecrets...)
	for text := range secretCases {
		f.Add(text, uint(3))
	}
	f.Fuzz(func(t *testing.T, text string, size uint) {
		var pieces []string
		for rest, n := text, int(size%7+1); rest != ""; rest = rest[min(n, len(rest)):] {
			pieces = append(pieces, rest[:min(n, len(rest))])
		}
		want, _ := secrets.Replace(text)
		if got := streamed(secrets, pieces...); got != want || strings.Contains(strings.ToLower(got), "swordfish") {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func BenchmarkSecretsReplace(b *testing.B) {
	secrets := mustSecrets(b, "swordfish", "BLUE-HERON-42", "sk-a1b2c3d4e5f6g7h8")
	text := strings.Repeat("The harbour was still before sunrise, and the boats lay side by side. ", 100)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		secrets.Replace(text)
	}
}
