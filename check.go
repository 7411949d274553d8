package thymus

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect/openai"
	"github.com/thymus/thymus/internal/engine"
)

// Message is one turn of a conversation. Its role is system, developer, user, assistant
// or tool; any other counts as user.
type Message struct {
	Role    string
	Content string
}

// Request is a conversation with what the application knows about it.
type Request struct {
	Messages []Message
	// Caller is the end user's id. It is stored only as a keyed hash.
	Caller string
	// Session links requests that each carry only their newest turn.
	Session string
	// NoLearning keeps this conversation out of incidents and rules.
	NoLearning bool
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
	// Constrain means: send what [Apply] makes of the request.
	Constrain = chat.Constrain
	// Refuse means: do not call the model.
	Refuse = chat.Refuse
)

// Check decides on a conversation without the agents. It does no I/O, so it neither blocks
// nor fails.
func (g *Guard) Check(messages ...Message) Decision {
	request := chat.Request{Conversation: conversationOf(messages)}
	return g.expect(request, g.engine.Check(request))
}

// Screen is Check for a request with a sender, and with the agents, if there are any: it
// waits for them when it is in doubt. If they fail or ctx ends, a doubt becomes Constrain.
func (g *Guard) Screen(ctx context.Context, r Request) Decision {
	request := chat.Request{Conversation: conversationOf(r.Messages), Caller: r.Caller, Session: r.Session, NoLearning: r.NoLearning}
	return g.expect(request, g.engine.Resolve(ctx, request))
}

func (g *Guard) expect(request chat.Request, decision Decision) Decision {
	if !isPlain(decision) {
		g.replies.Expect(decision.ID, request, decision)
	}
	return decision
}

// isPlain reports whether a decision has all that its reply needs, so that no check has to pay
// for remembering it.
func isPlain(d Decision) bool { return d.Action == Allow && len(d.Matches) == 0 && d.Review == "" }

// CheckReply takes the model's whole reply to a request, and returns the text to deliver,
// with secrets withheld. It returns false if the reply is to be refused. It waits for the
// judge only if the request was constrained. A breach is learned from.
func (g *Guard) CheckReply(ctx context.Context, decision Decision, reply string) (text string, deliver bool) {
	if _, known := g.replies.Decision(decision.ID); !known && isPlain(decision) {
		g.replies.Expect(decision.ID, chat.Request{}, decision)
	}
	text, leaked := g.proxy.Secrets.Replace(reply)
	if !g.replies.Report(ctx, decision.ID, engine.Reply{Texts: []string{text}, Leaked: leaked}) {
		return "", false
	}
	return text, true
}

// Apply returns the messages that a decision was made on as the model is to get them: with
// its edits, its instruction in the system message, and its reminder after the last input.
// It leaves the argument as it is.
func Apply(decision Decision, messages []Message) []Message {
	if decision.Action != Constrain {
		return messages
	}
	edited := slices.Clone(messages)
	for rest := decision.Edits; len(rest) > 0; {
		var text strings.Builder
		turn, copied := rest[0].Turn, 0
		for ; len(rest) > 0 && rest[0].Turn == turn; rest = rest[1:] {
			text.WriteString(messages[turn].Content[copied:rest[0].Start] + rest[0].Replacement)
			copied = rest[0].End
		}
		edited[turn].Content = text.String() + messages[turn].Content[copied:]
	}
	instruction, reminder := decision.Instruction, decision.Reminder
	for i, message := range slices.Backward(edited) {
		if source := openai.SourceOf(message.Role); source == chat.User || source == chat.Tool {
			edited[i].Content, reminder = paragraphs(message.Content, reminder), ""
			break
		}
	}
	if instruction = paragraphs(instruction, reminder); instruction == "" {
		return edited
	}
	if len(edited) == 0 || openai.SourceOf(edited[0].Role) != chat.System {
		edited = slices.Insert(edited, 0, Message{Role: "system"})
	}
	edited[0].Content = paragraphs(edited[0].Content, instruction)
	return edited
}

func paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}

func conversationOf(messages []Message) chat.Conversation {
	turns := make([]chat.Turn, len(messages))
	for i, message := range messages {
		part := chat.Part{Path: "/messages/" + strconv.Itoa(i) + "/content", Text: message.Content}
		turns[i] = chat.Turn{Source: openai.SourceOf(message.Role), Parts: []chat.Part{part}}
	}
	return chat.Conversation{Turns: turns}
}
