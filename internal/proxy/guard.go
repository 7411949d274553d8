package proxy

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/anthropic"
	"github.com/thymus/thymus/internal/redact"
)

// guard checks a request and acts on the decision.
func (x *exchange) guard() error {
	raw, decoded, err := dialect.ReadBody(x.r, x.MaxBody)
	if err != nil {
		return err
	}
	if x.wire, err = x.reader().Read(&url.URL{Path: x.route.path, RawQuery: x.r.URL.RawQuery}, decoded); err != nil {
		return err
	}
	if bypass := x.wire.Bypass(); bypass != "" && !x.route.allowed && !x.Observe {
		return dialect.Errorf(http.StatusBadRequest, "unreadable_prompt",
			`%s cannot be checked; to pass such requests, allow the route "POST %.200s"`, bypass, x.route.path)
	}
	x.request = dialect.NewRequest(x.r.Header, x.wire.Conversation(), x.wire.Caller())
	if chained, ok := x.wire.(dialect.Chained); ok {
		x.follow(chained.Chain())
	}
	x.decision, x.streamed = x.engine.Resolve(x.r.Context(), x.request), x.wire.Streamed()
	if x.Observe && x.decision.Review == chat.ReviewFirst {
		x.decision.Review = chat.ReviewAfter
	}
	x.announce()

	var changes chat.Decision
	switch {
	case x.Observe || x.decision.Action == chat.Allow:
		if !x.wire.Mended() {
			return x.forward(raw)
		}
	case x.decision.Action == chat.Constrain:
		changes, x.constrained = x.decision, true
		if x.recalled > 0 {
			changes.Edits = x.ownEdits()
		}
	default:
		x.refuse()
		return nil
	}
	edited, err := x.wire.Edit(changes)
	if err != nil {
		return fmt.Errorf("constrain the request: %w", err)
	}
	x.rewritten = true
	return x.forward(edited)
}

// reader returns the route's dialect with the proxy's settings.
func (x *exchange) reader() dialect.Dialect {
	api, ok := x.route.api.(anthropic.Messages)
	if !ok {
		return x.route.api
	}
	if api.EndTurn = x.AnthropicEndTurn; !x.Secrets.Empty() {
		api.Withheld = redact.Withheld
	}
	return api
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
	x.Log.WarnContext(x.r.Context(), "withheld a secret from a reply", "decision", x.decision.ID, "path", x.route.path)
	if x.route.kind != guarded {
		return
	}
	if err := x.engine.ReportLeak(context.WithoutCancel(x.r.Context()), x.request, x.decision.ID); err != nil {
		x.Log.ErrorContext(x.r.Context(), "cannot store the incident", "decision", x.decision.ID, "error", err)
	}
}
