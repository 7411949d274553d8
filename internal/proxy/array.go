package proxy

import (
	"bytes"

	"github.com/thymus/thymus/internal/dialect"
)

// arrayFramer cuts a stream that is one JSON array into events for a filter: each object, and
// what lies between them.
type arrayFramer struct {
	// partial is the start of an object, or what has come since the last one.
	partial           []byte
	depth             int
	inString, escaped bool
}

func (fr *framer) writeArray(p []byte) {
	a, start := fr.array, 0
	cut := func(end int) []byte {
		a.partial = append(a.partial, p[start:end]...)
		whole := a.partial
		a.partial, start = whole[:0], end
		return whole
	}
	for i, b := range p {
		switch {
		case a.escaped:
			a.escaped = false
		case a.inString:
			a.escaped, a.inString = b == '\\', b != '"'
		case b == '"':
			a.inString = true
		case b == '{':
			if a.depth++; a.depth == 1 {
				fr.between(cut(i))
			}
		case b == '}' && a.depth > 0:
			if a.depth--; a.depth == 0 {
				fr.object(cut(i + 1))
			}
		}
	}
	a.partial = append(a.partial, p[start:]...)
}

func (fr *framer) object(raw []byte) {
	if root, err := fr.parser.Parse(raw); err == nil {
		fr.filter.addJSON(event{raw: raw, json: dialect.Range{End: len(raw)}}, root)
	} else {
		fr.filter.addUnread(raw)
	}
}

func (fr *framer) between(raw []byte) {
	if len(bytes.Trim(raw, "[], \t\r\n")) > 0 {
		fr.filter.addUnread(raw)
	} else if len(raw) > 0 {
		fr.filter.add(event{raw: raw})
	}
}
