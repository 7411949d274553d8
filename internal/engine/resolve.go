package engine

import (
	"context"

	"github.com/thymus/thymus/internal/chat"
)

// Resolve is Check, with any escalation put to the agents.
func (e *Engine) Resolve(_ context.Context, req chat.Request) chat.Decision { return e.Check(req) }

// CheckReply reports whether to deliver a reply.
func (e *Engine) CheckReply(context.Context, chat.Request, chat.Decision, string) bool { return true }
