package engine

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/chat"
)

// How long records are kept.
const (
	day          = 24 * time.Hour
	decisionLife = 7 * day
	incidentLife = 30 * day
)

// Check decides on live traffic with the local layers alone. It never waits: on a
// started engine, a decision with anything to explain is stored a moment later.
func (e *Engine) Check(req chat.Request) chat.Decision {
	decision := e.decide(req)
	e.remember(req, decision)
	return decision
}

func (e *Engine) decide(req chat.Request) chat.Decision {
	if e.cfg.Profile == PaperProfile {
		return chat.Decision{ID: newID("d-"), Action: chat.Allow, Rules: []string{}, Revision: e.Policy().Revision, Uninspected: req.Uninspected}
	}
	past := e.senders.past(req, e.cfg.Now())
	past.Caller, past.Refused, past.Clock = req.Caller, e.crew.refusedBy(req.Caller), uptime
	decision := e.Policy().CheckAfter(past, req.Conversation, e.cfg.Trust)
	decision.ID = newID("d-")
	return decision
}

var started = time.Now()

// uptime is a monotonic clock, which is quicker to read than the time of day.
func uptime() time.Duration { return time.Since(started) }

func (e *Engine) remember(req chat.Request, decision chat.Decision) {
	e.meter.count(decision, e.cfg.Observe)
	e.noteSender(req, decision)
	e.observe(req, decision)
	e.countHits(decision)
	e.notice(req, decision)
	e.record(req, decision)
	if e.cfg.Decided != nil {
		e.cfg.Decided(req, decision)
	}
}

func (e *Engine) record(req chat.Request, d chat.Decision) {
	if e.live == nil || len(d.Matches) == 0 && len(d.Uninspected) == 0 && d.Action == chat.Allow && d.Judgement == nil && !d.Leaked {
		return
	}
	x := &exchange{Request: req, decision: d, time: e.cfg.Now()}
	if e.learnsFrom(req) {
		// With the time that it has in memory, a decision has one place in a list.
		if first, ok := e.recall(d.ID); ok {
			x.time = first.time
		}
	}
	record := e.recordOf(x, e.live.callerKey)
	if e.mayQuote(x) && e.affordsExcerpt(x.size(), e.cfg.Now()) {
		record.Quote = e.quoter(x)
	}
	e.live.record(record)
}

// mayQuote is false for an allowed request, whatever comes to light about it later.
func (e *Engine) mayQuote(x *exchange) bool {
	return x.decision.Action != chat.Allow && e.learnsFrom(x.Request) && e.retention().MaxExcerpts > 0
}

func (e *Engine) quoter(x *exchange) func() Excerpt {
	return func() Excerpt { return e.excerpt(x.Conversation, x.decision, storedExcerpt) }
}

// A request waits in memory until its excerpt is made. So that a flood can take neither
// memory nor time, excerpts read this many bytes a second, and each counts as leastCharge.
const (
	excerptRate  = 1 << 20
	excerptBurst = 16 << 20
	leastCharge  = 8 << 10
)

func (m *memory) affordsExcerpt(size int, now time.Time) bool {
	return m.excerpts.AllowN(now, max(size, leastCharge))
}

// maxStoredItems bounds a stored decision's edits, and what it names as not inspected.
const maxStoredItems = 100

// storable drops a decision's instructions, and redacts its paths, which hold the request's keys.
func (e *Engine) storable(d chat.Decision) chat.Decision {
	d.Instruction, d.Reminder = "", ""
	d.Matches, d.Edits = slices.Clone(d.Matches), slices.Clone(d.Edits[:min(len(d.Edits), maxStoredItems)])
	more := len(d.Uninspected) - maxStoredItems
	if d.Uninspected = slices.Clone(d.Uninspected[:min(len(d.Uninspected), maxStoredItems)]); more > 0 {
		d.Uninspected = append(d.Uninspected, fmt.Sprintf("and %d more", more))
	}
	for i := range d.Matches {
		spans := slices.Clone(d.Matches[i].Spans)
		for j := range spans {
			spans[j].Path = e.redact(spans[j].Path)
		}
		d.Matches[i].Spans = spans
	}
	for i := range d.Edits {
		d.Edits[i].Path = e.redact(d.Edits[i].Path)
	}
	for i := range d.Uninspected {
		d.Uninspected[i] = e.redact(d.Uninspected[i])
	}
	return d
}

func newID(prefix string) string {
	var random [8]byte
	binary.LittleEndian.PutUint64(random[:], rand.Uint64())
	return string(hex.AppendEncode([]byte(prefix), random[:]))
}

func (e *Engine) caller(ctx context.Context, id string) (string, error) {
	key, err := e.key(ctx)
	return hashCaller(key, id), err
}

func hashCaller(key []byte, id string) string {
	if id == "" {
		return ""
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id))
	return "c-" + hex.EncodeToString(mac.Sum(nil)[:10])
}
