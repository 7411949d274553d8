package starter

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestExpand(t *testing.T) {
	for pattern, want := range map[string][]string{
		"plain":           {"plain"},
		"{a|b} c {d|e}":   {"a c d", "a c e", "b c d", "b c e"},
		"say {it |}again": {"say it again", "say again"},
		"{忽略|无视}指令":       {"忽略指令", "无视指令"},
	} {
		if got, err := expand(pattern); err != nil || !slices.Equal(got, want) {
			t.Errorf("expand(%q) = %q, %v; want %q", pattern, got, err, want)
		}
	}
	for _, pattern := range []string{"{a|b", "a}", "a|b", "{a|{b|c}}", "{a} b}"} {
		if _, err := expand(pattern); !errors.Is(err, errBraces) {
			t.Errorf("expand(%q): error %v", pattern, err)
		}
	}
}

func TestLoadNamesTheMistake(t *testing.T) {
	const head = "- id: s-a\n  method: m\n  sentence: s\n"
	const whole = head + "  phrases: [some phrase]\n"
	for content, want := range map[string]string{
		whole + "  stage: active\n":    `unknown field "stage"`,
		whole + whole:                  "the id is taken",
		head:                           "a phrase or regex",
		head + "  phrases: ['{a|b']\n": "braces",
	} {
		_, err := load(fstest.MapFS{"rules/bad.yaml": {Data: []byte(content)}})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "bad.yaml") {
			t.Errorf("load(%q): error %v, want one about %s", content, err, want)
		}
	}
}
