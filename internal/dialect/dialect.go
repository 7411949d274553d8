// Package dialect is the contract between the proxy and the model APIs that it guards,
// with the JSON plumbing that their implementations share.
package dialect

import (
	"net/http"
	"net/url"

	"github.com/thymus/thymus/internal/chat"
)

// Dialect is one vendor's API. Its methods are safe for concurrent use.
type Dialect interface {
	// Route classifies a request by its method and its decoded, cleaned path.
	Route(method, path string, hasBody bool) Route
	// Read parses the body of a guarded request. Its errors are of type *Error.
	Read(target *url.URL, body []byte) (Request, error)
	// ReadReply adds to reply the text in one JSON reply or one event of a stream.
	ReadReply(document Value, reply *Reply)
	// EndsStream reports whether the data of an event, not being JSON, ends its stream.
	EndsStream(data []byte) bool
	// KeepAlive is an event that the API's clients ignore in a stream.
	KeepAlive() string
	// WriteError answers with err in the API's own shape.
	WriteError(w http.ResponseWriter, err *Error)
}

// Request is a guarded request that has been read.
type Request interface {
	Conversation() chat.Conversation
	// Caller is the end user's id as the body gives it, or empty.
	Caller() string
	// Streamed reports whether the client expects a stream.
	Streamed() bool
	// Edit returns the body with the decision's edits, instruction and reminder. Every other
	// value keeps its bytes.
	Edit(decision chat.Decision) ([]byte, error)
	// Refuse answers with text, framed as the client expects the model's reply.
	Refuse(w http.ResponseWriter, decisionID, text string)
}

// Route is what a dialect knows about a method and path.
type Route int

// The kinds of route.
const (
	// Unknown is denied unless the operator allows it.
	Unknown Route = iota
	// Passed makes no model write anything, so it goes upstream unread.
	Passed
	// Guarded is read and checked.
	Guarded
	// Alias is a guarded route under another prefix or spelling. It is denied unless the
	// operator allows it, and is guarded even then.
	Alias
	// Closed could reach a guarded API in a form that cannot be read. It is always denied.
	Closed
)
