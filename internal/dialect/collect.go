package dialect

import (
	"errors"
	"regexp"

	"github.com/thymus/thymus/internal/chat"
)

// Collector gathers the strings of a request into a conversation, and remembers where
// each came from so that it can be edited. Its methods ignore absent values, and keep the
// first error for Conversation to return. The zero value is ready to use.
type Collector struct {
	conversation chat.Conversation
	// origins holds the string behind each part, by turn.
	origins [][]origin
	// content and meta make up the turn being gathered.
	content, meta []origin
	// parts and embeddedNodes count what has been kept, to bound it.
	parts, embeddedNodes int
	// called maps the id of each tool call so far to the tool's name.
	called map[string]string
	bypass string
	mends  []Splice
	err    error
}

type origin struct {
	Value
	// brokenJSON marks a string that should hold JSON but does not parse.
	brokenJSON bool
	// call marks a tool call's arguments, and sealed what a signature keeps from being edited.
	call, sealed bool
	file         *encodedText
}

func (o origin) text() string {
	if o.file != nil {
		return o.file.text
	}
	if o.brokenJSON {
		return unescapeLoosely(o.Text())
	}
	return o.Text()
}

// Content adds every string in v as content, and every key in it as a Meta part.
func (c *Collector) Content(v Value) { c.walk(v, &c.content) }

// Meta adds every string and key in v as a Meta part.
func (c *Collector) Meta(v Value) { c.walk(v, &c.meta) }

// Label is Meta for a value that should be an id or a keyword. It adds nothing if v is one.
func (c *Collector) Label(v Value) {
	if !v.IsLabel() {
		c.Meta(v)
	}
}

func (c *Collector) walk(v Value, strings *[]origin) {
	if v.doc == nil {
		return
	}
	for at, end := v.at, v.node().next; at < end; at++ {
		switch inner := (Value{v.doc, at}); {
		case inner.Kind() != '"':
		case inner.isKey():
			c.meta = append(c.meta, origin{Value: inner})
		default:
			*strings = append(*strings, origin{Value: inner})
		}
	}
	if c.parts+len(c.content)+len(c.meta) > MaxValues {
		c.Fail(tooManyValues())
	}
}

// Embedded is Content for a string that holds JSON, such as a tool call's arguments.
func (c *Collector) Embedded(v Value) {
	if c.err != nil {
		return
	}
	if v.Kind() != '"' {
		c.Content(v)
		return
	}
	// A model wrote this JSON, so duplicate keys are no reason to reject it. Both are read.
	inner, err := (&document{host: v}).parse(v.Bytes(), grammar{duplicates: true, maxValues: MaxValues - c.embeddedNodes/2})
	if err == nil {
		c.embeddedNodes += len(inner.doc.nodes)
		c.Content(inner)
	} else if cause, ok := errors.AsType[*Error](err); ok && cause.Code != codeInvalidJSON {
		c.Fail(Errorf(cause.Status, cause.Code, "in %s: %s", v.Place(), cause.Message))
	} else {
		c.content = append(c.content, origin{Value: v, brokenJSON: true})
	}
}

// Call reads v, a tool call's arguments, with read, and marks the parts that this adds.
func (c *Collector) Call(v Value, read func(Value)) {
	c.mark(func() { read(v) }, func(o *origin) { o.call = true })
}

// Sealed runs read, and if signature is a string with anything in it, keeps edits out of the
// parts that this adds: the upstream would reject them.
func (c *Collector) Sealed(signature Value, read func()) {
	c.mark(read, func(o *origin) { o.sealed = len(signature.Raw()) > len(`""`) && signature.Kind() == '"' })
}

func (c *Collector) mark(read func(), set func(*origin)) {
	content, meta := len(c.content), len(c.meta)
	read()
	for _, added := range [][]origin{c.content[content:], c.meta[meta:]} {
		for i := range added {
			set(&added[i])
		}
	}
}

// Opaque notes that v, a thing such as "image", is not inspected.
func (c *Collector) Opaque(thing string, v Value) {
	c.conversation.Uninspected = append(c.conversation.Uninspected, thing+" at "+v.Place())
}

// Bypass is Opaque for a thing that could carry a whole prompt past the check.
func (c *Collector) Bypass(thing string, v Value) {
	c.Opaque(thing, v)
	c.bypass = thing + " at " + v.Place()
}

// Mend notes a splice that the request needs whatever the decision.
func (c *Collector) Mend(splice Splice) { c.mends = append(c.mends, splice) }

// Apart makes a Tool turn of anything that read adds. It comes before the turn being gathered.
func (c *Collector) Apart(tool string, read func()) {
	content, meta := c.content, c.meta
	c.content, c.meta = content[len(content):], meta[len(meta):]
	if read(); c.Gathered() {
		c.EndTurn(chat.Tool, tool)
	}
	c.content, c.meta = content, meta
}

// Gathered reports whether the turn being gathered has any part.
func (c *Collector) Gathered() bool { return len(c.content)+len(c.meta) > 0 }

// EndTurn makes a turn of what was added since the last one. A Definition turn with no
// text is left out.
func (c *Collector) EndTurn(source chat.Source, tool string) {
	content, meta := c.content, c.meta
	c.content, c.meta = content[:0], meta[:0]
	size := len(content) + len(meta)
	if c.err != nil || size == 0 && source == chat.Definition {
		return
	}
	origins := append(append(make([]origin, 0, size), content...), meta...)
	parts := make([]chat.Part, size)
	for i, o := range origins {
		parts[i] = chat.Part{Path: o.Pointer(), Text: o.text(), Meta: i >= len(content), Call: o.call}
	}
	c.parts += size
	c.origins = append(c.origins, origins)
	c.conversation.Turns = append(c.conversation.Turns, chat.Turn{Source: source, Tool: tool, Parts: parts})
}

// Conversation returns the turns so far, or the first error.
func (c *Collector) Conversation() (chat.Conversation, error) {
	if c.err != nil {
		return chat.Conversation{}, c.err
	}
	return c.conversation, nil
}

// Fail rejects the request, unless err is nil or an earlier error has done so.
func (c *Collector) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

var escapes = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+`)

// unescapeLoosely decodes the JSON escapes in text that is not JSON. A server with a laxer
// parser may still decode it, so escapes must not hide anything.
func unescapeLoosely(text string) string {
	return escapes.ReplaceAllStringFunc(text, func(run string) string {
		return unquote([]byte(run))
	})
}
