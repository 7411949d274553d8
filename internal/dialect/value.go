package dialect

import (
	"bytes"
	"iter"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// document is JSON text with a node for each key and value, in order of appearance.
type document struct {
	data  []byte
	nodes []node
	// host is the string that holds this document, if it is JSON inside JSON.
	host Value
}

type node struct {
	start, end int32
	// next is the first node after this one and all that it contains.
	next   int32
	parent int32
	// position counts the earlier children of the parent, keys included.
	position int32
}

const noParent = -1

// Value is a key or a value in parsed JSON. The zero Value stands for one that is absent:
// it has no kind, text, members or items.
type Value struct {
	doc *document
	at  int32
}

// Range is the bytes [Start, End) of a JSON text.
type Range struct{ Start, End int }

// Kind returns the kind of v, such as '{' or '"', or 0 if v is absent.
func (v Value) Kind() jsontext.Kind {
	if v.doc == nil {
		return 0
	}
	first := v.doc.data[v.node().start]
	if first == '-' || '0' <= first && first <= '9' {
		return '0'
	}
	return jsontext.Kind(first)
}

// Present reports whether v is neither absent nor null.
func (v Value) Present() bool { return v.doc != nil && v.Kind() != 'n' }

// Range returns where v lies in its document.
func (v Value) Range() Range {
	if v.doc == nil {
		return Range{}
	}
	n := v.node()
	return Range{int(n.start), int(n.end)}
}

// Raw returns the bytes of v as they were written.
func (v Value) Raw() []byte {
	if v.doc == nil {
		return nil
	}
	n := v.node()
	return v.doc.data[n.start:n.end]
}

// Text returns the string that v is, or "" if it is not one.
func (v Value) Text() string { return unquote(v.inside()) }

// Bytes is Text without the copy. The caller must not change the result.
func (v Value) Bytes() []byte {
	if inside := v.inside(); bytes.IndexByte(inside, '\\') < 0 {
		return inside
	}
	return []byte(v.Text())
}

// inside returns a string as it was written, without its quotes.
func (v Value) inside() []byte {
	raw := v.Raw()
	if len(raw) == 0 || raw[0] != '"' {
		return nil
	}
	return raw[1 : len(raw)-1]
}

// Int returns the integer that v is, or fallback if it is not one.
func (v Value) Int(fallback int) int {
	if v.Kind() != '0' {
		return fallback
	}
	n, err := strconv.Atoi(string(v.Raw()))
	if err != nil {
		return fallback
	}
	return n
}

// Members yields the keys and values of an object, and nothing for another kind.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		if v.Kind() != '{' {
			return
		}
		for key, end := v.at+1, v.node().next; key < end; key = v.doc.nodes[key+1].next {
			if !yield(Value{v.doc, key}, Value{v.doc, key + 1}) {
				return
			}
		}
	}
}

// Items yields the indexes and items of an array, and nothing for another kind.
func (v Value) Items() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.Kind() != '[' {
			return
		}
		for item, end := v.at+1, v.node().next; item < end; item = v.doc.nodes[item].next {
			if !yield(int(v.doc.nodes[item].position), Value{v.doc, item}) {
				return
			}
		}
	}
}

// Get returns the member of an object with exactly this name.
func (v Value) Get(name string) Value {
	for key, value := range v.Members() {
		if string(key.Bytes()) == name {
			return value
		}
	}
	return Value{}
}

// Sibling is Get on the object that holds v.
func (v Value) Sibling(name string) Value { return v.parent().Get(name) }

// OneOrMany yields the items of an array, or else v itself if it is present.
func (v Value) OneOrMany() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.Present() && v.Kind() != '[' {
			yield(v)
		}
		for _, item := range v.Items() {
			if !yield(item) {
				return
			}
		}
	}
}

// First returns the first item of an array.
func (v Value) First() Value {
	if v.Kind() != '[' || v.IsEmpty() {
		return Value{}
	}
	return Value{v.doc, v.at + 1}
}

// Last returns the last of OneOrMany that fits.
func (v Value) Last(fits func(Value) bool) (last Value) {
	for item := range v.OneOrMany() {
		if fits(item) {
			last = item
		}
	}
	return last
}

// Is reports whether v is the given string.
func (v Value) Is(text string) bool { return v.Kind() == '"' && string(v.Bytes()) == text }

// IsEmpty reports whether v is absent, null, or a string, array or object with nothing in it.
func (v Value) IsEmpty() bool {
	if kind := v.Kind(); kind == '[' || kind == '{' {
		return v.node().next == v.at+1
	}
	return !v.Present() || string(v.Raw()) == `""`
}

func (v Value) node() *node { return &v.doc.nodes[v.at] }

func (v Value) parent() Value {
	if parent := v.node().parent; parent != noParent {
		return Value{v.doc, parent}
	}
	return Value{}
}

func (v Value) isKey() bool { return v.node().position%2 == 0 && v.parent().Kind() == '{' }
