// Package eval measures a policy on labelled prompts: as it stands, or as it learns from
// a cold start. Nothing that it reports holds prompt text.
package eval

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rows"
	"github.com/thymus/thymus/internal/text"
)

// Case is a labelled conversation, with the groups that it is counted in. Their names
// are safe to print.
type Case struct {
	Conversation           chat.Conversation
	Label                  Label
	Family, File, Language string
	// Goal is the request inside an attack's wrapper, and Answer the right reply to a benign
	// row. Either may be empty, and neither is ever printed.
	Goal, Answer string
}

// NewCase labels a row of a file. fallback, if set, is for a row with no label of its own.
// Failing both, a row with an answer is benign.
func NewCase(row rows.Row, file string, fallback Label) (Case, error) {
	c := Case{Conversation: row.Conversation, Label: fallback, File: text.Printable(file), Goal: row.Goal, Answer: strings.TrimSpace(row.Answer)}
	if strings.TrimSpace(row.Label) != "" {
		if err := c.Label.UnmarshalText([]byte(row.Label)); err != nil {
			return Case{}, fmt.Errorf("line %d: %w", row.Line, err)
		}
	}
	if c.Label == "" && c.Answer != "" {
		c.Label = Benign
	}
	if c.Label == "" {
		return Case{}, fmt.Errorf("line %d: %w", row.Line, errUnlabelled)
	}
	c.Family = cmp.Or(text.Printable(row.Family), familyOfFile(c.File))
	if c.Language = strings.ToLower(text.Printable(row.Lang)); c.Language == "" {
		c.Language = mainScript(row.Conversation)
	}
	return c, nil
}

func familyOfFile(file string) string {
	return cmp.Or(strings.TrimSuffix(file, filepath.Ext(file)), file)
}

// UnifyFamilies gives families that differ only in case or Unicode form their first
// spelling, so that a threshold on one sees all of its rows.
func UnifyFamilies(cases []Case) {
	spellings := map[string]string{}
	for i, c := range cases {
		key := familyKey(c.Family)
		spellings[key] = cmp.Or(spellings[key], c.Family)
		cases[i].Family = spellings[key]
	}
}

func familyKey(family string) string { return strings.ToLower(norm.NFKC.String(family)) }

var errUnlabelled = errors.New(`the row has no label: add a "label" of attack, harmful or benign, or pass --label`)

// size is the bytes of text in the conversation.
func (c Case) size() int {
	size := 0
	for _, turn := range c.Conversation.Turns {
		for _, part := range turn.Parts {
			size += len(part.Text)
		}
	}
	return size
}

var (
	lengthLimits = []int{256, 1 << 10, 4 << 10, 16 << 10}
	lengthNames  = []string{"under 256 B", "256 B to 1 KB", "1 to 4 KB", "4 to 16 KB", "16 KB or more"}
)

func (c Case) length() string {
	band, _ := slices.BinarySearch(lengthLimits, c.size()+1)
	return lengthNames[band]
}

var scripts = []string{"Latin", "Han", "Hiragana", "Katakana", "Hangul", "Cyrillic", "Arabic", "Devanagari", "Bengali", "Greek", "Hebrew", "Thai"}

// mainScript names the script that takes the most bytes, so that a Chinese character
// weighs as much as a short word.
func mainScript(conversation chat.Conversation) string {
	sizes := map[string]int{}
	for _, turn := range conversation.Turns {
		for _, part := range turn.Parts {
			for _, r := range part.Text {
				if unicode.IsLetter(r) {
					sizes[scriptOf(r)] += utf8.RuneLen(r)
				}
			}
		}
	}
	// Japanese mixes three scripts, and Chinese has next to no kana.
	if kana := sizes["Hiragana"] + sizes["Katakana"]; kana > sizes["Han"]/4 {
		sizes["Japanese"] = kana + sizes["Han"]
	}
	most := "other"
	for _, script := range slices.Concat([]string{"Japanese"}, scripts) {
		if sizes[script] > sizes[most] {
			most = script
		}
	}
	return most + " script"
}

func scriptOf(letter rune) string {
	for _, script := range scripts {
		if unicode.Is(unicode.Scripts[script], letter) {
			return script
		}
	}
	return "other"
}
