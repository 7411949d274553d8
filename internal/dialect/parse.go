package dialect

import (
	"bytes"
	"errors"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on a request, which bound the work and memory that a small body can demand.
const (
	// MaxDepth is how far objects and arrays may nest.
	MaxDepth = 128
	// MaxValues is how many JSON values a request may hold.
	MaxValues = 1 << 20
)

const codeInvalidJSON = "invalid_json"

// Parse reads body as one JSON value. It rejects whatever two parsers could read
// differently: duplicate keys, trailing data and invalid UTF-8, and also input beyond
// MaxDepth or MaxValues. An escaped lone surrogate, which SDKs send for a cut emoji, is
// read as U+FFFD. Errors are of type *Error. The result refers to body.
func Parse(body []byte) (Value, error) {
	if !utf8.Valid(body) {
		return Value{}, malformed("invalid UTF-8 at byte %d", validPrefix(body))
	}
	doc := &document{nodes: make([]node, 0, min(len(body)/16+8, 256))}
	return doc.parse(body, grammar{maxValues: MaxValues})
}

// ReplyParser reads what an upstream sends, as tolerantly as a client would: duplicate
// keys, invalid UTF-8 and Python's NaN and Infinity pass. The zero value is ready to use.
type ReplyParser struct{ doc document }

// Parse reads data as one JSON value, which is valid until the next call.
func (p *ReplyParser) Parse(data []byte) (Value, error) {
	tolerant := grammar{duplicates: true, maxValues: math.MaxInt}
	root, err := p.doc.parse(data, tolerant)
	if err != nil && (bytes.Contains(data, []byte("NaN")) || bytes.Contains(data, []byte("Infinity"))) {
		return p.doc.parse(stringOrNonFinite.ReplaceAllFunc(data, zeroNonFinite), tolerant)
	}
	return root, err
}

var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|Infinity`)

// zeroNonFinite keeps the length of token, so that ranges still fit the original text.
func zeroNonFinite(token []byte) []byte {
	if token[0] == '"' {
		return token
	}
	return []byte("0.000000")[:len(token)]
}

type grammar struct {
	duplicates bool
	maxValues  int
}

type tokenizer struct {
	jsontext.Decoder
	// input is a bytes.Buffer because the decoder reads one in place.
	input bytes.Buffer
}

var tokenizers = sync.Pool{New: func() any { return new(tokenizer) }}

func (d *document) parse(data []byte, g grammar) (Value, error) {
	if len(data) > math.MaxInt32 {
		return Value{}, tooLarge(math.MaxInt32)
	}
	t := tokenizers.Get().(*tokenizer)
	t.input = *bytes.NewBuffer(data)
	t.Reset(&t.input, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(g.duplicates))
	d.data, d.nodes = data, d.nodes[:0]
	err := d.index(&t.Decoder, g.maxValues)
	t.input = bytes.Buffer{}
	t.Reset(&t.input)
	tokenizers.Put(t)
	if err != nil {
		return Value{}, err
	}
	return Value{doc: d}, nil
}

// index records where each key and value of the document lies.
func (d *document) index(dec *jsontext.Decoder, maxValues int) error {
	open, values := int32(noParent), 0
	for {
		start := skipPunctuation(d.data, int(dec.InputOffset()))
		parentKind, position := dec.StackIndex(dec.StackDepth())
		token, err := dec.ReadToken()
		if err != nil {
			return d.syntaxError(err, open)
		}
		end, at := int32(dec.InputOffset()), int32(len(d.nodes))
		if kind := token.Kind(); kind == '}' || kind == ']' {
			d.nodes[open].end, d.nodes[open].next = end, at
			open = d.nodes[open].parent
		} else {
			if len(d.nodes) == cap(d.nodes) {
				// Doubling copies a large index far less often than append would.
				d.nodes = slices.Grow(d.nodes, max(len(d.nodes), 32))
			}
			d.nodes = append(d.nodes, node{start: int32(start), end: end, next: at + 1, parent: open, position: int32(position)})
			if kind == '{' || kind == '[' {
				open = at
			}
			if parentKind != '{' || position%2 == 1 {
				values++
			}
		}
		switch {
		case dec.StackDepth() > MaxDepth:
			return Errorf(http.StatusBadRequest, "too_deep", "JSON nests deeper than %d levels at byte %d", MaxDepth, start)
		case values > maxValues:
			return tooManyValues()
		case open == noParent:
			if rest := bytes.TrimLeft(d.data[end:], " \t\r\n"); len(rest) > 0 {
				return malformed("trailing data at byte %d", len(d.data)-len(rest))
			}
			return nil
		}
	}
}

// syntaxError words the decoder's error afresh, because its own text quotes the input.
func (d *document) syntaxError(err error, open int32) *Error {
	place := topLevel
	if open != noParent {
		place = Value{d, open}.Place()
	}
	syntax, located := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !located || errors.Is(err, io.ErrUnexpectedEOF):
		return malformed("unexpected end at byte %d, in %s", len(d.data), place)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return malformed("duplicate key at byte %d, in %s", syntax.ByteOffset, place)
	default:
		return malformed("syntax error at byte %d, in %s", syntax.ByteOffset, place)
	}
}

func malformed(format string, args ...any) *Error {
	return Errorf(http.StatusBadRequest, codeInvalidJSON, "invalid JSON: "+format, args...)
}

func tooManyValues() *Error {
	return Errorf(http.StatusRequestEntityTooLarge, "too_many_values", "the request holds more than %d JSON values", MaxValues)
}

func skipPunctuation(data []byte, at int) int {
	for at < len(data) && (data[at] <= ' ' || data[at] == ',' || data[at] == ':') {
		at++
	}
	return at
}

// validPrefix returns how many bytes at the start of data are valid UTF-8.
func validPrefix(data []byte) int {
	at := 0
	for {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size <= 1 {
			return at
		}
		at += size
	}
}
