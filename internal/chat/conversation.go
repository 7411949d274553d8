// Package chat holds what every layer exchanges: a conversation, whatever API it came
// in, and the decision about it.
package chat

// Source says who wrote a turn, and so how far it is trusted.
type Source string

// The sources of text.
const (
	System    Source = "system"
	User      Source = "user"
	Assistant Source = "assistant"
	// Tool is a tool's result, or retrieved context.
	Tool Source = "tool"
	// Definition is request text outside the messages: tool descriptions, schemas and
	// fields that Thymus does not know.
	Definition Source = "definition"
)

// Conversation is all the text that a request puts before a model.
type Conversation struct {
	// Turns has one entry per message, in order, followed by any Definition turns.
	Turns []Turn `json:"turns"`
	// Uninspected names what the request holds besides text, such as
	// "image at /messages/0/content/1". It never quotes the request.
	Uninspected []string `json:"uninspected,omitempty"`
}

// Turn is one message. Its parts are read as one text, so a split hides nothing.
type Turn struct {
	Source Source `json:"source"`
	// Tool is the name of the tool that gave this result or that this defines, if known.
	Tool  string `json:"tool,omitempty"`
	Parts []Part `json:"parts"`
}

// Part is one string of a request.
type Part struct {
	// Path is the JSON Pointer of the string in the request.
	Path string `json:"path,omitempty"`
	Text string `json:"text"`
	// Meta marks a string that describes the content, such as a name, rather than being
	// it. Meta parts come after the content, and stay when a turn is replaced whole.
	Meta bool `json:"meta,omitempty"`
	// Call marks a string or key within a tool call's arguments or input.
	Call bool `json:"call,omitempty"`
}

// FromText returns a conversation of one user turn.
func FromText(text string) Conversation {
	return Conversation{Turns: []Turn{{Source: User, Parts: []Part{{Path: "/text", Text: text}}}}}
}

// Request is a conversation with what the application says about it.
type Request struct {
	Conversation
	// Caller is the end user's id as the application asserts it. It is stored only as a
	// keyed hash.
	Caller string
	// Session links requests that each carry only their newest turn.
	Session string
	// NoLearning keeps the conversation out of incidents and rules.
	NoLearning bool
	// Trace is the caller's trace id, for logs.
	Trace string
}
