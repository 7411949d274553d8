package dialect

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/thymus/thymus/internal/chat"
)

// Thymus's own headers, which are the same in every dialect and in the check API.
const (
	HeaderPrefix = "X-Thymus-"

	headerCaller  = HeaderPrefix + "Caller"
	headerSession = HeaderPrefix + "Session"
	headerLearn   = HeaderPrefix + "Learn"

	HeaderAction      = HeaderPrefix + "Action"
	HeaderDecision    = HeaderPrefix + "Decision"
	HeaderMode        = HeaderPrefix + "Mode"
	HeaderUninspected = HeaderPrefix + "Uninspected"
)

// NewRequest joins a conversation to what the headers say about it. A caller named there
// wins over bodyCaller.
func NewRequest(header http.Header, conversation chat.Conversation, bodyCaller string) chat.Request {
	return chat.Request{
		Conversation: conversation,
		Caller:       cmp.Or(header.Get(headerCaller), bodyCaller),
		Session:      header.Get(headerSession),
		NoLearning:   strings.EqualFold(header.Get(headerLearn), "off"),
		Trace:        TraceID(header),
	}
}

// maxTraceID is longer than any tracer's ids.
const maxTraceID = 128

// TraceID returns the trace id of a W3C traceparent, or else the X-Request-Id. One that is
// not plain enough for a log line is left out.
func TraceID(header http.Header) string {
	id := header.Get("X-Request-Id")
	if _, rest, ok := strings.Cut(header.Get("Traceparent"), "-"); ok {
		id, _, _ = strings.Cut(rest, "-")
	}
	if len(id) > maxTraceID || strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return ""
	}
	return id
}

// Announce puts a decision's action and id in a reply's headers.
func Announce(header http.Header, decision chat.Decision) {
	header.Set(HeaderAction, string(decision.Action))
	header.Set(HeaderDecision, decision.ID)
}
