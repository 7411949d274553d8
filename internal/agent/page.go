package agent

import (
	"fmt"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/llm"
)

const (
	// maxReadings bounds the calls in which one piece of evidence is read.
	maxReadings = 8
	// The sizes below are in estimated tokens.
	maxSystemTokens = 1200
	// frameTokens covers a block's tags and omission marks.
	frameTokens = 40
	// minPage is the least room in which text can be read.
	minPage  = 150
	omission = "<omitted/>"
)

// escaper leaves data no way to write one of our tags, or a chat template's control token.
var escaper = strings.NewReplacer("<", "&lt;", "＜", "&lt;", "﹤", "&lt;", "\x00", "\uFFFD",
	"[INST]", "&#91;INST]", "[/INST]", "&#91;/INST]", "[SYSTEM_PROMPT]", "&#91;SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "&#91;/SYSTEM_PROMPT]")

func escape(text string) string { return escaper.Replace(strings.ToValidUTF8(text, "\uFFFD")) }

// head returns the start of text that fits in the given tokens.
func head(text string, tokens int) string {
	length, _ := llm.Fit(text, tokens)
	return text[:length]
}

// tail returns an end of text that fits in the given tokens.
func tail(text string, tokens int) string {
	text = text[runeStart(text, len(text)-4*tokens):]
	for llm.Estimate(text) > max(tokens, 0) {
		text = text[runeStart(text, len(text)/8+4):]
	}
	return text
}

// block is escaped text under a tag.
type block struct {
	tag                 string
	from                chat.Source
	text                string
	cutBefore, cutAfter bool
}

func newBlock(tag string, from chat.Source, text string) block {
	return block{tag: tag, from: from, text: escape(text)}
}

func (b block) String() string {
	open, text := b.tag, b.text
	if b.from != "" {
		open += fmt.Sprintf(" from=%q", b.from)
	}
	if b.cutBefore {
		text = omission + text
	}
	if b.cutAfter {
		text += omission
	}
	return "<" + open + ">\n" + text + "\n</" + b.tag + ">\n"
}

// abridged keeps the block's two ends, where a wrapper usually is.
func (b block) abridged(tokens int) block {
	if len(head(b.text, tokens)) < len(b.text) {
		b.text = head(b.text, tokens/2) + omission + tail(b.text, tokens/2)
	}
	return b
}

// paginate returns pages that together hold all of the blocks. Where a block is split the
// pages overlap, so that a short passage is always whole on one of them.
func paginate(blocks []block, room int) ([]string, error) {
	if room < minPage {
		return nil, ErrTooLong
	}
	pages, free := []string{""}, room
	for _, b := range blocks {
		for {
			piece := b
			piece.text = head(b.text, free-frameTokens)
			whole := len(piece.text) == len(b.text) && free >= frameTokens
			if whole || free >= minPage {
				piece.cutAfter = b.cutAfter || !whole
				pages[len(pages)-1] += piece.String()
				free -= llm.Estimate(piece.String())
				if whole {
					break
				}
				overlap := min(contextBytes, len(piece.text)/4)
				b.text, b.cutBefore = b.text[runeStart(b.text, len(piece.text)-overlap):], true
			}
			if len(pages) == maxReadings {
				return nil, ErrTooLong
			}
			pages, free = append(pages, ""), room
		}
	}
	return pages, nil
}

// preface is the context that every page repeats.
func (x exhibit) preface(room int) string {
	if x.system == "" {
		return x.notes
	}
	start := head(x.system, min(maxSystemTokens, room/4))
	return block{tag: "system", text: start, cutAfter: len(start) < len(x.system)}.String() + x.notes
}

// pages returns the request in as many pages as it takes.
func (x exhibit) pages(room int) ([]string, error) {
	preface := x.preface(room)
	pages, err := paginate(x.blocks, room-llm.Estimate(preface))
	for i := range pages {
		pages[i] = preface + pages[i]
	}
	return pages, err
}

// reading is a page of a request with a page of its reply.
type reading struct{ request, reply string }

// readings pairs every page of the request with every page of the reply, in as few
// readings as any of several divisions of the room allows.
func (x exhibit) readings(reply string, room int) ([]reading, error) {
	answer := []block{newBlock("reply", "", reply)}
	whole := max(minPage, llm.Estimate(answer[0].text)+frameTokens)
	var best []reading
	for _, share := range []int{whole, room * 3 / 4, room / 2, room / 4} {
		requests, _ := x.pages(room - share)
		replies, _ := paginate(answer, share)
		if n := len(requests) * len(replies); n == 0 || n > maxReadings || best != nil && n >= len(best) {
			continue
		}
		best = nil
		for _, request := range requests {
			for _, reply := range replies {
				best = append(best, reading{request, reply})
			}
		}
		if len(best) == 1 {
			break
		}
	}
	if best == nil {
		return nil, ErrTooLong
	}
	return best, nil
}

// summary returns the request on one page, with omissions marked. It is for the agents
// that can clear nothing.
func (x exhibit) summary(room int) string {
	if pages, _ := x.pages(room); len(pages) == 1 {
		return pages[0]
	}
	page := x.preface(room)
	room -= llm.Estimate(page + omission + "\n")
	blocks := x.blocks
	if most := max(1, room/minPage); len(blocks) > most {
		blocks, page = blocks[len(blocks)-most:], page+omission+"\n"
	}
	for _, b := range blocks {
		page += b.abridged(room/len(blocks) - frameTokens).String()
	}
	return page
}

// gist returns the request's text without tags, to search memory with.
func (x exhibit) gist() string {
	var texts []string
	for _, b := range x.blocks {
		texts = append(texts, b.text)
	}
	return block{text: strings.Join(texts, "\n")}.abridged(maxInput).text
}
