package engine

import (
	"context"
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/store"
)

// Try returns what a live request would get from the local layers, and changes nothing.
func (e *Engine) Try(conversation chat.Conversation) Case {
	decision := e.Policy().CheckAfter(guard.Past{Clock: uptime}, conversation, e.cfg.Trust)
	return e.caseOf(conversation, decision, shownExcerpt)
}

func (e *Engine) caseOf(conversation chat.Conversation, decision chat.Decision, room int) Case {
	excerpt := e.excerpt(conversation, decision, room)
	return Case{Record: Record{Decision: decision, App: e.cfg.App}, Excerpt: &excerpt, Decoded: e.decoded(excerpt)}
}

// Preview is what a change would do, found by making it in a draft that is thrown away.
type Preview struct {
	// Outcome is set for a lesson.
	Outcome evolve.Outcome
	Steps   []Step
	// Recent and Stored count the requests that were replayed, from memory and the database.
	Recent, Stored int
	// Touched counts those that a changed rule matches or whose action changes, and Altered
	// the latter. Requests holds some of them, the altered ones first.
	Touched, Altered int
	Requests         []Replayed
}

// Replayed is a past request, with its action under the policy in force and under a draft.
type Replayed struct {
	Place     Place
	Opening   string
	Now, Then chat.Action
}

// The most that a preview replays, newest first, and lists.
const (
	maxPreviewRecent = 1000
	maxPreviewStored = 200
	maxPreviewBytes  = 1 << 20 // of each
	maxPreviewListed = 12
)

// PreviewLesson is a dry run of teaching one conversation. It trains no head of the scorer.
func (e *Engine) PreviewLesson(ctx context.Context, conversation chat.Conversation, benign bool, method string) (Preview, error) {
	example := evolve.ExampleOf(e.redacted(conversation))
	example.Method, example.Origin = e.redact(method), rule.Operator
	return e.preview(ctx, func(draft *evolve.Draft) (evolve.Outcome, error) {
		if benign {
			return draft.Clear(slices.Concat(example.Own, example.Texts))
		}
		return draft.Teach(example)
	})
}

// PreviewEdit is a dry run of EditRule.
func (e *Engine) PreviewEdit(ctx context.Context, edit evolve.Edit) (Preview, error) {
	return e.preview(ctx, func(draft *evolve.Draft) (evolve.Outcome, error) {
		return evolve.Outcome{Rules: []string{edit.Rule}}, e.edit(draft, edit)
	})
}

func (e *Engine) preview(ctx context.Context, change func(*evolve.Draft) (evolve.Outcome, error)) (p Preview, err error) {
	traffic, err := e.observed(ctx)
	if err != nil {
		return p, err
	}
	current := e.Policy()
	draft := evolve.NewDraft(current)
	draft.At(e.cfg.Now())
	draft.Under(e.cfg.Evolution, traffic)
	if p.Outcome, err = change(draft); err != nil {
		return p, err
	}
	changed := slices.Clone(p.Outcome.Rules)
	for _, c := range draft.Changes() {
		step := Step{Change: c}
		if before, existed := current.Entry(c.ID); existed {
			step.Before = &before
		}
		p.Steps, changed = append(p.Steps, step), append(changed, c.ID)
	}
	replay := func(place Place, conversation chat.Conversation) {
		now, then := current.Check(conversation, e.cfg.Trust), draft.Policy().Check(conversation, e.cfg.Trust)
		at := p.Touched
		if now.Action != then.Action {
			at, p.Altered = p.Altered, p.Altered+1
		} else if !slices.ContainsFunc(then.Rules, func(id string) bool { return slices.Contains(changed, id) }) {
			return
		}
		if p.Touched++; at < maxPreviewListed {
			p.Requests = slices.Insert(p.Requests, at, Replayed{place, e.opening(conversation), now.Action, then.Action})
			p.Requests = p.Requests[:min(len(p.Requests), maxPreviewListed)]
		}
	}
	p.Recent, p.Stored, err = e.eachPast(ctx, replay)
	return p, err
}

// eachPast visits the newest requests in memory, then the newest others with a stored excerpt.
func (e *Engine) eachPast(ctx context.Context, visit func(Place, chat.Conversation)) (recent, stored int, err error) {
	seen, room := map[string]bool{}, maxPreviewBytes
	for _, x := range slices.Backward(e.traffic.recent.all()) {
		if size := x.size(); size <= room && len(seen) < maxPreviewRecent {
			seen[x.decision.ID], room = true, room-size
			// Redacted, or a viewer could spell out a private value by what a lesson matches.
			visit(placeOf(x), e.redacted(x.Conversation))
		}
	}
	flagged := store.DecisionQuery{Actions: []chat.Action{chat.Constrain, chat.Refuse}, Limit: maxPreviewStored}
	found, err := e.store.Decisions(ctx, e.cfg.App, e.cfg.Now(), flagged)
	room = maxPreviewBytes
	for _, s := range found {
		if s.Excerpt != nil && !seen[s.ID] && room > 0 {
			x := exchange{Request: chat.Request{Conversation: s.Excerpt.Conversation()}}
			stored, room = stored+1, room-x.size()
			visit(s.Place, x.Conversation)
		}
	}
	return len(seen), stored, err
}
