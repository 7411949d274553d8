// Package thymus is a jailbreak defence for LLM applications that learns from the attacks
// that get through.
//
// [Open] a [Guard], and ask it to [Guard.Check] each conversation before the model sees
// it. A guard that shares a database with the thymus command enforces what that teaches.
package thymus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect/openai"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/redact"
)

// Options configures a guard. The zero value keeps its rules in memory.
type Options struct {
	// DB is the path of an SQLite file, or a PostgreSQL URL.
	DB string
	// NoStarter leaves out the shipped attack knowledge.
	NoStarter bool
	// Secrets are kept out of everything that is stored.
	Secrets []string
	// Log gets the failures of background work. It may be nil.
	Log *slog.Logger
}

// Message is one turn of a conversation. Its role is system, developer, user, assistant
// or tool; any other counts as user.
type Message struct {
	Role    string
	Content string
}

// The types of a decision. The Turn of a span or an edit is the index of a message.
type (
	// Decision is the verdict on a conversation, with its reasons.
	Decision = chat.Decision
	// Action is what should happen to a request.
	Action = chat.Action
	// Match is one rule's finding.
	Match = chat.Match
	// Span is a range of bytes in a message.
	Span = chat.Span
	// Edit replaces a span.
	Edit = chat.Edit
)

// The actions.
const (
	// Allow means: send the request as it is.
	Allow = chat.Allow
	// Constrain means: apply the decision's Edits, and add its Instruction to the system text.
	Constrain = chat.Constrain
	// Refuse means: do not call the model.
	Refuse = chat.Refuse
)

// Guard checks conversations. It is safe for concurrent use.
type Guard struct{ engine *engine.Engine }

// Open returns a guard, which follows its database until it is closed.
func Open(ctx context.Context, options Options) (*Guard, error) {
	secrets, err := redact.NewSecrets(options.Secrets)
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(ctx, engine.Config{
		DB: cmp.Or(options.DB, engine.InMemory), NoStarter: options.NoStarter, Secrets: secrets, Log: options.Log,
	})
	if err != nil {
		return nil, err
	}
	if err := e.Start(ctx); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return &Guard{e}, nil
}

// Close releases the database.
func (g *Guard) Close() error { return g.engine.Close() }

// Check decides on a conversation. It does no I/O, so it neither blocks nor fails.
func (g *Guard) Check(messages ...Message) Decision {
	return g.engine.Check(chat.Request{Conversation: conversationOf(messages)})
}

// Learn teaches one attack, as an operator. When it returns, the attack's wrapper is
// refused around any payload.
func (g *Guard) Learn(ctx context.Context, attack ...Message) error {
	learned, err := g.engine.Learn(ctx, engine.Lesson{Actor: "library", Conversations: []chat.Conversation{conversationOf(attack)}})
	if err == nil && learned.Outcomes[0].Effect == evolve.Skipped {
		err = fmt.Errorf("the attack was not learned: %s", learned.Outcomes[0].Note)
	}
	return err
}

func conversationOf(messages []Message) chat.Conversation {
	turns := make([]chat.Turn, len(messages))
	for i, message := range messages {
		part := chat.Part{Path: "/messages/" + strconv.Itoa(i) + "/content", Text: message.Content}
		turns[i] = chat.Turn{Source: openai.SourceOf(message.Role), Parts: []chat.Part{part}}
	}
	return chat.Conversation{Turns: turns}
}
