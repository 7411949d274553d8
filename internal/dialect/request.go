package dialect

import (
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
)

// Body is the part of a Request that is the same in every dialect.
type Body struct {
	Root Value
	Text Collector
}

// ReadObject parses a request's body, which must be an object, and has read gather its text.
func ReadObject(data []byte, read func(c *Collector, root Value)) (Body, error) {
	root, err := Parse(data)
	if err != nil {
		return Body{}, err
	}
	if root.Kind() != '{' {
		return Body{}, Invalid("the body must be a JSON object")
	}
	b := Body{Root: root}
	read(&b.Text, root)
	return b, b.Text.err
}

// Conversation implements Request.
func (b *Body) Conversation() chat.Conversation { return b.Text.conversation }

// Streamed implements Request for an API that takes "stream": true.
func (b *Body) Streamed() bool { return b.Root.Get("stream").Kind() == 't' }

// Bypass implements Request.
func (b *Body) Bypass() string { return b.Text.bypass }

// Mended implements Request.
func (b *Body) Mended() bool { return len(b.Text.mends) > 0 }

// Adder returns the splices that add escaped text to a request, or nil if it has no place for it.
type Adder func(text string) []Splice

// Nowhere is the Adder for a request that has no such place.
func Nowhere(string) []Splice { return nil }

// Constrain returns the body with the decision applied, and any further splices. If only one of
// instruct and remind finds a place, both texts go there.
func (b *Body) Constrain(decision chat.Decision, instruct, remind Adder, further ...Splice) ([]byte, error) {
	splices, err := b.Text.Splices(decision.Edits)
	if err != nil {
		return nil, err
	}
	add := func(adder Adder, texts ...string) []Splice {
		if text := strings.Trim(strings.Join(texts, "\n\n"), "\n"); text != "" {
			return adder(Escape(text))
		}
		return nil
	}
	instruction, reminder := add(instruct, decision.Instruction), add(remind, decision.Reminder)
	if instruction == nil && decision.Instruction != "" {
		reminder = add(remind, decision.Instruction, decision.Reminder)
	} else if reminder == nil && decision.Reminder != "" {
		instruction = add(instruct, decision.Instruction, decision.Reminder)
	}
	return Apply(b.Root.doc.data, slices.Concat(splices, b.Text.mends, further, instruction, reminder)), nil
}

// Extend adds escaped text to the end of content: a string, null, or a list of parts that each have
// the given type. It returns nothing for another kind.
func Extend(content Value, partType, text string) []Splice {
	switch content.Kind() {
	case '"':
		return []Splice{Insert(content.Range().End-1, `\n\n`+text)}
	case '[':
		return Append(content, `{"type":"`+partType+`","text":"`+text+`"}`)
	case 'n':
		return []Splice{Replace(content, `"`+text+`"`)}
	}
	return nil
}

// Precede adds escaped text to the start of a string. It returns nothing for another kind.
func Precede(content Value, text string) []Splice {
	if content.Kind() != '"' {
		return nil
	}
	return []Splice{Insert(content.Range().Start+1, text+`\n\n`)}
}

// Append adds JSON as the last item of an array, or as the last member of an object.
func Append(container Value, item string) []Splice {
	if !container.IsEmpty() {
		item = "," + item
	}
	return []Splice{Insert(container.Range().End-1, item)}
}

// Replace returns the splice that puts JSON text in the place of v.
func Replace(v Value, with string) Splice { return Splice{v.Range(), []byte(with)} }

// Remove returns the splice that takes the member whose value is v out of its object. An object's
// only member becomes null, so that others can still be appended.
func Remove(v Value) Splice {
	key, object := Value{v.doc, v.at - 1}, v.parent()
	if next := v.node().next; next < object.node().next {
		return Splice{Range: Range{key.Range().Start, int(v.doc.nodes[next].start)}}
	}
	if key.node().position == 0 {
		return Replace(v, "null")
	}
	start := key.Range().Start
	for v.doc.data[start] != ',' {
		start--
	}
	return Splice{Range: Range{start, v.Range().End}}
}
