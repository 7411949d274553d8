package monitor

import (
	"context"
	"log/slog"

	"github.com/thymus/thymus/internal/chat"
)

const (
	traceField = "trace_id"
	// maxLoggedRules keeps a request that matches every rule from making a long line.
	maxLoggedRules = 10
)

// logDecision writes a flagged decision at info level, and an allowed one at debug level.
func logDecision(log *slog.Logger, app, mode, trace string, d *chat.Decision) {
	level := slog.LevelInfo
	if d.Action == chat.Allow {
		level = slog.LevelDebug
	}
	if !log.Enabled(context.Background(), level) {
		return
	}
	fields := []slog.Attr{
		slog.String("app", app), slog.String("decision", d.ID), slog.String("action", string(d.Action)), slog.String("mode", mode),
		slog.Any("rules", d.Rules[:min(len(d.Rules), maxLoggedRules)]), slog.Int64("revision", d.Revision),
	}
	if trace != "" {
		fields = append(fields, slog.String(traceField, trace))
	}
	log.LogAttrs(context.Background(), level, "decided", fields...)
}

type traceKey struct{}

// WithTrace returns a context whose log lines carry a trace id, if they go through Traced.
func WithTrace(ctx context.Context, id string) context.Context {
	if id == "" {
		return ctx
	}
	return context.WithValue(ctx, traceKey{}, id)
}

// Traced adds trace_id to each line that is logged with a context from WithTrace.
func Traced(next slog.Handler) slog.Handler { return traced{next} }

type traced struct{ slog.Handler }

func (t traced) Handle(ctx context.Context, record slog.Record) error {
	if id, ok := ctx.Value(traceKey{}).(string); ok {
		record = record.Clone()
		record.AddAttrs(slog.String(traceField, id))
	}
	return t.Handler.Handle(ctx, record)
}

func (t traced) WithAttrs(attrs []slog.Attr) slog.Handler { return traced{t.Handler.WithAttrs(attrs)} }

func (t traced) WithGroup(name string) slog.Handler { return traced{t.Handler.WithGroup(name)} }
