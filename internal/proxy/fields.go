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
	// returning has each choice's fields whose text the engine has yet to get.
	returning map[int][]*field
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
	// text is what has been released of a field that returns. Its last block, number block,
	// starts at blockStart. listed says that the field is among the returning ones.
	text              strings.Builder
	block, blockStart int
	listed            bool
}

// write adds the text of one event, and returns its pieces, valid until the next call.
func (fs *fields) write(secrets *redact.Secrets, reply *dialect.Reply) []piece {
	fs.events++
	fs.pieces = fs.pieces[:0]
	for _, p := range reply.Pieces {
		switch {
		case p.Text == "":
		case !p.Kind.Runs():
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
		fs.byKey, fs.returning = map[fieldKey]*field{}, map[int][]*field{}
	}
	f := &field{choice: p.Choice, kind: p.Kind, stream: secrets.Stream()}
	fs.byKey[key] = f
	return f
}

// isFollowedBy reports whether p shows that the model has moved on from f: it reasons, then
// answers, then calls tools. Otherwise reasoning that ends in a secret's first letter would
// hold up the whole answer. Should f resume, the rest of the secret is still withheld.
func (f *field) isFollowedBy(p piece) bool {
	return p.Choice == f.choice &&
		(p.Kind == dialect.Answer && (f.kind == dialect.Aside || f.kind == dialect.Reasoning) ||
			p.Kind == dialect.Input && f.kind != dialect.Input)
}

func (f *field) safeUpTo(offset int) bool { return offset <= max(f.left, f.stream.Settled()) }

// release returns a field's oldest unreleased piece as the client may see it. If that starts a
// block, it hands over the one before.
func (fs *fields) release(p *piece, relayed func(string)) (string, bool) {
	f := p.field
	text, found := f.stream.Release(p.Text)
	if !f.kind.Returns() || f.text.Len() >= maxHeld {
		return text, found
	}
	if p.Block != f.block || p.Block == dialect.OwnBlock {
		f.relayBlock(relayed)
		f.block, f.blockStart = p.Block, f.text.Len()
	}
	if f.text.WriteString(text); !f.listed {
		f.listed, fs.returning[f.choice] = true, append(fs.returning[f.choice], f)
	}
	return text, found
}

// relay hands over the new text of a choice: each field's last block, and all its blocks joined.
func (fs *fields) relay(choice int, relayed func(string)) {
	for _, f := range fs.returning[choice] {
		if f.relayBlock(relayed); f.blockStart > 0 && f.kind != dialect.Input {
			relayed(f.text.String())
		}
		f.listed = false
	}
	delete(fs.returning, choice)
}

func (f *field) relayBlock(relayed func(string)) {
	block := f.text.String()[f.blockStart:]
	if f.kind != dialect.Input {
		if block != "" {
			relayed(block)
		}
		return
	}
	arguments := dialect.Reply{Pieces: []dialect.Piece{{Text: block}}}
	if strings.HasPrefix(block, "{") {
		// A request's reader decodes these arguments, and sees each string on its own.
		root, _ := dialect.Parse([]byte(block)) // What does not parse has no strings.
		arguments.AddInput(root, 0)
	}
	for _, p := range arguments.Pieces {
		// Names and keywords would only crowd replies out of the engine's memory.
		const shortest = 32
		if len(p.Text) >= shortest {
			relayed(p.Text)
		}
	}
}
