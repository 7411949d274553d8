package engine

import (
	"context"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rule"
)

// Waiting counts the reviews that wait for an operator.
func (e *Engine) Waiting(ctx context.Context) (int64, error) {
	return e.store.CountReviews(ctx, e.cfg.App, e.cfg.Now())
}

// SomeReviews is a page of Reviews: of one kind, or of any if that is empty.
func (e *Engine) SomeReviews(ctx context.Context, kind rule.ReviewKind, offset, limit int) ([]rule.Review, error) {
	return e.store.SomeReviews(ctx, e.cfg.App, e.cfg.Now(), kind, offset, limit)
}

// Reviewed returns a review's conversation, with what matches in it now.
func (e *Engine) Reviewed(conversation chat.Conversation) Case {
	return e.caseOf(conversation, e.Inspect(conversation), storedExcerpt)
}
