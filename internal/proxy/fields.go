package proxy

import (
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/redact"
)

// fields tracks the running texts of a reply: each choice's content, reasoning, and so on.
type fields struct {
	byKey map[fieldKey]*field
	// contents has the Content field of each choice.
	contents map[int]*field
	// unsettled lists the fields that end in what could be the start of a secret.
	unsettled []*field
	events    int
	pieces    []piece
}

type fieldKey struct {
	choice int
	name   string
}

type field struct {
	choice int
	kind   dialect.PieceKind
	stream redact.SecretStream
	// written is the size of the text so far, and lastEvent the event that last added to it.
	written, lastEvent int
	// left is the size that the text had when the model last moved on from it.
	left int
	// content is what has been released of a Content field, and relayed its size when the
	// engine last got it.
	content strings.Builder
	relayed int
}

// write adds the text of one event, and returns its pieces, valid until the next call.
// With no secrets to look for, it keeps only content, unless everyKind is set.
func (fs *fields) write(secrets *redact.Secrets, reply *dialect.Reply, everyKind bool) []piece {
	fs.events++
	fs.pieces = fs.pieces[:0]
	for _, p := range reply.Pieces {
		switch {
		case p.Text == "" || secrets.Empty() && !everyKind && p.Kind != dialect.Content:
		case p.Kind == dialect.Whole:
			fs.pieces = append(fs.pieces, piece{Piece: p})
		default:
			f := fs.fieldOf(secrets, p)
			f.written, f.lastEvent = f.stream.Write(p.Text), fs.events
			fs.pieces = append(fs.pieces, piece{Piece: p, field: f, end: f.written})
			if !f.safeUpTo(f.written) && !slices.Contains(fs.unsettled, f) {
				fs.unsettled = append(fs.unsettled, f)
			}
		}
	}
	fs.unsettled = slices.DeleteFunc(fs.unsettled, func(f *field) bool {
		if slices.Contains(reply.Finished, f.choice) || f.lastEvent != fs.events && slices.ContainsFunc(fs.pieces, f.isFollowedBy) {
			f.left = f.written
		}
		return f.safeUpTo(f.written)
	})
	return fs.pieces
}

func (fs *fields) fieldOf(secrets *redact.Secrets, p dialect.Piece) *field {
	key := fieldKey{p.Choice, p.Field}
	if f := fs.byKey[key]; f != nil {
		return f
	}
	if fs.byKey == nil {
		fs.byKey, fs.contents = map[fieldKey]*field{}, map[int]*field{}
	}
	f := &field{choice: p.Choice, kind: p.Kind, stream: secrets.Stream()}
	fs.byKey[key] = f
	if p.Kind == dialect.Content {
		fs.contents[p.Choice] = f
	}
	return f
}

// isFollowedBy reports whether p shows that the model has moved on from f: it reasons, then
// answers, then calls tools. Otherwise reasoning that ends in a secret's first letter would
// hold up the whole answer. Should f resume, the rest of the secret is still withheld.
func (f *field) isFollowedBy(p piece) bool {
	return p.Choice == f.choice &&
		(p.Kind == dialect.Content && f.kind == dialect.Aside || p.Kind == dialect.Arguments && f.kind != dialect.Arguments)
}

func (f *field) safeUpTo(offset int) bool { return offset <= max(f.left, f.stream.Settled()) }

// release returns the field's oldest unreleased piece as the client may see it.
func (f *field) release(text string) (string, bool) {
	text, found := f.stream.Release(text)
	if f.kind == dialect.Content && f.content.Len() < maxHeld {
		f.content.WriteString(text)
	}
	return text, found
}

// relay hands over the content so far, unless that has been done.
func (f *field) relay(relayed func(string)) {
	if f.content.Len() > f.relayed {
		f.relayed = f.content.Len()
		relayed(f.content.String())
	}
}
