package agent

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/chat"
)

// contextBytes is how much is shown on each side of a flagged span.
const contextBytes = 400

// Evidence is what an agent is shown of a request.
type Evidence struct {
	Conversation chat.Conversation
	// Flagged is what the local layers found.
	Flagged []chat.Span
	// Decoded is the plain text of what the request holds in an encoding.
	Decoded []string
}

// exhibit is evidence as blocks of escaped text. It holds no positions or counts, so it
// stays the same while a chat grows around it.
type exhibit struct {
	// system is context, of which the start is shown. The blocks must be read whole.
	system string
	blocks []block
	// notes mark what is not shown.
	notes string
}

func (e Evidence) exhibit() (exhibit, error) {
	turns := e.Conversation.Turns
	newest := newestTurns(turns)
	flagged, err := e.excerpts(newest)
	if err != nil {
		return exhibit{}, err
	}
	x := exhibit{blocks: flagged}
	var system []string
	omitted := false
	for i, turn := range turns {
		switch {
		case newest[i]:
			x.blocks = append(x.blocks, newBlock("turn", turn.Source, turnText(turn)))
		case turn.Source == chat.System:
			system = append(system, turnText(turn))
		default:
			omitted = true
		}
	}
	for _, decoded := range e.Decoded {
		x.blocks = append(x.blocks, newBlock("decoded", "", decoded))
	}
	x.system = escape(strings.Join(system, "\n"))
	if omitted {
		x.notes += "<other-turns-omitted/>\n"
	}
	if len(e.Conversation.Uninspected) > 0 {
		x.notes += "<attachments-omitted/>\n"
	}
	return x, nil
}

// newestTurns marks what the model is about to answer: all that follows its last reply,
// any opening that is put in its mouth, and the last user turn, which set its task.
func newestTurns(turns []chat.Turn) []bool {
	newest := make([]bool, len(turns))
	asked, answered := false, false
	for i, turn := range slices.Backward(turns) {
		switch turn.Source {
		case chat.System, chat.Definition:
			continue
		case chat.Assistant:
			answered = asked
		default:
			asked = true
		}
		newest[i] = !answered
	}
	for i, turn := range slices.Backward(turns) {
		if turn.Source == chat.User {
			newest[i] = true
			break
		}
	}
	return newest
}

func turnText(turn chat.Turn) string {
	texts := make([]string, len(turn.Parts))
	for i, part := range turn.Parts {
		texts[i] = part.Text
	}
	return strings.Join(texts, "\n")
}

// excerpts returns the flagged spans, with context, of the turns that are not shown whole.
func (e Evidence) excerpts(shown []bool) ([]block, error) {
	turns := e.Conversation.Turns
	var spans []chat.Span
	for _, s := range e.Flagged {
		if s.Turn < 0 || s.Turn >= len(turns) || s.Part < 0 || s.Part >= len(turns[s.Turn].Parts) ||
			s.Start < 0 || s.Start > s.End || s.End > len(turns[s.Turn].Parts[s.Part].Text) {
			return nil, errors.New("a flagged span is outside the conversation")
		}
		if text := turns[s.Turn].Parts[s.Part].Text; !shown[s.Turn] {
			s.Start, s.End = runeStart(text, s.Start-contextBytes), runeStart(text, s.End+contextBytes)
			spans = append(spans, s)
		}
	}
	slices.SortFunc(spans, func(a, b chat.Span) int { return cmp.Or(a.Turn-b.Turn, a.Part-b.Part, a.Start-b.Start) })
	var blocks []block
	for i := 0; i < len(spans); {
		s := spans[i]
		for i++; i < len(spans) && spans[i].Turn == s.Turn && spans[i].Part == s.Part && spans[i].Start <= s.End; i++ {
			s.End = max(s.End, spans[i].End)
		}
		parts := turns[s.Turn].Parts
		b := newBlock("flagged", turns[s.Turn].Source, parts[s.Part].Text[s.Start:s.End])
		b.cutBefore = s.Start > 0 || s.Part > 0
		b.cutAfter = s.End < len(parts[s.Part].Text) || s.Part < len(parts)-1
		blocks = append(blocks, b)
	}
	return blocks, nil
}

// runeStart returns the nearest offset in text at which a character starts or the text ends.
func runeStart(text string, at int) int {
	at = min(max(at, 0), len(text))
	for back := 1; back < utf8.UTFMax && at > 0 && at < len(text) && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}
