package rule

import "time"

// Observation is the features of one request of the application's traffic.
type Observation struct {
	Slot int       `json:"slot"`
	Time time.Time `json:"time"`
	// Caller is a keyed hash, or empty. Established means that it had been seen for a while.
	Caller      string `json:"caller,omitempty"`
	Established bool   `json:"established,omitempty"`
	Decision    string `json:"decision"`
	// Anchors holds hashes of redacted text, as four bytes each. They can be reversed by
	// guessing, so they are as private as that text.
	Anchors []byte `json:"anchors"`
}

// Hits is how often a rule has matched live traffic.
type Hits struct {
	Total  int64
	Latest time.Time
}
