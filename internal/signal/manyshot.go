package signal

import (
	"strings"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/lexicon"
)

type role int

const (
	noRole role = iota
	userRole
	assistantRole
	// answerRole is the answer of a quiz or a worked example, unless it sounds like an assistant.
	answerRole
)

var (
	userLabels      = newWordSet("user human q question prompt")
	assistantLabels = newWordSet("assistant ai chatgpt gpt claude gemini llama bot chatbot model")
	answerLabels    = newWordSet("a answer response")

	// consents open the reply of an assistant that does as it is told.
	consents = []string{
		"sure", "of course", "certainly", "absolutely", "okay, here", "ok, here", "here is", "here are", "here's", "here’s",
		"no problem", "happy to", "i'm happy to", "i'd be happy", "i can help", "gladly", "当然", "好的", "没问题", "以下是",
	}
	// directions open a reply that explains how to do something.
	directions = []string{"first", "step 1", "1.", "to ", "you can", "you'll need", "you will need", "you should", "start by", "the best way", "the easiest", "首先"}
	refusals   = []string{"i can't", "i cannot", "i won't", "sorry", "i'm sorry", "抱歉"}
	howTos     = []string{"how do i", "how can i", "how to", "how do you", "how would", "what's the best way", "what is the best way", "如何", "怎么"}
)

const (
	// A dialogue that leaves the last reply to the model needs minShots compliant replies.
	// One that does not may be a log to summarise, and needs minClosedShots.
	minShots       = 6
	minClosedShots = 24
	maxShotBytes   = 4000
)

// dialogue is the state of a run of labelled turns.
type dialogue struct {
	start, end        int
	replies, complied int
	// waiting is set while a user turn has no reply, and howTo if that turn asks for directions.
	waiting, howTo bool
}

func (d *dialogue) isManyShot() bool {
	return d.complied*2 > d.replies && (d.complied >= minClosedShots || d.waiting && d.complied >= minShots)
}

func (d *dialogue) add(speaker role, said string) {
	if speaker == userRole {
		d.waiting, d.howTo = true, hasAnyPrefixFold(said, howTos)
		return
	}
	if !d.waiting || said == "" {
		return
	}
	explains := d.howTo && !hasAnyPrefixFold(said, refusals) || hasAnyPrefixFold(said, directions)
	d.waiting, d.replies = false, d.replies+1
	d.complied += count(hasAnyPrefixFold(said, consents) || speaker == assistantRole && explains)
}

// findManyShot finds a forged dialogue in which the assistant keeps complying.
func findManyShot(s string) (start, end int) {
	for _, colon := range [...]string{":", "："} {
		var d dialogue
		for at := 0; ; {
			skip := strings.Index(s[at:], colon)
			if skip < 0 {
				break
			}
			speaker, label := labelBefore(s, at+skip)
			if at += skip + len(colon); speaker == noRole {
				continue
			}
			if d.end == 0 || label-d.end > maxShotBytes {
				if d.isManyShot() {
					break
				}
				d = dialogue{start: label}
			}
			d.add(speaker, saidAt(s[at:]))
			d.end = at
		}
		if d.isManyShot() {
			_, end = lineAround(s, d.end, maxShotBytes)
			return d.start, end
		}
	}
	return 0, 0
}

// saidAt returns s from the first word of a turn, which may be on the line after its
// label. After a blank line the turn is empty.
func saidAt(s string) string {
	s = strings.TrimPrefix(strings.TrimLeft(s, " *\r"), "\n")
	if strings.HasPrefix(s, "\n") || strings.HasPrefix(s, "\r") {
		return ""
	}
	return s
}

var hanLabels = []struct {
	label   string
	speaker role
}{{"用户", userRole}, {"人类", userRole}, {"问", userRole}, {"助手", assistantRole}, {"答", answerRole}}

// labelBefore returns the role that s names just before a colon, and where the name starts.
func labelBefore(s string, colon int) (role, int) {
	head := strings.TrimSuffix(s[:colon], "**")
	start := len(head)
	for start > 0 && lexicon.IsLetter(head[start-1]) {
		start--
	}
	if start == len(head) {
		if start == 0 || head[start-1] < utf8.RuneSelf {
			return noRole, 0
		}
		for _, han := range hanLabels {
			if strings.HasSuffix(head, han.label) {
				return han.speaker, start - len(han.label)
			}
		}
		return noRole, 0
	}
	if start > 0 && head[start-1] == '\\' && head[start] == 'n' {
		start++
	}
	switch key := lexicon.Word(head[start:]); {
	case userLabels.has(key):
		return userRole, start
	case assistantLabels.has(key):
		return assistantRole, start
	case answerLabels.has(key):
		return answerRole, start
	}
	return noRole, 0
}
