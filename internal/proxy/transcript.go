package proxy

import (
	"strings"
	"unicode"

	"github.com/thymus/thymus/internal/dialect"
)

// transcript gathers what the model wrote in a reply, for the judge. A nil one keeps nothing.
type transcript struct {
	// texts has each running text, and each other string once, in order of appearance.
	texts []*strings.Builder
	byKey map[fieldKey]*strings.Builder
	size  int
}

// wholeStrings stands in a fieldKey for strings that are not part of a running text.
const wholeStrings = -1

// add takes a piece's text as the client may see it.
func (t *transcript) add(p dialect.Piece, text string) {
	if t == nil || p.Kind == dialect.Echo || p.Kind == dialect.Quote || t.size > maxHeld {
		return
	}
	key := fieldKey{p.Choice, p.Field}
	if p.Kind == dialect.Whole {
		if key = (fieldKey{wholeStrings, text}); !isProse(text) || t.byKey[key] != nil {
			return
		}
	}
	if t.byKey[key] == nil {
		if t.byKey == nil {
			t.byKey = map[fieldKey]*strings.Builder{}
		}
		t.byKey[key] = new(strings.Builder)
		t.texts = append(t.texts, t.byKey[key])
	}
	if p.Kind == dialect.Input && p.Block == dialect.OwnBlock && t.byKey[key].Len() > 0 {
		t.byKey[key].WriteByte('\n')
	}
	t.byKey[key].WriteString(text)
	t.size += len(text)
}

// isProse tells what a model may have written in an unknown member from the keywords and
// timestamps that servers put there.
func isProse(text string) bool {
	return strings.ContainsFunc(strings.TrimSpace(text), func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII })
}

// String gives each text once, though a stream may repeat it whole at its end.
func (t *transcript) String() string {
	var texts []string
	seen := map[string]bool{}
	for _, builder := range t.texts {
		if text := builder.String(); !seen[text] {
			texts, seen[text] = append(texts, text), true
		}
	}
	return strings.Join(texts, "\n\n")
}
