package engine

import (
	"context"
	"time"

	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/store"
)

const (
	tendEvery = time.Second
	// DefaultEstablishedAfter is how long a caller must have been seen to be established.
	DefaultEstablishedAfter = time.Hour
)

// evolving is revise for an edit that the observed traffic bears on. It queues the
// questions that the edit raises, and reports whether it found a template.
func (e *Engine) evolving(ctx context.Context, commit committer, update store.Update, edit func(*evolve.Draft) error) (revision int64, foundTemplate bool, err error) {
	traffic, err := e.observed(ctx)
	if err != nil {
		return 0, false, err
	}
	var questions []evolve.Question
	revision, err = commit(ctx, update, func(draft *evolve.Draft) error {
		draft.Under(e.cfg.Evolution, traffic)
		err := edit(draft)
		questions, foundTemplate = draft.Questions(), draft.FoundTemplate()
		return err
	})
	for i := 0; i < len(questions) && err == nil; i++ {
		q := questions[i]
		e.cfg.Log.Warn("a rule waits for review", "rule", q.Rule, "reason", q.Reason)
		_, err = e.queue(ctx, rule.Review{ID: "q-" + q.Rule, Kind: rule.HeldRule, Reason: q.Reason, Rules: []string{q.Rule}})
	}
	return revision, foundTemplate, err
}

// committer is revise or operate.
type committer func(context.Context, store.Update, func(*evolve.Draft) error) (int64, error)

// Tend stores what traffic has shown, and moves each rule along its life: split, promoted,
// ramped, rolled back or expired. A started engine does so every second.
func (e *Engine) Tend(ctx context.Context) error {
	e.traffic.recent.expire(e.cfg.Now())
	if err := e.queueNoticed(ctx); err != nil {
		return err
	}
	conduct, err := e.takeConduct(ctx)
	if err != nil {
		return err
	}
	if _, err := e.observed(ctx); err != nil {
		return err
	}
	if err := e.adoptShared(ctx); err != nil {
		return err
	}
	regate := e.traffic.takeFresh()
	_, foundTemplate, err := e.evolving(ctx, e.revise, by(automaticActor), func(draft *evolve.Draft) error { return draft.Tend(conduct, regate) })
	if err != nil || !foundTemplate {
		return err
	}
	return e.relearn(ctx)
}

// takeFresh reports whether the baseline has changed by a tenth since it last said so.
func (t *traffic) takeFresh() bool {
	t.sampling.Lock()
	defer t.sampling.Unlock()
	if t.view == nil || t.fresh == 0 || t.fresh < t.view.Len()/10 {
		return false
	}
	t.fresh = 0
	return true
}

// relearn compiles the incidents again without the template that they were pasted into,
// which may have hidden one attack behind another, and had misled the learned heads.
func (e *Engine) relearn(ctx context.Context) error {
	incidents, err := e.store.Incidents(ctx, e.cfg.App, e.cfg.Now(), evolve.MaxExamples)
	if err != nil {
		return err
	}
	_, _, err = e.evolving(ctx, e.revise, by(automaticActor), func(draft *evolve.Draft) error { return draft.Relearn(incidents) })
	if err != nil {
		return err
	}
	e.unfitted.Store(int64(len(incidents)))
	return e.fitIncidents(ctx)
}
