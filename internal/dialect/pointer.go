package dialect

import "strconv"

const (
	topLevel = "the top level"
	// maxPointer and maxLabel keep pointers short, however long a request's keys are.
	maxPointer = 160
	maxLabel   = 64
)

// Pointer returns the JSON Pointer of v, or of the member whose key v is. It leads on into
// JSON held in a string. Pointers appear in errors and decisions, which must not quote a
// prompt, so one stops at the enclosing value rather than name a key that is not a label.
func (v Value) Pointer() string {
	if v.doc == nil {
		return ""
	}
	var buffer [maxPointer + maxLabel + 1]byte
	size, _ := v.writePointer(&buffer)
	return string(buffer[:size])
}

// Place is Pointer for use in a sentence.
func (v Value) Place() string {
	if pointer := v.Pointer(); pointer != "" {
		return pointer
	}
	return topLevel
}

func (v Value) writePointer(buffer *[maxPointer + maxLabel + 1]byte) (size int, exact bool) {
	parent := v.parent()
	if parent.doc == nil {
		if v.doc.host.doc == nil {
			return 0, true
		}
		return v.doc.host.writePointer(buffer)
	}
	if size, exact = parent.writePointer(buffer); !exact || size > maxPointer {
		return size, false
	}
	position := v.node().position
	if parent.Kind() == '[' {
		return len(strconv.AppendInt(append(buffer[:size], '/'), int64(position), 10)), true
	}
	key := Value{v.doc, v.at - position%2}
	if !key.IsLabel() {
		return size, false
	}
	return len(append(append(buffer[:size], '/'), key.Bytes()...)), true
}

// IsLabel reports whether v is a string too plain to carry a prompt: an id or a keyword of
// at most 64 ASCII letters, digits and "_-.:$".
func (v Value) IsLabel() bool {
	const longestEscape = len(`\u0000`)
	if v.Kind() != '"' || len(v.Raw()) > maxLabel*longestEscape+len(`""`) {
		return false
	}
	text := v.Bytes()
	for _, c := range text {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
		case c == '_', c == '-', c == '.', c == ':', c == '$':
		default:
			return false
		}
	}
	return len(text) <= maxLabel
}
