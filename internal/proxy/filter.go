package proxy

import (
	"bytes"
	"slices"

	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/redact"
)

// filter takes the events of one reply and releases them in order, with secrets withheld.
// It holds an event only while text in it could be the start of a secret.
type filter struct {
	api     dialect.Dialect
	secrets *redact.Secrets
	// leaked is called at the first secret, and relayed with each text that can come back in
	// an assistant turn. Both come before the event that prompts them is released.
	leaked  func()
	relayed func(content string)
	// transcript and ended may be nil. ended is called before the last event is taken, and
	// again if more comes after that.
	transcript *transcript
	ended      func()
	// named, which may be nil, gets the id by which a later request can name the reply.
	named func(id string)
	// mayBeArray allows a stream to be one JSON array.
	mayBeArray bool

	fields  fields
	scratch dialect.Reply
	// queue has the events being held, which come to held bytes.
	queue []event
	held  int
	// released is the output not yet taken.
	released []byte
	// withheld says that a secret has been, and hasLeaked that the model wrote it.
	withheld, hasLeaked bool
	// unreadable says that the reply has text outside any JSON, which the transcript lacks.
	unreadable bool
}

// piece is a string in an event. Running text has a field, in which it ends at offset end.
type piece struct {
	dialect.Piece
	field *field
	end   int
}

// whole filters a reply that has arrived complete.
func (f *filter) whole(body []byte) []byte {
	events := framer{filter: f}
	if root, err := events.parser.Parse(body); err == nil {
		f.addJSON(event{raw: body, json: dialect.Range{End: len(body)}}, root)
		f.end()
		return f.take()
	}
	// This is plain text, or a stream under the wrong Content-Type.
	events.write(body)
	events.end()
	return f.text(f.take())
}

// text filters bytes whose structure is unknown.
func (f *filter) text(raw []byte) []byte {
	if f.secrets.Empty() {
		return raw
	}
	clean, found := f.secrets.Replace(string(raw))
	if !found {
		return raw
	}
	f.noteLeak()
	return []byte(clean)
}

// addUnread is add for bytes that should have been JSON.
func (f *filter) addUnread(raw []byte) {
	f.unreadable = true
	f.add(event{raw: f.text(raw)})
}

// addJSON is add for an event whose JSON is root.
func (f *filter) addJSON(e event, root dialect.Value) {
	f.scratch.Reset()
	f.scratch.OnlyTurn = f.secrets.Empty() && f.transcript == nil
	f.api.ReadReply(root, &f.scratch)
	if f.scratch.ID != "" && f.named != nil {
		f.named(f.scratch.ID)
	}
	e.pieces, e.finished = f.fields.write(f.secrets, &f.scratch), f.scratch.Finished
	if f.add(e); f.scratch.Ended {
		f.end()
	}
}

// add takes the next event. It copies the event's slices if it has to keep them.
func (f *filter) add(e event) {
	for len(f.queue) > 0 && f.queue[0].ready() {
		f.release(&f.queue[0])
		f.held -= len(f.queue[0].raw)
		f.queue[0], f.queue = event{}, f.queue[1:]
	}
	if len(f.queue) == 0 && e.ready() {
		f.release(&e)
		return
	}
	if last := len(f.queue) - 1; last >= 0 && len(e.pieces)+len(e.finished) == 0 && f.queue[last].joined == nil {
		// Blank lines and comments ride along with the event before them.
		f.queue[last].raw = append(f.queue[last].raw, e.raw...)
	} else {
		e.raw, e.joined = bytes.Clone(e.raw), bytes.Clone(e.joined)
		e.pieces, e.finished = slices.Clone(e.pieces), slices.Clone(e.finished)
		f.queue = append(f.queue, e)
	}
	f.held += len(e.raw)
}

// end releases everything, because no more text will come.
func (f *filter) end() {
	for i := range f.queue {
		f.release(&f.queue[i])
	}
	f.queue, f.held = nil, 0
	for choice := range f.fields.returning {
		f.fields.relay(choice, f.relayed)
	}
	if f.ended != nil {
		f.ended()
	}
}

// take returns what has been released since the last call. It is valid until the next add.
func (f *filter) take() []byte {
	out := f.released
	f.released = out[:0]
	return out
}

func (e *event) ready() bool {
	for i := range e.pieces {
		if p := &e.pieces[i]; p.field != nil && !p.field.safeUpTo(p.end) {
			return false
		}
	}
	return true
}

func (f *filter) release(e *event) {
	var splices []dialect.Splice
	for i := range e.pieces {
		p := &e.pieces[i]
		text, found := "", false
		if p.field != nil {
			text, found = f.fields.release(p, f.relayed)
		} else {
			text, found = f.secrets.Replace(p.Text)
		}
		f.transcript.add(p.Piece, text)
		if found && p.Kind != dialect.Echo {
			splices = append(splices, p.Set(text))
		}
		if found && p.Copy.With != nil {
			splices = append(splices, p.Copy)
		}
		if found && p.Kind != dialect.Quote {
			f.noteLeak()
		}
	}
	if len(splices) == 0 {
		f.released = append(f.released, e.raw...)
	} else {
		f.withheld = true
		f.released = e.appendEdited(f.released, splices)
	}
	for _, choice := range e.finished {
		f.fields.relay(choice, f.relayed)
	}
}

func (f *filter) noteLeak() {
	if f.withheld = true; !f.hasLeaked {
		f.hasLeaked = true
		f.leaked()
	}
}
