package engine

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/store"
)

// The store's types, for the layers above.
type (
	// Tag is something by which decisions can be listed.
	Tag = store.Tag
	// Place is where a decision stands in a list.
	Place = store.Place
)

// The tags, beside those of RuleTag.
const (
	BreachTag      = store.Breached
	UninspectedTag = store.Uninspected
	AttackTag      = store.MarkedAttack
	BenignTag      = store.MarkedBenign
)

// RuleTag is the tag of the decisions in which a rule matched.
func RuleTag(id string) Tag { return store.RuleTag(id) }

// DecisionQuery picks decisions, by at most one of Tag, Caller and Words.
type DecisionQuery struct {
	// Actions is empty for all of them.
	Actions []chat.Action
	Tag     Tag
	// Caller is the id that the application asserts, or its keyed hash.
	Caller string
	// Words are looked for near the start of the newest user turn, and only in memory.
	Words string
	// Before is zero for the newest.
	Before Place
	Limit  int
}

// ListedDecision is a row of a list.
type ListedDecision struct {
	Record
	Place Place
	// Opening is redacted. It is empty if no text is kept.
	Opening string
}

var callerHash = regexp.MustCompile(`^c-[0-9a-f]{20}$`)

// Decisions lists the stored decisions of all servers together with those in this server's
// memory, newest first.
func (e *Engine) Decisions(ctx context.Context, q DecisionQuery) ([]ListedDecision, error) {
	key, err := e.store.Key(ctx)
	if err != nil {
		return nil, err
	}
	if !callerHash.MatchString(q.Caller) {
		q.Caller = hashCaller(key, q.Caller)
	}
	byID := map[string]ListedDecision{}
	for _, x := range e.remembered(q, key) {
		record := e.recordOf(x, key)
		byID[record.ID] = ListedDecision{record, placeOf(x), e.opening(x.Conversation)}
	}
	if q.Words == "" {
		stored, err := e.store.Decisions(ctx, e.cfg.App, e.cfg.Now(), store.DecisionQuery{Actions: q.Actions, Tag: q.Tag, Caller: q.Caller, Before: q.Before, Limit: q.Limit})
		if err != nil {
			return nil, err
		}
		for _, s := range stored {
			byID[s.ID] = ListedDecision{s.Record, s.Place, e.openingOf(s)}
		}
	}
	list := make([]ListedDecision, 0, len(byID))
	for _, d := range byID {
		list = append(list, d)
	}
	slices.SortFunc(list, func(a, b ListedDecision) int { return b.Place.Compare(a.Place) })
	return list[:min(len(list), q.Limit)], nil
}

func (e *Engine) openingOf(stored store.Quoted) string {
	if stored.Excerpt != nil {
		return stored.Excerpt.Opening
	}
	if e.cfg.Now().Sub(stored.Time) < recentLife {
		if x, ok := e.recall(stored.ID); ok {
			return e.opening(x.Conversation)
		}
	}
	return ""
}

func placeOf(x *exchange) Place { return Place{Micro: x.time.UnixMicro(), ID: x.decision.ID} }

// remembered returns the newest exchanges that a query picks. It takes twice the limit,
// since requests that race can enter the queue out of order.
func (e *Engine) remembered(q DecisionQuery, key []byte) []*exchange {
	var picked []*exchange
	hashes, words, oldest := map[string]string{}, strings.ToLower(q.Words), e.cfg.Now().Add(-recentLife)
	has := func(s string) bool { return strings.Contains(strings.ToLower(s), words) }
	for _, x := range slices.Backward(e.traffic.recent.all()) {
		if len(picked) == 2*q.Limit || !x.time.After(oldest) {
			break
		}
		if _, known := hashes[x.Caller]; q.Caller != "" && !known {
			hashes[x.Caller] = hashCaller(key, x.Caller)
		}
		switch {
		case q.Before.Micro != 0 && placeOf(x).Compare(q.Before) >= 0:
		case len(q.Actions) > 0 && !slices.Contains(q.Actions, x.decision.Action):
		case q.Tag != "" && !slices.Contains(Record{Decision: x.decision}.Tags(), q.Tag):
		case hashes[x.Caller] != q.Caller:
		// The redacted text must have them too, or a search could spell out a private value.
		case words != "" && (!has(startOf(x.Conversation)) || !has(e.redactedStart(startOf(x.Conversation)))):
		default:
			picked = append(picked, x)
		}
	}
	return picked
}

func (e *Engine) recordOf(x *exchange, key []byte) Record {
	return Record{
		Decision: e.storable(x.decision), App: e.cfg.App, Caller: hashCaller(key, x.Caller),
		Observed: e.cfg.Observe, Time: x.time.UTC(), Expires: x.time.Add(e.retention().Decisions),
	}
}

// Case is one decision with all that is known of its request.
type Case struct {
	Record
	// Excerpt is nil if no text is kept.
	Excerpt *Excerpt
	Decoded []Decoded
	// Stored is false for a decision that only this server's memory has.
	Stored bool
}

// Case returns a decision of this application from memory or the database, or ErrNotFound.
func (e *Engine) Case(ctx context.Context, id string) (Case, error) {
	c, x, err := e.lookUp(ctx, id)
	if x != nil {
		c.Excerpt = new(e.excerpt(x.Conversation, x.decision, shownExcerpt))
	}
	if c.Excerpt != nil {
		c.Decoded = e.decoded(*c.Excerpt)
	}
	return c, err
}

// lookUp returns what is stored of a decision, and its exchange if memory has that.
func (e *Engine) lookUp(ctx context.Context, id string) (Case, *exchange, error) {
	x, inMemory := e.recall(id)
	if !inMemory {
		x = nil
	}
	stored, err := e.store.QuotedDecision(ctx, id)
	switch {
	case err == nil && stored.App == e.cfg.App:
		return Case{Record: stored.Record, Excerpt: stored.Excerpt, Stored: true}, x, nil
	case err != nil && !errors.Is(err, ErrNotFound):
		return Case{}, nil, err
	case !inMemory:
		return Case{}, nil, mistakef(ErrNotFound, "decision %.40q is not here: one with nothing to explain is kept for 15 minutes, "+
			"by the server that made it, and any other until it expires", id)
	}
	key, err := e.store.Key(ctx)
	return Case{Record: e.recordOf(x, key)}, x, err
}
