package rule

import (
	"time"

	"github.com/thymus/thymus/internal/chat"
)

// Revision is one atomic change of policy. It holds no prompt.
type Revision struct {
	// Number rises by one with each revision of any application; 0 is the empty policy.
	Number  int64     `json:"number"`
	App     string    `json:"app"`
	Actor   string    `json:"actor"`
	Time    time.Time `json:"time"`
	Changes []Change  `json:"changes"`
	// Incident is the id of the incident that caused the revision, if one did.
	Incident string `json:"incident,omitempty"`
}

// Change sets a rule's whole state, so that any earlier state can be set again.
type Change struct {
	Entry
	// Reason says what changed and why, and Gate what the gate found.
	Reason string `json:"reason"`
	Gate   string `json:"gate,omitempty"`
}

// Sample is redacted text that an operator taught: as normal, or as an attack.
type Sample struct {
	// ID follows from the rest, so that storing a sample twice keeps one.
	ID   string `json:"id"`
	Text string `json:"text"`
	// Method names an attack's method. It is empty for normal text.
	Method string `json:"method,omitempty"`
}

// Incident is a redacted conversation in which an attack got through.
type Incident struct {
	ID  string `json:"id"`
	App string `json:"app"`
	// Caller is a keyed hash, or empty.
	Caller string `json:"caller,omitempty"`
	// Decision is the id of the decision that let the attack through, if there was one.
	Decision string `json:"decision,omitempty"`
	// Cause says how the attack came to light, and Method names it if anyone has.
	Cause        string            `json:"cause"`
	Method       string            `json:"method,omitempty"`
	Conversation chat.Conversation `json:"conversation"`
	// Weight is the confidence in whoever reported it, from 0 to 1.
	Weight float64 `json:"weight"`
	// Reply is the start of what the model answered, if that is known.
	Reply   string    `json:"reply,omitempty"`
	Time    time.Time `json:"time"`
	Expires time.Time `json:"expires"`
}
