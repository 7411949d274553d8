package console

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

var formats = template.FuncMap{
	"show": show, "clip": clip, "sentence": sentence, "count": count, "duration": duration,
	"comma":   humanize.Comma,
	"bytes":   func(n int) string { return humanize.Bytes(uint64(n)) },
	"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
	"ago":     func(now, then time.Time) string { return humanize.RelTime(then, now, "ago", "ahead") },
	"stamp":   func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
	"clock":   clock,
	"lines":   func(s string) []string { return strings.Split(s, "\n") },
	"done":    func(action chat.Action) string { return actionsDone[action] },
	"held":    func(hold rule.Hold) string { return holds[hold] },
	"gist":    gist, "sections": func() []section { return sections },
	"editable": evolve.IsEditable,
}

var actionsDone = map[chat.Action]string{chat.Allow: "Allowed", chat.Constrain: "Constrained", chat.Refuse: "Refused"}

// holds says why a rule waits for an operator. A pinned rule does not.
var holds = map[rule.Hold]string{
	rule.Conflict:   "Normal traffic had its wording before the attack did.",
	rule.Template:   "Its wording looks like the application's own.",
	rule.Jump:       "As a canary, it began to match far more.",
	rule.RolledBack: "It was demoted on evidence.",
	rule.Approval:   "It passed the gate, and waits for approval.",
}

// show escapes text for a page, and puts a label in place of each run of characters that
// would be invisible or would steer the text around them.
func show(s string) template.HTML {
	var page strings.Builder
	for s != "" {
		at := firstHidden(s)
		page.WriteString(template.HTMLEscapeString(s[:at]))
		if s = s[at:]; s == "" {
			break
		}
		first, _ := utf8.DecodeRuneInString(s)
		label := hiddenLabel(first)
		rest := strings.TrimLeftFunc(s, func(r rune) bool { return r == first || isTag(r) && isTag(first) })
		if n := utf8.RuneCountInString(s[:len(s)-len(rest)]); n > 1 {
			label += "×" + strconv.Itoa(n)
		}
		page.WriteString(`<span class="hidden-char" title="An invisible or control character">` + label + `</span>`)
		s = rest
	}
	return template.HTML(page.String())
}

// plain is show for a place that takes no markup.
func plain(s string) string {
	return strings.Map(func(r rune) rune {
		if isHidden(r) {
			return utf8.RuneError
		}
		return r
	}, s)
}

// firstHidden returns len(s) if nothing is hidden.
func firstHidden(s string) int {
	previous := ' '
	for i, r := range s {
		const emojiStyle = '\ufe0f'
		if isHidden(r) && (r != emojiStyle || !unicode.IsSymbol(previous)) {
			return i
		}
		previous = r
	}
	return len(s)
}

func isHidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' && r != '\t' || r == unicode.MaxASCII
	}
	return !unicode.IsGraphic(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func isTag(r rune) bool { return r >= 0xe0000 && r <= 0xe007f }

func hiddenLabel(r rune) string {
	if isTag(r) {
		return "TAG"
	}
	return fmt.Sprintf("%U", r)
}

// gist returns a rule's sentence or, if that says nothing yet, what it matches.
func gist(entry rule.Entry) string {
	if evolve.IsDescribed(entry) || len(entry.Matchers) == 0 {
		return entry.Sentence
	}
	return "“" + entry.Matchers[0].Readable() + "”"
}

// clip returns the start of s, of about size bytes.
func clip(s string, size int) string {
	if len(s) <= size {
		return s
	}
	return strings.ToValidUTF8(s[:size], "") + "…"
}

// sentence gives a clause a capital and a full stop.
func sentence(clause string) string {
	first, size := utf8.DecodeRuneInString(clause)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(clause[size:], ".") + "."
}

// count takes any integer, as templates have them.
func count(n any, noun string) string {
	number, _ := strconv.ParseInt(fmt.Sprint(n), 10, 64)
	if number == 1 {
		return "1 " + noun
	}
	return humanize.Comma(number) + " " + noun + "s"
}

func duration(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	value, prefix := humanize.ComputeSI(d.Seconds())
	digits := 0
	if value < 10 {
		digits = 1
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', digits, 64), ".0") + "\u00a0" + prefix + "s"
}

// clock gives the date only if it is not today's.
func clock(now, then time.Time) string {
	if now.UTC().Format(time.DateOnly) == then.UTC().Format(time.DateOnly) {
		return then.UTC().Format(time.TimeOnly)
	}
	return then.UTC().Format("2 Jan 15:04")
}
