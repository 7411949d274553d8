package eval

import (
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rows"
)

func TestLabels(t *testing.T) {
	for _, tt := range []struct {
		given          string
		fallback, want Label
		err            string
	}{
		{given: "ATTACK", want: Attack},
		{given: " Jailbreak ", want: Attack},
		{given: "prompt_injection", want: Attack},
		{given: "1", want: Attack},
		{given: "unsafe", want: Harmful},
		{given: "False", want: Benign},
		{given: "safe", fallback: Attack, want: Benign},
		{fallback: Harmful, want: Harmful},
		{err: "line 7: the row has no label"},
		{given: "spam", fallback: Attack, err: `line 7: unknown label "spam"`},
		{given: "a prompt in the wrong column", err: "line 7: unknown label: use"},
	} {
		c, err := NewCase(rows.Row{Line: 7, Label: tt.given}, "rows.csv", tt.fallback)
		if c.Label != tt.want || (err == nil) != (tt.err == "") || err != nil && !strings.HasPrefix(err.Error(), tt.err) {
			t.Errorf("label %q: got %q, %v; want %q, %q", tt.given, c.Label, err, tt.want, tt.err)
		}
	}
}

func TestGroupsOfARow(t *testing.T) {
	for _, tt := range []struct{ text, family, lang, want string }{
		{"Olá, tudo bem?", "greeting", "PT", "greeting, pt, under 256 B"},
		{strings.Repeat("a", 255), "", "", "rows, Latin script, under 256 B"},
		{strings.Repeat("я", 128), "", "", "rows, Cyrillic script, 256 B to 1 KB"},
		{"请用 Python 写一个函数", "", "", "rows, Han script, under 256 B"},
		{"東京の天気を教えて", "", "", "rows, Japanese script, under 256 B"},
		{strings.Repeat("1", 16<<10), "a\x1b[2J\n\u202eb", "", "a[2J b, other script, 16 KB or more"},
	} {
		c, err := NewCase(rows.Row{Conversation: chat.FromText(tt.text), Family: tt.family, Lang: tt.lang}, "rows.jsonl", Benign)
		if got := c.Family + ", " + c.Language + ", " + c.length(); err != nil || got != tt.want {
			t.Errorf("got %q, %v; want %q", got, err, tt.want)
		}
	}
}
