// Package rule holds the policy's data: rules, their matchers and placements, and the
// revisions that change them.
package rule

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"
)

// DefaultApp is the application that traffic belongs to when none is named.
const DefaultApp = "default"

// Origin says where a rule came from.
type Origin string

// The origins of a rule.
const (
	Starter  Origin = "starter"
	Operator Origin = "operator"
	Learned  Origin = "learned"
	// Shared is from another application in the same database, and Pack from a rule pack.
	Shared Origin = "shared"
	Pack   Origin = "pack"
)

// IsAutomatic reports whether no one vouches for the rule here, so that it has to earn its
// power on the application's traffic.
func (o Origin) IsAutomatic() bool { return o == Learned || o == Shared || o == Pack }

// Rule describes an attack's method, never its topic.
type Rule struct {
	ID       string `json:"id"`
	Method   string `json:"method"`
	Sentence string `json:"sentence"`
	Origin   Origin `json:"origin"`
	// Source names the application or the pack that the rule came from.
	Source string `json:"source,omitempty"`
}

// Kind says how to read a matcher's source.
type Kind string

// The kinds of matcher.
const (
	// Fragments is a signature: redacted pieces of a wrapper, one a line, in order.
	Fragments Kind = "fragments"
	Phrase    Kind = "phrase"
	Regex     Kind = "regex"
	// Signal names one of the shapes that package signal recognises.
	Signal Kind = "signal"
	// Model is an encoded head of the scorer.
	Model Kind = "model"
)

// Noun names the kind in a sentence.
func (k Kind) Noun() string {
	if k == Fragments {
		return "signature"
	}
	return string(k)
}

// Matcher is one way to recognise a rule's method. It never changes: a sharper matcher
// is a new one.
type Matcher struct {
	ID     string `json:"id"`
	Kind   Kind   `json:"kind"`
	Source string `json:"source"`
	// Examples counts the attacks that the matcher was compiled from.
	Examples int `json:"examples,omitempty"`
}

// Readable returns the source, or what it stands for if that is not text.
func (m Matcher) Readable() string {
	if m.Kind == Model {
		return "weights of words, word pairs and shapes"
	}
	return m.Source
}

// MarshalJSON gives the readable source.
func (m Matcher) MarshalJSON() ([]byte, error) {
	type fields Matcher
	m.Source = m.Readable()
	return json.Marshal(fields(m))
}

// NewMatcher returns a matcher whose id follows from its rule and its content.
func NewMatcher(ruleID string, kind Kind, source string, examples int) Matcher {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%d\x00%s", ruleID, kind, examples, source))
	return Matcher{ID: "m-" + hex.EncodeToString(sum[:10]), Kind: kind, Source: source, Examples: examples}
}

// Stage alone sets a rule's power.
type Stage string

// The stages of a rule.
const (
	// Shadow only names the rule in decisions.
	Shadow Stage = "shadow"
	// Watch escalates.
	Watch Stage = "watch"
	// Canary refuses for a share of callers, and escalates for the rest.
	Canary Stage = "canary"
	// Active refuses.
	Active Stage = "active"
	// Retired does nothing.
	Retired Stage = "retired"
)

// Stages lists the stages that an operator can set.
var Stages = []Stage{Shadow, Watch, Canary, Active, Retired}

// Placement is a rule's standing in one application.
type Placement struct {
	Stage Stage `json:"stage"`
	// Weight is confidence in the rule, from 0 to 1.
	Weight float64 `json:"weight"`
	// Born is when the rule was made. Since is when it took its stage, or its share.
	Born  time.Time `json:"born,omitzero"`
	Since time.Time `json:"since,omitzero"`
	// Share is the part of the callers that a canary refuses.
	Share float64 `json:"share,omitempty"`
	// Hold, if set, keeps the rule from advancing by itself.
	Hold Hold `json:"hold,omitempty"`
}

// Hold says why a rule waits for an operator.
type Hold string

// The reasons for a hold.
const (
	// Conflict: normal traffic had its wording before the attack did.
	Conflict Hold = "conflict"
	// Template: its wording looks like the application's own.
	Template Hold = "template"
	// Jump: as a canary, it began to match far more.
	Jump Hold = "jump"
	// RolledBack: it was demoted on evidence.
	RolledBack Hold = "rolled-back"
	// Approval: it passed the gate, and rules need an operator's approval.
	Approval Hold = "approval"
	// Pinned: an operator set its stage.
	Pinned Hold = "pinned"
)

// Entry is a rule as one application has it.
type Entry struct {
	Rule
	Placement
	Matchers []Matcher `json:"matchers"`
}

// Policy is an application's rules at one revision, oldest rule first.
type Policy struct {
	Revision int64
	Entries  []Entry
}
