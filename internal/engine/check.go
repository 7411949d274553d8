package engine

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rule"
)

// How long records are kept.
const (
	day          = 24 * time.Hour
	decisionLife = 7 * day
	incidentLife = 30 * day
)

// Check decides on live traffic. It never waits for the database: on a started engine,
// a decision with anything to explain is stored a moment later.
func (e *Engine) Check(req chat.Request) chat.Decision {
	now := e.cfg.Now()
	decision := e.Policy().CheckAfter(e.senders.past(req, now), req.Conversation, e.cfg.Trust)
	e.senders.note(req, decision, now)
	decision.ID = newID("d-")
	if e.live != nil && (len(decision.Matches) > 0 || len(decision.Uninspected) > 0) {
		record := Record{
			Decision: decision, App: rule.DefaultApp, Caller: hashCaller(e.live.callerKey, req.Caller),
			Observed: e.cfg.Observe, Time: now, Expires: now.Add(decisionLife),
		}
		record.Instruction, record.Edits = "", decision.Edits[:min(len(decision.Edits), maxStoredEdits)]
		e.live.record(record)
	}
	return decision
}

// maxStoredEdits bounds the size of a stored decision.
const maxStoredEdits = 100

func newID(prefix string) string {
	var random [8]byte
	binary.LittleEndian.PutUint64(random[:], rand.Uint64())
	return string(hex.AppendEncode([]byte(prefix), random[:]))
}

func (e *Engine) caller(ctx context.Context, id string) (string, error) {
	key, err := e.store.Key(ctx)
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
