package dialect

import (
	"bytes"
	"iter"
	"maps"
	"slices"

	"github.com/thymus/thymus/internal/chat"
)

// Use is what a dialect does with a value of a request.
type Use func(*Collector, Value)

// Shape gives the use of each member of an object. A dialect goes by keys, not by a "type":
// servers differ on which they trust.
type Shape map[string]Use

// The uses that are methods of a Collector.
var (
	Content Use = (*Collector).Content
	Meta    Use = (*Collector).Meta
	Label   Use = (*Collector).Label
)

// Skip is for a value that no model sees, or that the dialect reads by other means.
func Skip(*Collector, Value) {}

// Arguments is for a tool call's input.
func Arguments(c *Collector, v Value) { c.Call(v, c.Content) }

// EmbeddedArguments is Arguments for JSON in a string.
func EmbeddedArguments(c *Collector, v Value) { c.Call(v, c.Embedded) }

// Opaque is for a thing, such as "image", that is not inspected.
func Opaque(thing string) Use {
	return func(c *Collector, v Value) {
		if !v.IsEmpty() {
			c.Opaque(thing, v)
		}
	}
}

// Each applies use to the items of a list, or to anything else that stands in its place.
func Each(use Use) Use {
	return func(c *Collector, list Value) {
		for item := range list.OneOrMany() {
			use(c, item)
		}
	}
}

// With returns s, after giving use to each of the keys.
func (s Shape) With(use Use, keys ...string) Shape {
	for _, key := range keys {
		s[key] = use
	}
	return s
}

// Read is the Use for an object of this shape. It reads unknown members whole, keys included,
// and so too a value that is not an object. It rejects case variants of the shape's keys.
func (s Shape) Read(c *Collector, v Value) {
	if v.Kind() != '{' {
		c.Content(v)
	}
	for key, value := range v.Members() {
		s.member(c, key, value)
	}
}

// Define is Read for the top level of a request: each member with text is a Definition turn.
func (s Shape) Define(c *Collector, root Value) {
	for key, value := range root.Members() {
		s.member(c, key, value)
		c.EndTurn(chat.Definition, "")
	}
}

func (s Shape) member(c *Collector, key, value Value) {
	if use, known := s[string(key.Bytes())]; known {
		use(c, value)
		return
	}
	c.Fail(key.checkCase(maps.Keys(s)))
	c.Meta(key)
	c.Content(value)
}

// CheckKeys rejects an object with a key that differs from a protocol key only by case.
// Some servers would read it as that key, and others would not.
func (v Value) CheckKeys(protocol ...string) error {
	for key := range v.Members() {
		if err := key.checkCase(slices.Values(protocol)); err != nil {
			return err
		}
	}
	return nil
}

func (v Value) checkCase(protocol iter.Seq[string]) error {
	name := v.Bytes()
	for known := range protocol {
		if bytes.EqualFold(name, []byte(known)) && string(name) != known {
			return Invalid("a key in %s differs from %q only by case", v.parent().Place(), known)
		}
	}
	return nil
}

// Objects yields the items of the request's member with this name, which must be an array of objects.
func (c *Collector) Objects(list Value, name string) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if list.Kind() != '[' {
			c.Fail(Invalid("%q must be an array", name))
		}
		for _, item := range list.Items() {
			if item.Kind() != '{' {
				c.Fail(Invalid("%s must be an object", item.Place()))
			}
			if c.err != nil || !yield(item) {
				return
			}
		}
	}
}

// Keywords is for an object of settings. Only what is not a plain keyword is read.
func Keywords(c *Collector, v Value) {
	if v.Kind() == '"' {
		c.Label(v)
	}
	for _, item := range v.Items() {
		Keywords(c, item)
	}
	for key, value := range v.Members() {
		c.Label(key)
		Keywords(c, value)
	}
}
