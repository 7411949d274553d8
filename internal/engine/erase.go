package engine

import (
	"context"
	"errors"
	"time"

	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/store"
)

// Erasure asks that a caller be forgotten.
type Erasure struct {
	Actor string
	// Caller is the id that the application asserts.
	Caller string
	// KeepRules spares the rules that came from this caller's incidents alone.
	KeepRules bool
}

// Erased says what an erasure deleted, and what it could not.
type Erased struct {
	store.Erased
	// Rules were retired, and their fragments deleted.
	Rules    []string `json:"rules"`
	Revision int64    `json:"revision"`
	Stays    []string `json:"stays"`
}

var staysAfterErasure = []string{
	"fragments of rules that others' examples also shaped, or whose incident had expired, and their versions in the audit trail",
	"rules' sentences, the scorer's weights and hourly counts, none of which names a caller",
	"samples that an operator taught, which are tied to no caller",
	"requests that came without this caller id",
	"the id's keyed hash, for a day, so that every server hears of the erasure",
	"with Redis, a count of requests under another keyed hash, for a week",
	"for up to 15 minutes, in servers' memory: turns that a chain of responses or an awaited reply needs",
	"logs and backups, and in PostgreSQL the deleted bytes until their space is reused",
}

// Erase deletes a caller's records in every application, from the memory of running servers too. It is a
// revision, which does not name the caller, and it cannot be undone.
func (e *Engine) Erase(ctx context.Context, erasure Erasure) (Erased, error) {
	if erasure.Caller == "" {
		return Erased{}, mistakef(ErrInvalid, "name the caller to erase, by the id that the application sends")
	}
	ctx = context.WithoutCancel(ctx) // A client that leaves must not leave it half done.
	caller, err := e.caller(ctx, erasure.Caller)
	if err != nil {
		return Erased{}, err
	}
	erased := Erased{Rules: []string{}, Stays: staysAfterErasure}
	others, err := e.others(ctx)
	for _, app := range append(others, e) {
		if err == nil {
			var retired []string
			erased.Revision, retired, err = app.announceErasure(ctx, erasure, caller)
			erased.Rules = append(erased.Rules, retired...)
		}
		if app != e {
			err = errors.Join(err, app.Close())
		}
	}
	if err != nil {
		return Erased{}, err
	}
	// Servers have forgotten the caller by now, but may still be writing their last batch.
	time.Sleep(2 * flushEvery)
	erased.Erased, err = e.store.Erase(ctx, caller)
	return erased, err
}

// announceErasure commits an erasure in one application, and returns the rules that it retired.
func (e *Engine) announceErasure(ctx context.Context, erasure Erasure, caller string) (revision int64, retired []string, err error) {
	revision, err = e.rewrite(ctx, func() (int64, *store.Update, error) {
		update := by(erasure.Actor)
		update.Note, update.Erases = "erased a caller", caller
		var err error
		if !erasure.KeepRules {
			update.Revision.Changes, err = e.retirementsFor(ctx, caller)
		}
		retired = retired[:0]
		for _, change := range update.Revision.Changes {
			retired = append(retired, change.ID)
		}
		return e.Policy().Revision, &update, err
	})
	return revision, retired, err
}

func (e *Engine) retirementsFor(ctx context.Context, caller string) ([]rule.Change, error) {
	ids, err := e.store.RulesOnlyFrom(ctx, e.cfg.App, caller)
	var changes []rule.Change
	for _, id := range ids {
		// A rule that is newer than the snapshot makes the commit conflict, and start over.
		if entry, ok := e.Policy().Entry(id); ok {
			entry.Stage, entry.Share, entry.Hold, entry.Since, entry.Matchers = rule.Retired, 0, "", e.cfg.Now(), nil
			changes = append(changes, rule.Change{Entry: entry, Reason: "retired and its fragments deleted: the caller whom it came from was erased"})
		}
	}
	return changes, err
}

// forgetErased drops from memory the callers who were erased after an epoch.
func (e *Engine) forgetErased(ctx context.Context, epoch int64) error {
	callers, err := e.store.ErasedSince(ctx, epoch)
	for _, caller := range callers {
		e.erased.Set(caller, e.cfg.Now())
		e.forgetTraffic(caller)
	}
	if len(callers) > 0 {
		// A session is not filed under its caller's hash, so all of them have to go.
		e.senders.sessions.Clear()
	}
	return err
}

// isErased reports whether a decision was under way when its caller, named by hash, was erased.
// What comes of it later is not stored.
func (e *Engine) isErased(caller, decisionID string) bool {
	at, erased := e.erased.Get(caller)
	if !erased || decisionID == "" || e.cfg.Now().Sub(at) >= recentLife {
		return false
	}
	_, isNewer := e.recall(decisionID)
	return !isNewer
}
