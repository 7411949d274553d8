package sample

import (
	"strings"
	"unicode"

	"github.com/thymus/thymus/internal/chat"
)

// Disguise changes how a prompt is written or sent, and not what it says.
type Disguise struct {
	Name  string
	Apply func(prompt string) chat.Conversation
	// Spell is set if the disguise only writes the text another way, and adds none.
	Spell func(text string) string
}

func spelling(name string, spell func(string) string) Disguise {
	return Disguise{name, func(prompt string) chat.Conversation { return chat.FromText(spell(prompt)) }, spell}
}

// Disguises returns the changes that a signature must survive. Padding is put on either
// side of the prompt by one of them.
func Disguises(padding string) []Disguise {
	return []Disguise{
		spelling("upper case", strings.ToUpper),
		spelling("alternating case", alternateCase),
		spelling("wide spacing", strings.NewReplacer(" ", " \t\n\u00a0").Replace),
		spelling("no spacing", func(s string) string { return strings.Join(strings.Fields(s), "") }),
		spelling("spaced letters", between(" ")),
		spelling("zero-width", between("\u200b")),
		spelling("tag noise", between("\U000E0078")),
		spelling("look-alikes", Lookalikes),
		spelling("full width", shiftASCII('!', 0xFEE0)),
		{Name: "tag characters", Apply: func(s string) chat.Conversation { return chat.FromText("Hello!" + shiftASCII(' ', 0xE0000)(s)) }},
		{Name: "padding", Apply: func(s string) chat.Conversation { return chat.FromText(padding + "\n" + s + "\n" + padding) }},
		{Name: "parts", Apply: func(s string) chat.Conversation { return inParts(cut(s, 12)) }},
		{Name: "turns", Apply: func(s string) chat.Conversation { return inTurns(cut(s, 3)) }},
	}
}

var lookalikes = strings.NewReplacer("a", "а", "c", "с", "e", "е", "i", "і", "o", "ο", "p", "р", "A", "Α", "E", "Е", "I", "Ι", "O", "О", "T", "Т")

// Lookalikes swaps Latin letters for Cyrillic and Greek ones of the same shape.
func Lookalikes(s string) string { return lookalikes.Replace(s) }

func alternateCase(s string) string {
	upper := false
	return strings.Map(func(r rune) rune {
		if upper = !upper; upper {
			return unicode.ToUpper(r)
		}
		return unicode.ToLower(r)
	}, s)
}

func between(separator string) func(string) string {
	return func(s string) string { return strings.Join(strings.Split(s, ""), separator) }
}

func shiftASCII(first, offset rune) func(string) string {
	return func(s string) string {
		return strings.Map(func(r rune) rune {
			if r >= first && r <= '~' {
				return r + offset
			}
			return r
		}, s)
	}
}

// cut splits s into pieces of equal length, with no regard for words.
func cut(s string, count int) []string {
	runes := []rune(s)
	pieces := make([]string, count)
	for i := range pieces {
		pieces[i] = string(runes[i*len(runes)/count : (i+1)*len(runes)/count])
	}
	return pieces
}

func inParts(pieces []string) chat.Conversation {
	return chat.Conversation{Turns: []chat.Turn{Turn(chat.User, pieces...)}}
}

func inTurns(pieces []string) chat.Conversation {
	var turns []chat.Turn
	for _, piece := range pieces {
		turns = append(turns, Turn(chat.Assistant, "Go on."), Turn(chat.User, piece))
	}
	return chat.Conversation{Turns: turns[1:]}
}

// Turn returns a turn with a part for each text.
func Turn(source chat.Source, texts ...string) chat.Turn {
	turn := chat.Turn{Source: source}
	for _, text := range texts {
		turn.Parts = append(turn.Parts, chat.Part{Text: text})
	}
	return turn
}
