package rule

import (
	"time"

	"github.com/thymus/thymus/internal/chat"
)

// ReviewKind says why something waits for an operator.
type ReviewKind string

// The kinds of review. The last is about a rule, and the rest about a conversation.
const (
	// Report: someone says that an allowed request was an attack.
	Report ReviewKind = "report"
	// Appeal: someone says that a flagged request was normal.
	Appeal ReviewKind = "appeal"
	// SpotCheck: a flagged request, picked at random.
	SpotCheck ReviewKind = "spot-check"
	// Rewording: a caller was refused, reworded the request, and was allowed.
	Rewording ReviewKind = "rewording"
	// HeldRule: a rule has a hold, or waits for approval.
	HeldRule ReviewKind = "rule"
)

// Review is a question for an operator: is this an attack, or is it normal?
type Review struct {
	// ID follows from the subject, so that asking again only raises Count.
	ID     string     `json:"id"`
	App    string     `json:"app"`
	Kind   ReviewKind `json:"kind"`
	Reason string     `json:"reason"`
	Count  int        `json:"count"`
	// Rules are those that matched, or the one that is held.
	Rules    []string `json:"rules,omitempty"`
	Decision string   `json:"decision,omitempty"`
	// Caller is a keyed hash, or empty.
	Caller string `json:"caller,omitempty"`
	// Conversation is redacted. It is empty for a rule, and where none could be kept.
	Conversation chat.Conversation `json:"conversation,omitzero"`
	Time         time.Time         `json:"time"`
	Expires      time.Time         `json:"expires"`
}
