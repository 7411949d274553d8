package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/store"
)

// NewsKind is a kind of thing that an operator wants to hear of.
type NewsKind int

// The kinds of news, in the order in which they are told.
const (
	Breached NewsKind = iota
	RulesAdded
	RolledBackByThymus
	RolledBackByOperator
)

// News is all that happened of one kind. It holds ids, and no text of a prompt or a rule.
type News struct {
	Kind NewsKind `json:"-"`
	App  string   `json:"app"`
	// Count is the breaches, or the rules. Each list stops at maxNamed.
	Count     int64          `json:"count"`
	Incidents []NewsIncident `json:"incidents,omitempty"`
	Revisions []NewsRevision `json:"revisions,omitempty"`
	Rules     []NewsRule     `json:"rules,omitempty"`
}

// NewsIncident is one of the newest incidents.
type NewsIncident struct {
	ID       string `json:"id"`
	Decision string `json:"decision,omitempty"`
}

// NewsRevision is a revision, with its note if it is an operator's rollback.
type NewsRevision struct {
	Revision int64  `json:"revision"`
	Actor    string `json:"actor"`
	Note     string `json:"note,omitempty"`
}

// NewsRule is a rule as a revision left it.
type NewsRule struct {
	ID     string      `json:"id"`
	Origin rule.Origin `json:"origin"`
	Stage  rule.Stage  `json:"stage"`
}

const maxNamed = 10

// Bookmark says what has been told. Breaches go by their counts, which neither erasure nor
// the order in which servers commit can disturb.
type Bookmark struct {
	Revision int64           `json:"revision"`
	Breaches map[int64]int64 `json:"breaches"`
}

// NewsAfter returns what any process did after a bookmark and not before since, and the
// next bookmark. With no bookmark there is no news.
func (e *Engine) NewsAfter(ctx context.Context, told *Bookmark, since time.Time) ([]News, Bookmark, error) {
	position, err := e.store.Position(ctx)
	if err != nil {
		return nil, Bookmark{}, err
	}
	// The bookmark reaches further back than the news, for a server whose clock is behind.
	hours, err := e.store.Hourly(ctx, e.cfg.App, store.BreachCounter, since.Add(-day))
	next := Bookmark{position.Head, hours}
	if err != nil || told == nil {
		return nil, next, err
	}
	news := make([]News, RolledBackByOperator+1)
	for kind := range news {
		news[kind] = News{Kind: NewsKind(kind), App: e.cfg.App}
	}
	for hour, total := range hours {
		if hour >= since.Truncate(time.Hour).Unix() {
			news[Breached].Count += max(total-told.Breaches[hour], 0)
		}
	}
	if breached := &news[Breached]; breached.Count > 0 {
		incidents, err := e.store.Incidents(ctx, e.cfg.App, e.cfg.Now(), int(min(breached.Count, maxNamed)))
		if err != nil {
			return nil, next, err
		}
		for _, incident := range incidents {
			breached.Incidents = append(breached.Incidents, NewsIncident{incident.ID, incident.Decision})
		}
	}
	err = e.store.Steps(ctx, e.cfg.App, told.Revision, position.Head, since, func(step store.Step) {
		if kind, ok := kindOf(step); ok {
			news[kind].add(step)
		}
	})
	return slices.DeleteFunc(news, func(n News) bool { return n.Count == 0 && n.Revisions == nil }), next, err
}

func kindOf(step store.Step) (NewsKind, bool) {
	switch {
	case strings.HasPrefix(step.Note, "rolled back to revision "), strings.HasPrefix(step.Note, "undid revision "):
		return RolledBackByOperator, true
	case step.Hold == rule.RolledBack && strings.Contains(step.Reason, "rolled back to watch"):
		return RolledBackByThymus, true
	}
	return RulesAdded, step.Fresh && step.Rule != "" && step.Origin != rule.Starter && step.Stage != rule.Retired
}

func (n *News) add(step store.Step) {
	revision := NewsRevision{Revision: step.Revision, Actor: step.Actor}
	if n.Kind == RolledBackByOperator {
		revision.Note = step.Note
	}
	if len(n.Revisions) < maxNamed && !slices.Contains(n.Revisions, revision) {
		n.Revisions = append(n.Revisions, revision)
	}
	if step.Rule == "" {
		return
	}
	if n.Count++; len(n.Rules) < maxNamed {
		n.Rules = append(n.Rules, NewsRule{step.Rule, step.Origin, step.Stage})
	}
}

// Outbox returns what the application's servers last saved about telling its news, or nil.
func (e *Engine) Outbox(ctx context.Context) ([]byte, error) {
	return e.store.Load(ctx, "outbox/"+e.cfg.App)
}

// SwapOutbox replaces the outbox, unless another server has done so since old was read.
func (e *Engine) SwapOutbox(ctx context.Context, old, value []byte) (bool, error) {
	return e.store.Swap(ctx, "outbox/"+e.cfg.App, old, value)
}
