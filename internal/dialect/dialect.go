// Package dialect is the contract between the proxy and the model APIs that it guards,
// with the JSON plumbing that their implementations share.
package dialect

import (
	"net/http"
	"net/url"

	"github.com/thymus/thymus/internal/chat"
)

// Dialect is one API that makes a model write. Its methods are safe for concurrent use.
type Dialect interface {
	// Read parses the body of a guarded request. Its errors are of type *Error.
	Read(target *url.URL, body []byte) (Request, error)
	// ReadReply adds to reply the text in one JSON reply or one event of a stream.
	ReadReply(document Value, reply *Reply)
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
	// Bypass names a member through which a prompt could reach the model unread, or is empty.
	Bypass() string
	// Mended reports whether the body holds something that Thymus put in an earlier reply and
	// the upstream would reject. It must then go through Edit, whatever the decision.
	Mended() bool
	// Edit returns the body with the decision's edits, instruction and reminder. Every other
	// value keeps its bytes.
	Edit(decision chat.Decision) ([]byte, error)
	// Refuse answers with text, framed as the client expects the model's reply.
	Refuse(w http.ResponseWriter, decisionID, text string)
	// KeepAlive is what the client ignores at the start of its stream. It is empty if a refusal
	// could not follow.
	KeepAlive() string
}

// Chained is a Request whose earlier turns the upstream may hold.
type Chained interface {
	Chain() Chain
}

// Chain says where a request stands in the history that an upstream holds.
type Chain struct {
	// Previous is the id of the reply that the request follows, and Place is where it says so.
	Previous, Place string
	// Thread is the id of a stored conversation that the request joins.
	Thread string
	// Stored reports whether a later request can follow this one.
	Stored bool
}
