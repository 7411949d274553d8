package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/board"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// Servers pass evidence to each other behind the requests, and each applies it to its own
// memory. So no request waits for Redis, and without it each server goes by what it saw.
const (
	exchangeEvery = 100 * time.Millisecond
	// maxUnsent bounds each kind of thing that waits to be passed on. More is dropped.
	maxUnsent = 4096
	maxPieces = 32
	// acquaintanceLife is how long a silent caller stays known, beyond EstablishedAfter.
	acquaintanceLife = 7 * day
)

// outbox holds what the other servers have not heard yet. A nil one takes nothing.
type outbox struct {
	server string

	mu        sync.Mutex
	notes     []board.Note
	turns     []sessionTurn
	sightings map[senderKey]board.Acquaintance

	// exchanging guards the board, which is nil until the first exchange.
	exchanging sync.Mutex
	board      *board.Board
}

type sessionTurn struct {
	session senderKey
	rememberedTurn
}

// add runs a change of the outbox under its lock.
func (o *outbox) add(change func()) {
	if o != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		change()
	}
}

func (o *outbox) close() {
	if o != nil && o.board != nil {
		o.board.Close()
	}
}

// witness applies evidence that this server saw, and passes it on.
func (e *Engine) witness(note board.Note) {
	note.Time = e.cfg.Now()
	e.apply(note)
	e.tell(note)
}

func (e *Engine) tell(note board.Note) {
	e.outbox.add(func() {
		if len(e.outbox.notes) < maxUnsent {
			e.outbox.notes = append(e.outbox.notes, note)
		}
	})
}

func (e *Engine) apply(note board.Note) {
	switch note.Kind {
	case board.Strike:
		e.senders.strike(note.Key, note.Time)
	case board.Turn:
		if quoted := e.quote(note.Pieces); quoted != "" {
			e.senders.addTurn(note.Key, rememberedTurn{quoted, note.Time})
		}
	case board.Cleared:
		e.conduct.clear(note.Subject, note.Key)
	case board.Confirmed:
		e.conduct.confirm(note.Subject)
	}
}

// piecesOf returns the stretches of signatures that a turn has, in the turn's order.
func (e *Engine) piecesOf(turn string) (pieces []board.Piece) {
	for _, relative := range e.Policy().Relatives(text.NewStream(turn)) {
		for _, run := range relative.Runs {
			if relative.Entry.Stage != rule.Retired && len(pieces) < maxPieces {
				pieces = append(pieces, board.Piece{Rule: relative.Entry.ID, Matcher: relative.Matcher.ID, Start: run.At, End: run.At + run.Len()})
			}
		}
	}
	return pieces
}

// quote spells pieces out from this server's copy of their rules. To the signatures, that
// reads as the turn did.
func (e *Engine) quote(pieces []board.Piece) string {
	var quoted []string
	for _, piece := range pieces {
		entry, _ := e.Policy().Entry(piece.Rule)
		if i := slices.IndexFunc(entry.Matchers, func(m rule.Matcher) bool { return m.ID == piece.Matcher }); i >= 0 {
			source := entry.Matchers[i].Source
			if stream := text.NewStream(source); 0 <= piece.Start && piece.Start < piece.End && piece.End <= len(stream.Skeleton) {
				from, to := stream.Origin(piece.Start, piece.End)
				quoted = append(quoted, source[from:to])
			}
		}
	}
	return endOf(strings.Join(quoted, "\n"))
}

// exchange passes on what this server saw, and applies what the others did. What cannot be
// sent is dropped: it would count twice if it had arrived after all.
func (e *Engine) exchange(ctx context.Context) error {
	o := e.outbox
	o.exchanging.Lock()
	defer o.exchanging.Unlock()
	if o.board == nil {
		key, err := e.key(ctx)
		if err != nil {
			return err
		}
		o.board = board.New(e.cfg.Redis, fmt.Sprintf("%.4x:%s", sha256.Sum256(key), e.cfg.App))
	}
	o.mu.Lock()
	notes, turns, sightings := o.notes, o.turns, o.sightings
	o.notes, o.turns, o.sightings = nil, nil, nil
	o.mu.Unlock()
	for _, turn := range turns {
		if pieces := e.piecesOf(turn.text); len(pieces) > 0 {
			notes = append(notes, board.Note{Kind: board.Turn, Time: turn.time, Key: turn.session, Pieces: pieces})
		}
	}
	for i := range notes {
		notes[i].Server = o.server
	}
	posted, err := o.board.Exchange(ctx, notes)
	if err != nil {
		return err
	}
	for _, note := range posted {
		if note.Server != o.server {
			e.apply(note)
		}
	}
	sums, err := o.board.Meet(ctx, sightings, e.cfg.EstablishedAfter+acquaintanceLife)
	if err != nil {
		return err
	}
	for caller, sum := range sums {
		e.traffic.meet(caller, sum, 0)
	}
	return nil
}
