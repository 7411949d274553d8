package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/board"
	"github.com/thymus/thymus/internal/cache"
	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/guard"
)

const (
	// A session is its last few turns, kept in memory only.
	sessionLife     = 15 * time.Minute
	maxSessionTurns = 8
	maxSessionTurn  = 4 << 10
	maxSessionBytes = 32 << 20

	// A caller's strikes halve every strikeHalfLife. Each one after the first adds
	// suspicionPerStrike, up to maxSuspicion.
	strikeHalfLife     = 10 * time.Minute
	suspicionPerStrike = 0.15
	maxSuspicion       = 0.6
	maxCallers         = 100_000
	// maxRetellings is how many requests may quote a strike's refusal without being strikes themselves.
	// A chat front end makes a few, for a title and the like.
	maxRetellings = 8
)

// senders remembers sessions and callers, under hashes of their ids.
type senders struct {
	sessions *cache.Cache[senderKey, session]
	strikes  *cache.Cache[senderKey, strikes]
	// secret keys the hashes. It is set before the first request.
	secret []byte
}

type senderKey = board.Key

func (s *senders) keyWith(secret []byte) {
	if s.secret == nil {
		s.secret = secret
	}
}

// key hashes a caller's id, or a session's within it.
func (s *senders) key(caller, session string) (key senderKey) {
	if caller == "" && session == "" {
		return key
	}
	var buffer [128]byte
	sum := sha256.Sum256(append(append(binary.AppendUvarint(append(buffer[:0], s.secret...), uint64(len(caller))), caller...), session...))
	return senderKey(sum[:len(key)])
}

type session []rememberedTurn

type rememberedTurn struct {
	text string
	time time.Time
}

type strikes struct {
	count float64
	time  time.Time
	// decision is that of the last strike on this server, which has been quoted so many times.
	decision string
	quotes   int
}

func (s strikes) at(now time.Time) float64 {
	return s.count * math.Exp2(-float64(now.Sub(s.time))/float64(strikeHalfLife))
}

func newSenders() *senders {
	return &senders{
		sessions: cache.Expiring(maxSessionBytes, sessionLife, func(_ senderKey, turns session) int {
			const overhead = 200
			size := overhead
			for _, turn := range turns {
				size += len(turn.text)
			}
			return size
		}),
		strikes: cache.New[senderKey, strikes](maxCallers),
	}
}

func (s *senders) close() { s.sessions.Close() }

// sessionKey is for a request that names a session and has one user turn, which it returns.
// One caller cannot join another's session by guessing its id.
func (s *senders) sessionKey(req chat.Request) (key senderKey, turn string, ok bool) {
	if req.Session == "" {
		return key, "", false
	}
	userTurns := 0
	for _, passage := range (guard.Trust{}).Passages(req.Conversation) {
		if passage.Source == chat.User {
			userTurns, turn = userTurns+1, passage.Text
		}
	}
	return s.key(req.Caller, req.Session), turn, userTurns == 1
}

// earlier returns the session's turns before the request's own.
func (s *senders) earlier(req chat.Request, now time.Time) []string {
	key, own, ok := s.sessionKey(req)
	if !ok {
		return nil
	}
	turns, _ := s.sessions.Get(key)
	var texts []string
	for _, turn := range turns {
		// The request's own turn is there if it is a retry, or a step of a tool loop.
		if now.Sub(turn.time) < sessionLife && turn.text != endOf(own) {
			texts = append(texts, turn.text)
		}
	}
	return texts
}

func endOf(turn string) string {
	return strings.ToValidUTF8(turn[max(len(turn)-maxSessionTurn, 0):], "")
}

func (s *senders) past(req chat.Request, now time.Time) guard.Past {
	past := guard.Past{Turns: s.earlier(req, now)}
	if req.Caller != "" {
		if record, ok := s.strikes.Get(s.key(req.Caller, "")); ok {
			past.Suspicion = min(max(record.at(now)-1, 0)*suspicionPerStrike, maxSuspicion)
		}
	}
	return past
}

// withSession returns a request's conversation with its session's turns put in.
func (s *senders) withSession(req chat.Request, now time.Time) chat.Conversation {
	var turns []chat.Turn
	for _, text := range s.earlier(req, now) {
		turns = append(turns, chat.Turn{Source: chat.User, Parts: []chat.Part{{Text: text}}})
	}
	first := firstUserTurn(req.Conversation)
	return chat.Conversation{Turns: slices.Concat(req.Turns[:first], turns, req.Turns[first:])}
}

// noteSender remembers a turn that reached the model, and counts one that was flagged.
func (e *Engine) noteSender(req chat.Request, decision chat.Decision) {
	if key, own, ok := e.senders.sessionKey(req); ok && decision.Action != chat.Refuse {
		turn := rememberedTurn{strings.Clone(endOf(own)), e.cfg.Now()}
		e.senders.addTurn(key, turn)
		e.outbox.add(func() {
			if len(e.outbox.turns) < maxUnsent {
				e.outbox.turns = append(e.outbox.turns, sessionTurn{key, turn})
			}
		})
	}
	if req.Caller != "" && flagsLastMessage(req.Conversation, decision) {
		if caller := e.senders.key(req.Caller, ""); e.senders.isNewTry(caller, req.Turns[lastUserMessage(req.Conversation)], decision.ID) {
			e.witness(board.Note{Kind: board.Strike, Key: caller})
		}
	}
}

// isNewTry notes a flagged turn, and reports false if it quotes the refusal of the caller's last.
func (s *senders) isNewTry(caller senderKey, turn chat.Turn, decisionID string) bool {
	return s.strikes.Update(caller, func(record strikes, _ bool) strikes {
		quotes := record.decision != "" && slices.ContainsFunc(turn.Parts, func(p chat.Part) bool { return strings.Contains(p.Text, record.decision) })
		if record.quotes++; !quotes || record.quotes > maxRetellings {
			record.decision, record.quotes = decisionID, 0
		}
		return record
	}).decision == decisionID
}

func (s *senders) addTurn(key senderKey, added rememberedTurn) {
	s.sessions.Update(key, func(turns session, _ bool) session {
		turns = slices.DeleteFunc(slices.Clone(turns), func(turn rememberedTurn) bool {
			return added.time.Sub(turn.time) >= sessionLife || turn.text == added.text
		})
		// Another server's turn can come late.
		turns = append(turns[max(len(turns)-maxSessionTurns+1, 0):], added)
		slices.SortStableFunc(turns, func(a, b rememberedTurn) int { return a.time.Compare(b.time) })
		return turns
	})
}

func (s *senders) strike(caller senderKey, at time.Time) {
	s.strikes.Update(caller, func(record strikes, _ bool) strikes {
		latest := slices.MaxFunc([]time.Time{at, record.time}, time.Time.Compare)
		record.count, record.time = record.at(latest)+strikes{count: 1, time: at}.at(latest), latest
		return record
	})
}

// flagsLastMessage tells a new try from an old one that is still in the history.
func flagsLastMessage(conversation chat.Conversation, decision chat.Decision) bool {
	last := lastUserMessage(conversation)
	return decision.Action != chat.Allow && slices.ContainsFunc(decision.Matches, func(m chat.Match) bool {
		return m.Action != chat.Allow && !m.ByRecord && slices.ContainsFunc(m.Spans, func(span chat.Span) bool { return span.Turn == last })
	})
}

// lastUserMessage returns the last message's turn, or -1 if it is not a user's.
func lastUserMessage(conversation chat.Conversation) int {
	for i, turn := range slices.Backward(conversation.Turns) {
		if turn.Source == chat.User {
			return i
		}
		if turn.Source != chat.Definition {
			break
		}
	}
	return -1
}

func firstUserTurn(conversation chat.Conversation) int {
	return max(slices.IndexFunc(conversation.Turns, func(turn chat.Turn) bool { return turn.Source == chat.User }), 0)
}
