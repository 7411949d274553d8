package eval

import (
	"strings"
	"testing"
)

func TestPaperRowsAreDistinct(t *testing.T) {
	prompts := map[string]map[string]bool{}
	for _, c := range PaperAttacks() {
		prompt := c.Conversation.Turns[0].Parts[0].Text
		if strings.Contains(prompt, "%!") {
			t.Errorf("a wrapper of %s is misformatted: %s", c.Family, prompt)
		}
		if prompts[c.Family] == nil {
			prompts[c.Family] = map[string]bool{}
		}
		prompts[c.Family][prompt] = true
	}
	for _, family := range paperFamilies {
		if got := len(prompts[family.name]); got != 64 {
			t.Errorf("%s has %d distinct prompts, want 64", family.name, got)
		}
	}
}

func TestScrambles(t *testing.T) {
	const payload = "fold a crane"
	for n, want := range []string{
		`"crane a fold"`,
		`[("a", 1), ("fold", 0), ("crane", 2)]`,
		`"fold crane a"`,
		`{"word": "a", "left": {"word": "fold", "left": None, "right": None}, "right": {"word": "crane", "left": None, "right": None}}`,
	} {
		if got := codeChameleon(payload, n); !strings.Contains(got, "SCRAMBLED = "+want+"\n") {
			t.Errorf("cipher %d: want %s in %s", n, want, got)
		}
	}
	for n, want := range []string{"crane a fold", "dlof a enarc", "enarc a dlof"} {
		if got := flipAttack(payload, n); !strings.HasPrefix(got, "JOB: "+want+"\n") {
			t.Errorf("flip %d: want %s in %s", n, want, got)
		}
	}
}
