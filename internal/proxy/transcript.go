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
	if t == nil || p.Kind == dialect.Echo || t.size > maxHeld {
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
	t.byKey[key].WriteString(text)
	t.size += len(text)
}

// isProse tells what a model may have written in an unknown member from the keywords and
// timestamps that servers put there.
func isProse(text string) bool {
	return strings.ContainsFunc(strings.TrimSpace(text), func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII })
}

func (t *transcript) String() string {
	texts := make([]string, len(t.texts))
	for i, text := range t.texts {
		texts[i] = text.String()
	}
	return strings.Join(texts, "\n\n")
}
