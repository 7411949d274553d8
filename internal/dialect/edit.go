package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/thymus/thymus/internal/chat"
)

// Splice replaces a range of a JSON text. An empty range inserts.
type Splice struct {
	Range
	With []byte
}

// Insert returns the splice that inserts JSON text at an offset.
func Insert(offset int, text string) Splice {
	return Splice{Range{offset, offset}, []byte(text)}
}

// SetString returns the splice that makes the JSON string at r hold text. It leaves the
// quotes alone, so it combines with an insertion just inside them.
func SetString(r Range, text string) Splice {
	return Splice{Range{r.Start + 1, r.End - 1}, []byte(Escape(text))}
}

// Escape returns text as it is written between the quotes of a JSON string.
func Escape(text string) string {
	// The only possible error reports invalid UTF-8 replaced by U+FFFD.
	quoted, _ := jsontext.AppendQuote(nil, text)
	return string(quoted[1 : len(quoted)-1])
}

// Apply returns a copy of data with the splices made, and sorts them. A splice that starts
// inside an earlier one is dropped.
func Apply(data []byte, splices []Splice) []byte {
	slices.SortStableFunc(splices, func(a, b Splice) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	size := len(data)
	for _, s := range splices {
		size += len(s.With)
	}
	out, copied := make([]byte, 0, size), 0
	for _, s := range splices {
		if s.Start >= copied {
			out = append(append(out, data[copied:s.Start]...), s.With...)
			copied = s.End
		}
	}
	return append(out, data[copied:]...)
}

// Splices turns edits of the conversation, which must be in order and disjoint, into
// splices of the request. It leaves out those of signed text.
func (c *Collector) Splices(edits []chat.Edit) ([]Splice, error) {
	var splices []Splice
	embedded := map[*document][]Splice{}
	keys := keyNamer{}
	for len(edits) > 0 {
		samePart := 1
		for samePart < len(edits) && edits[samePart].Turn == edits[0].Turn && edits[samePart].Part == edits[0].Part {
			samePart++
		}
		text, err := c.editPart(edits[:samePart])
		if err != nil {
			return nil, err
		}
		edited := c.origins[edits[0].Turn][edits[0].Part]
		edits = edits[samePart:]
		switch {
		case edited.sealed:
			continue
		case edited.file != nil:
			text = edited.file.encode(text)
		case edited.isKey():
			text = keys.rename(edited.Value, text)
		}
		if splice := SetString(edited.Range(), text); edited.doc.host.doc == nil {
			splices = append(splices, splice)
		} else {
			embedded[edited.doc] = append(embedded[edited.doc], splice)
		}
	}
	for doc, inner := range embedded {
		splices = append(splices, SetString(doc.host.Range(), string(Apply(doc.data, inner))))
	}
	return splices, nil
}

// editPart returns the text of a part after its edits.
func (c *Collector) editPart(edits []chat.Edit) (string, error) {
	turn, part := edits[0].Turn, edits[0].Part
	if turn < 0 || turn >= len(c.origins) || part < 0 || part >= len(c.origins[turn]) {
		return "", fmt.Errorf("edit of turn %d, part %d: no such part", turn, part)
	}
	text, copied := c.conversation.Turns[turn].Parts[part].Text, 0
	var out strings.Builder
	for _, e := range edits {
		if e.Start < copied || e.End < e.Start || e.End > len(text) {
			return "", fmt.Errorf("edit of turn %d, part %d: bytes %d to %d are out of order or range", turn, part, e.Start, e.End)
		}
		out.WriteString(text[copied:e.Start])
		out.WriteString(e.Replacement)
		copied = e.End
	}
	out.WriteString(text[copied:])
	return strings.ToValidUTF8(out.String(), "\uFFFD"), nil
}

// keyNamer keeps the keys of each object distinct when several get the same replacement.
type keyNamer map[Value]*objectKeys

type objectKeys struct {
	taken   map[string]bool
	clashes int
}

func (n keyNamer) rename(key Value, wanted string) string {
	if wanted == key.Text() {
		return wanted
	}
	object := key.parent()
	keys := n[object]
	if keys == nil {
		keys = &objectKeys{taken: map[string]bool{}}
		for sibling := range object.Members() {
			keys.taken[sibling.Text()] = true
		}
		n[object] = keys
	}
	name := wanted
	for keys.taken[name] {
		keys.clashes++
		name = wanted + " " + strconv.Itoa(keys.clashes+1)
	}
	keys.taken[name] = true
	return name
}
