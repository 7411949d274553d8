package engine

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/decode"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/store"
	"github.com/thymus/thymus/internal/text"
)

// The store's types, for the layers above.
type (
	// Excerpt is the part of a conversation that bears on a decision, redacted.
	Excerpt = store.Excerpt
	// Quote is one passage of an Excerpt.
	Quote = store.Quote
)

const (
	// The bytes of text in an excerpt that is stored, and in one that is made for a page.
	storedExcerpt = 8 << 10
	shownExcerpt  = 32 << 10
	// leastQuote is the least room that a passage is given.
	leastQuote = 256
	maxQuotes  = 24
	// maxMarked bounds the spans that are marked in one passage.
	maxMarked = 32
)

// excerpt quotes the passages with a match, then the others from the newest, while there is
// room. The application's own text is quoted only for a match.
func (e *Engine) excerpt(conversation chat.Conversation, decision chat.Decision, room int) Excerpt {
	passages := e.cfg.Trust.Passages(prose(conversation))
	matched := e.matchedTexts(conversation, decision)
	var first, rest []int
	for i, p := range slices.Backward(passages) {
		switch {
		case p.Text == "":
		case slices.ContainsFunc(matched[p.Turn], func(m string) bool { return strings.Contains(p.Text, m) }):
			first = append(first, i)
		case p.Source != chat.System && p.Source != chat.Definition || p.Source == chat.System && e.cfg.Trust.UntrustedSystem:
			rest = append(rest, i)
		}
	}
	x, quotes := Excerpt{Opening: e.opening(conversation), Omitted: len(passages)}, make([]*Quote, len(passages))
	for n, i := range slices.Concat(first, rest) {
		if room < leastQuote || n == maxQuotes {
			break
		}
		// A passage with a match leaves room for the next one.
		share := min(room, max(room/max(len(first)-n, 1), leastQuote))
		quote, size := e.quotePassage(passages[i], matched[passages[i].Turn], share)
		quotes[i], room = &quote, room-size
	}
	for i, quote := range quotes {
		if quote != nil {
			x.Quotes = append(x.Quotes, *quote)
		}
		if quote != nil || passages[i].Text == "" {
			x.Omitted--
		}
	}
	return x
}

// matchedTexts returns, by turn, the text of the spans in their order. The scorer's are
// wide, and are left out of a turn where they would cover another layer's.
func (e *Engine) matchedTexts(conversation chat.Conversation, decision chat.Decision) map[int][]string {
	var spans, scored []chat.Span
	for _, m := range decision.Matches {
		if e.KindOf(m.Rule) == rule.Model {
			scored = append(scored, m.Spans...)
		} else {
			spans = append(spans, m.Spans...)
		}
	}
	spans = append(spans, slices.DeleteFunc(scored, func(wide chat.Span) bool {
		return slices.ContainsFunc(spans, func(s chat.Span) bool { return s.Turn == wide.Turn })
	})...)
	slices.SortFunc(spans, func(a, b chat.Span) int { return cmp.Or(a.Part-b.Part, a.Start-b.Start) })
	texts := map[int][]string{}
	for _, s := range spans {
		if len(texts[s.Turn]) < maxMarked && liesIn(s, conversation) {
			texts[s.Turn] = append(texts[s.Turn], conversation.Turns[s.Turn].Parts[s.Part].Text[s.Start:s.End])
		}
	}
	return texts
}

// liesIn can be false, since a reply may be reported with a conversation of its own.
func liesIn(s chat.Span, c chat.Conversation) bool {
	return s.Turn >= 0 && s.Turn < len(c.Turns) && s.Part < len(c.Turns[s.Turn].Parts) &&
		s.Start < s.End && s.End <= len(c.Turns[s.Turn].Parts[s.Part].Text)
}

// quotePassage redacts a passage whole and only then cuts it, so that no cut hides a value from
// redaction. Invisible characters stay, as evidence, if there is nothing to redact.
func (e *Engine) quotePassage(p guard.Passage, matched []string, room int) (quote Quote, size int) {
	raw := strings.ReplaceAll(p.Text, guard.PartSeparator, "\n")
	shown, hidden := e.redactEncoded(e.redact(p.Text))
	clean := shown == text.Visible(raw)
	for _, view := range decode.Tags(p.Text) {
		spelled, _ := e.redactEncoded(e.redact(view.Text))
		clean, hidden = clean && spelled == text.Visible(view.Text), append(hidden, spelled)
	}
	if clean {
		shown, hidden = raw, nil
	}
	for _, h := range hidden {
		if h = head(h, room/2-size); h != "" {
			quote.Hidden, size = append(quote.Hidden, h), size+len(h)
		}
	}
	var marks [][2]int
	from := 0
	for _, m := range matched {
		if !clean {
			m = e.redact(m)
		}
		if start, end, found := locate(shown, m, from); found {
			marks, from = joined(marks, start, end), start
		}
	}
	quote.Source, quote.Pieces = p.Source, pieces(shown, marks, room-size)
	for _, piece := range quote.Pieces {
		size += len(piece.Text)
	}
	return quote, size
}

// encodedMarker stands for encoded text that held a private value.
const encodedMarker = "[encoded]"

// redactEncoded takes out of redacted text each piece that decodes to a private value, and
// returns what those pieces said, redacted.
func (e *Engine) redactEncoded(s string) (rest string, decoded []string) {
	var out strings.Builder
	at := 0
	for _, view := range decode.Reveal(s) {
		if redacted := e.redact(view.Text); redacted != text.Visible(view.Text) {
			if view.Start >= at {
				out.WriteString(s[at:view.Start] + encodedMarker)
			}
			at, decoded = max(at, view.End), append(decoded, redacted)
		}
	}
	return out.String() + s[at:], decoded
}

// locate finds matched text in a passage. Where it ended inside a private value, redaction
// treated the two differently, so it is looked for again with less of its ends.
func locate(passage, matched string, from int) (start, end int, found bool) {
	for _, trim := range []int{0, 16, 64} {
		if len(matched) <= 2*trim {
			break
		}
		middle := strings.ToValidUTF8(matched[trim:len(matched)-trim], "")
		if at := strings.Index(passage[from:], middle); at >= 0 && middle != "" {
			return from + at, from + at + len(middle), true
		}
	}
	return 0, 0, false
}

// joined adds a range to those that start no later, as part of the last if they touch.
func joined(ranges [][2]int, start, end int) [][2]int {
	if last := len(ranges) - 1; last >= 0 && start <= ranges[last][1] {
		ranges[last][1] = max(ranges[last][1], end)
		return ranges
	}
	return append(ranges, [2]int{start, end})
}

// pieces cuts s at the marks, and keeps both ends of each stretch that is too long. The
// marked stretches have the first claim to three quarters of the room.
func pieces(s string, marks [][2]int, room int) []store.Piece {
	var stretches []store.Piece
	at, markedSize := 0, 0
	for _, m := range marks {
		stretches = append(stretches, store.Piece{Text: s[at:m[0]]}, store.Piece{Text: s[m[0]:m[1]], Matched: true})
		at, markedSize = m[1], markedSize+m[1]-m[0]
	}
	stretches = append(stretches, store.Piece{Text: s[at:]})
	forMarked := min(markedSize, max(room*3/4, room-(len(s)-markedSize)))
	var kept []store.Piece
	for _, p := range stretches {
		allowed := (room - forMarked) / (len(marks) + 1)
		if p.Matched {
			allowed = len(p.Text) * forMarked / markedSize
		}
		if len(s) > room && len(p.Text) > allowed {
			start, end := head(p.Text, allowed/2), tail(p.Text, allowed/2)
			kept = append(kept, store.Piece{Text: start, Matched: p.Matched}, store.Piece{Skipped: len(p.Text) - len(start) - len(end)})
			p.Text = end
		}
		kept = append(kept, p)
	}
	return slices.DeleteFunc(kept, func(p store.Piece) bool { return p.Text == "" && p.Skipped == 0 })
}

// head and tail return at most size bytes of s, and no part of a character.
func head(s string, size int) string {
	for size > 0 && size < len(s) && !utf8.RuneStart(s[size]) {
		size--
	}
	return s[:max(min(size, len(s)), 0)]
}

func tail(s string, size int) string {
	at := max(len(s)-size, 0)
	for at < len(s) && !utf8.RuneStart(s[at]) {
		at++
	}
	return s[at:]
}
