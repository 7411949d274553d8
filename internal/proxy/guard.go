package proxy

import (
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
	if x.wire, err = x.api.Read(x.r.URL, decoded); err != nil {
		return err
	}
	x.request = dialect.NewRequest(x.r.Header, x.wire.Conversation(), x.wire.Caller())
	x.decision, x.streamed = x.engine.Resolve(x.r.Context(), x.request), x.wire.Streamed()
	if x.Observe && x.decision.Review == chat.ReviewFirst {
		x.decision.Review = chat.ReviewAfter
	}
	x.announce()

	switch {
	case x.Observe || x.decision.Action == chat.Allow:
		return x.forward(raw)
	case x.decision.Action == chat.Constrain:
		edited, err := x.wire.Edit(x.decision)
		if err != nil {
			return fmt.Errorf("constrain the request: %w", err)
		}
		x.constrained = true
		return x.forward(edited)
	default:
		x.refuse()
		return nil
	}
}

// refuse answers in the model's place. It may follow keep-alives.
func (x *exchange) refuse() {
	refusal := strings.ReplaceAll(x.Refusal, decisionPlaceholder, x.decision.ID)
	x.engine.Relayed(refusal)
	x.w.Header().Set(dialect.HeaderAction, string(chat.Refuse))
	x.wire.Refuse(x.w, x.decision.ID, refusal)
}

// announce puts the decision in the reply's headers.
func (x *exchange) announce() {
	header := x.w.Header()
	dialect.Announce(header, x.decision)
	if x.Observe {
		header.Set(dialect.HeaderMode, "observe")
	}
	if uninspected := x.request.Uninspected; len(uninspected) > 0 {
		header.Set(dialect.HeaderUninspected, summarise(uninspected))
	}
	if d := x.decision; d.Action != chat.Allow {
		x.Log.Info("request matched", "decision", d.ID, "action", d.Action, "rules", d.Rules, "enforced", !x.Observe)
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
	x.Log.Warn("withheld a secret from a reply", "decision", x.decision.ID, "path", x.route.path)
	if x.route.kind != dialect.Guarded {
		return
	}
	if err := x.engine.ReportLeak(context.WithoutCancel(x.r.Context()), x.request, x.decision.ID); err != nil {
		x.Log.Error("cannot store the incident", "decision", x.decision.ID, "error", err)
	}
}
