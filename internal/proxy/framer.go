package proxy

import (
	"bytes"
	"slices"

	"github.com/thymus/thymus/internal/dialect"
)

// framer cuts server-sent events or JSON Lines into events for a filter, and loses no byte.
// It goes by lines, as the laxest clients do: a line that holds whole JSON is an event.
type framer struct {
	filter *filter
	parser dialect.ReplyParser
	// partial is the start of a line, and afterCR says that the last line ended in CR.
	partial []byte
	afterCR bool
	// lines is an event whose JSON runs over several data lines, and joined is that JSON.
	lines, joined []byte
	// begun is set by the first byte that is not white space, and array if that opens one.
	begun bool
	array *arrayFramer
}

func (fr *framer) write(p []byte) {
	if !fr.begun && fr.filter.mayBeArray {
		text := bytes.TrimLeft(p, " \t\r\n")
		fr.writeLines(p[:len(p)-len(text)])
		if p, fr.begun = text, len(text) > 0; fr.begun && text[0] == '[' {
			fr.array, fr.partial = &arrayFramer{partial: fr.partial}, nil
		}
	}
	if fr.array != nil {
		fr.writeArray(p)
	} else {
		fr.writeLines(p)
	}
}

func (fr *framer) writeLines(p []byte) {
	for rest := range bytes.Lines(p) {
		for len(rest) > 0 {
			line := rest
			if cr := bytes.IndexByte(rest, '\r'); cr >= 0 {
				line = rest[:cr+1]
			} else if rest[len(rest)-1] != '\n' {
				fr.partial = append(fr.partial, rest...)
				return
			}
			if rest = rest[len(line):]; len(fr.partial) > 0 {
				fr.partial = append(fr.partial, line...)
				line, fr.partial = fr.partial, fr.partial[:0]
			}
			fr.line(line)
		}
	}
}

// end releases everything.
func (fr *framer) end() {
	if len(fr.partial) > 0 {
		fr.line(fr.partial)
	}
	if fr.array != nil {
		fr.between(fr.array.partial)
	}
	fr.endLines()
	fr.filter.end()
}

// held returns how many bytes are waiting, here and in the filter.
func (fr *framer) held() int {
	held := len(fr.partial) + len(fr.lines) + fr.filter.held
	if fr.array != nil {
		held += len(fr.array.partial)
	}
	return held
}

func (fr *framer) line(line []byte) {
	restOfCRLF := fr.afterCR && line[0] == '\n'
	fr.afterCR = line[len(line)-1] == '\r'
	body := bytes.TrimRight(line, "\r\n")
	data, isData := bytes.CutPrefix(bytes.TrimPrefix(body, []byte("\uFEFF")), []byte("data:"))
	data = bytes.TrimLeft(data, " ")

	switch {
	case len(fr.lines) > 0 && isData:
		fr.lines = append(fr.lines, line...)
		fr.joined = append(append(fr.joined, '\n'), data...)
	case len(fr.lines) > 0 && (len(body) > 0 || restOfCRLF):
		fr.lines = append(fr.lines, fr.filter.text(line)...)
	case len(body) == 0:
		fr.endLines()
		fr.filter.add(event{raw: line})
	case isData && string(data) == "[DONE]":
		fr.filter.end()
		fr.filter.add(event{raw: line})
	case isFraming(data, isData):
		fr.filter.add(event{raw: fr.filter.text(line)})
	case !isData && !bytes.HasPrefix(data, []byte("{")):
		fr.filter.addUnread(line)
	default:
		if root, err := fr.parser.Parse(data); err == nil {
			fr.filter.addJSON(event{raw: line, json: dialect.Range{Start: len(body) - len(data), End: len(body)}}, root)
		} else if isData {
			fr.lines, fr.joined = append(fr.lines, line...), append(fr.joined[:0], data...)
		} else {
			fr.filter.addUnread(line)
		}
	}
}

// isFraming reports whether a line is one that only a server writes: a comment, a field
// other than data, or nothing but space.
func isFraming(line []byte, isData bool) bool {
	name, _, isField := bytes.Cut(line, []byte(":"))
	return len(bytes.TrimSpace(line)) == 0 ||
		!isData && isField && slices.Contains([]string{"", "event", "id", "retry"}, string(name))
}

func (fr *framer) endLines() {
	if len(fr.lines) == 0 {
		return
	}
	if root, err := fr.parser.Parse(fr.joined); err == nil {
		fr.filter.addJSON(event{raw: fr.lines, joined: fr.joined}, root)
	} else {
		fr.filter.addUnread(fr.lines)
	}
	fr.lines = fr.lines[:0]
}

// event is a stretch of a reply that is held or released as one.
type event struct {
	raw []byte
	// The event's JSON, if it has any, is either the range json of raw or, if it runs over
	// several data lines, joined.
	json   dialect.Range
	joined []byte

	pieces   []piece
	finished []int
}

// appendEdited appends the event with splices made in its JSON.
func (e *event) appendEdited(out []byte, splices []dialect.Splice) []byte {
	if e.joined != nil {
		for line := range bytes.SplitSeq(dialect.Apply(e.joined, splices), []byte("\n")) {
			out = append(append(append(out, "data: "...), line...), '\n')
		}
		return out
	}
	out = append(out, e.raw[:e.json.Start]...)
	out = append(out, dialect.Apply(e.raw[e.json.Start:e.json.End], splices)...)
	return append(out, e.raw[e.json.End:]...)
}
