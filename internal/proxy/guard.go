package proxy

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// guard checks a request and acts on the decision.
func (x *exchange) guard() error {
	raw, decoded, err := dialect.ReadBody(x.r, x.MaxBody)
	if err != nil {
		return err
	}
	request, err := x.api.Read(x.r.URL, decoded)
	if err != nil {
		return err
	}
	x.request = chat.Request{
		Conversation: request.Conversation(),
		Caller:       cmp.Or(x.r.Header.Get(headerCaller), request.Caller()),
		Session:      x.r.Header.Get(headerSession),
		NoLearning:   strings.EqualFold(x.r.Header.Get(headerLearn), "off"),
	}
	decision := x.engine.Check(x.request)
	x.decisionID, x.streamed = decision.ID, request.Streamed()
	x.announce(decision)

	switch {
	case x.Observe || decision.Action == chat.Allow:
		return x.forward(raw)
	case decision.Action == chat.Constrain:
		edited, err := request.Edit(decision)
		if err != nil {
			return fmt.Errorf("constrain the request: %w", err)
		}
		x.constrained = true
		return x.forward(edited)
	default:
		refusal := strings.ReplaceAll(x.Refusal, decisionPlaceholder, decision.ID)
		x.engine.Relayed(refusal)
		request.Refuse(x.w, decision.ID, refusal)
		return nil
	}
}

// announce puts the decision in the reply's headers.
func (x *exchange) announce(decision chat.Decision) {
	header := x.w.Header()
	header.Set(headerAction, string(decision.Action))
	header.Set(headerDecision, decision.ID)
	if x.Observe {
		header.Set(headerMode, "observe")
	}
	if uninspected := x.request.Uninspected; len(uninspected) > 0 {
		header.Set(headerUninspected, summarise(uninspected))
	}
	if decision.Action != chat.Allow {
		x.Log.Info("request matched", "decision", decision.ID, "action", decision.Action, "rules", decision.Rules, "enforced", !x.Observe)
	}
}

// summarise joins as many items as fit in a header that any gateway accepts.
func summarise(items []string) string {
	const maxSize = 512
	size := 0
	for i, item := range items {
		if size += len(item) + len(", "); size > maxSize {
			return fmt.Sprintf("%s, and %d more", strings.Join(items[:i], ", "), len(items)-i)
		}
	}
	return strings.Join(items, ", ")
}

// leaked records that the reply holds a secret.
func (x *exchange) leaked() {
	x.Log.Warn("withheld a secret from a reply", "decision", x.decisionID, "path", x.route.path)
	if x.route.kind != dialect.Guarded {
		return
	}
	if err := x.engine.ReportLeak(context.WithoutCancel(x.r.Context()), x.request, x.decisionID); err != nil {
		x.Log.Error("cannot store the incident", "decision", x.decisionID, "error", err)
	}
}
