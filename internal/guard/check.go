package guard

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
)

// MaxSpans bounds the spans that one match lists. Edits are never cut short.
const MaxSpans = 100

// Past is what is remembered of a request's sender.
type Past struct {
	// Turns holds the user turns of the session's earlier requests, oldest first.
	Turns []string
	// Suspicion, from 0 to 1, is how much of the way to an escalation the caller has gone.
	Suspicion float64
	// Caller picks the canaries that refuse. With none, the conversation's opening does.
	Caller string
	// Refused, if set, reports whether the agents refused a user turn when it was new.
	Refused func(turn string) bool
	// Clock, if set, is read to give the decision its Timing.
	Clock func() time.Duration
}

// Check decides what happens to a conversation.
func (s *Snapshot) Check(conversation chat.Conversation, trust Trust) chat.Decision {
	return s.check(nil, Past{}, conversation, trust)
}

// CheckAfter is Check for live traffic, whose sender has a past. It keeps notes on each
// passage, which make a later request that repeats it quicker and change no decision.
func (s *Snapshot) CheckAfter(past Past, conversation chat.Conversation, trust Trust) chat.Decision {
	return s.check(shared, past, conversation, trust)
}

func (s *Snapshot) check(memory *memory, past Past, conversation chat.Conversation, trust Trust) chat.Decision {
	var timing chat.Timing
	lap := stopwatch(past.Clock)
	r := s.read(memory, conversation, trust, past)
	defer r.release()
	timing.Reading = lap()
	v := verdict{reading: r, trust: trust, caller: past.Caller}
	for _, hit := range s.findAlong(&r.stream, r.trails) {
		if !v.isExcused(hit) {
			v.weigh(hit, matchOf(hit))
		}
	}
	v.removeRefused()
	timing.Signatures = lap()
	v.weighSignals(s)
	timing.Signals = lap()
	v.weighScores(s, past.Suspicion)
	r.keepNotes()
	timing.Scorer = lap()
	decision := v.decision(s.Revision)
	decision.Timing = timing
	return decision
}

// stopwatch returns a function that gives the time since its last call.
func stopwatch(clock func() time.Duration) func() time.Duration {
	if clock == nil {
		return func() time.Duration { return 0 }
	}
	last := clock()
	return func() time.Duration {
		before := last
		last = clock()
		return last - before
	}
}

// isExcused reports whether a match lies wholly in text that its rule passes over. The
// starter's leave trusted passages alone, and system text, which may well name the attacks
// that it forbids. Any other rule that has lost weight spares a trusted sample, if that is
// all of a passage.
func (v *verdict) isExcused(hit Hit) bool {
	return !slices.ContainsFunc(hit.Spans, func(span match.Span) bool {
		s := &v.segments[span.Segment]
		if hit.Entry.Origin == rule.Starter {
			return !v.isNormal(span) && !v.isTrustedSystem(s)
		}
		return hit.Entry.Weight == 1 || !v.isAllNormal(span.Segment)
	})
}

func (v *verdict) isTrustedSystem(s *segment) bool {
	return s.Source == chat.System && !v.trust.UntrustedSystem
}

// inCohort reports whether a canary refuses this sender. Each rule picks its own share,
// and a sender who is in stays in as the share grows.
func (v *verdict) inCohort(entry *rule.Entry) bool {
	key := v.caller
	if first := slices.IndexFunc(v.segments, func(s segment) bool { return s.Source == chat.User }); key == "" && first >= 0 {
		key = v.segments[first].Text
	}
	sum := sha256.Sum256([]byte(entry.ID + "\x00" + key))
	return float64(binary.BigEndian.Uint32(sum[:]))/(1<<32) < entry.Share
}

// finding is a hit's score, and its reason with %s for the place.
type finding struct {
	score  float64
	reason string
	// byRecord is for evidence that only the caller's record made enough.
	byRecord bool
}

func matchOf(hit Hit) finding {
	if !hit.Full {
		return finding{score: 0.5 + math.Round(hit.Share*40)/100, reason: "part of its signature is in %s, which may be only the example's payload"}
	}
	return finding{score: 1, reason: "its " + hit.Matcher.Kind.Noun() + " is in %s"}
}

// verdict gathers the matches in one reading, and the edits that they call for.
type verdict struct {
	*reading
	trust   Trust
	caller  string
	matches []chat.Match
	removed []chat.Span
	// score is the scorer's highest, if it raised no alarm.
	score float64
	// refusedTurns holds the earlier user turns that would be refused if they were new.
	refusedTurns map[int]bool
}

func (v *verdict) weigh(hit Hit, found finding) {
	var decisive *segment
	ceiling := chat.Allow
	for _, span := range hit.Spans {
		s := &v.segments[span.Segment]
		if action := v.trust.onMatch(*s.Passage); !s.remembered && chat.Stricter(ceiling, action) == action {
			decisive, ceiling = s, action
		}
	}
	if decisive == nil {
		return // It was dealt with in an earlier request.
	}
	m := chat.Match{
		Rule: hit.Entry.ID, Method: hit.Entry.Method, Stage: string(hit.Entry.Stage),
		Action: ceiling, Score: found.score, Reason: fmt.Sprintf(found.reason, decisive.describe()), ByRecord: found.byRecord,
	}
	switch {
	case hit.Entry.Stage == rule.Shadow || ceiling == chat.Allow:
		m.Action = chat.Allow
	case hit.Entry.Origin.IsAutomatic() && v.isTrustedSystem(decisive):
		// Nothing that traffic taught may refuse the application's own prompt.
		m.Action, m.Escalated = chat.Constrain, true
	case hit.Entry.Stage == rule.Watch || !hit.Full || hit.Entry.Stage == rule.Canary && !v.inCohort(hit.Entry):
		m.Action, m.Escalated, m.MayRefuse = chat.Constrain, true, ceiling == chat.Refuse
	case ceiling == chat.Constrain:
		v.remove(hit)
	}
	v.add(m, hit)
}

var placeNames = map[string]string{
	string(chat.User):       "the newest user turn",
	history:                 "an earlier user turn",
	string(chat.System):     "the system text",
	string(chat.Assistant):  "an assistant turn",
	string(chat.Tool):       "a tool result",
	string(chat.Definition): "a tool description or another field",
}

func (s *segment) describe() string {
	if s.view != nil {
		return fmt.Sprintf("%s (as %s)", placeNames[s.place()], s.view.How)
	}
	return placeNames[s.place()]
}

// add records a match, together with an earlier one of its rule that says the same.
func (v *verdict) add(m chat.Match, hit Hit) {
	i := len(v.matches) - 1
	for i >= 0 && v.matches[i].Rule == m.Rule && (v.matches[i].Reason != m.Reason || v.matches[i].Action != m.Action) {
		i--
	}
	if i < 0 || v.matches[i].Rule != m.Rule {
		i, v.matches = len(v.matches), append(v.matches, m)
	}
	same := &v.matches[i]
	same.Score = max(same.Score, m.Score)
	for _, span := range hit.Spans {
		if len(same.Spans) < MaxSpans {
			same.Spans = slices.Compact(v.appendSpans(same.Spans, span))
		}
	}
	same.Spans = same.Spans[:min(len(same.Spans), MaxSpans)]
}

var strictness = map[chat.Action]int{chat.Allow: 0, chat.Constrain: 1, chat.Refuse: 2}

func (v *verdict) decision(revision int64) chat.Decision {
	slices.SortStableFunc(v.matches, func(a, b chat.Match) int {
		return cmp.Or(strictness[b.Action]-strictness[a.Action], cmp.Compare(b.Score, a.Score))
	})
	d := chat.Decision{Action: chat.Allow, Score: v.score, Rules: []string{}, Revision: revision, Matches: v.matches, Uninspected: v.conversation.Uninspected}
	for _, m := range v.matches {
		if !slices.Contains(d.Rules, m.Rule) {
			d.Rules = append(d.Rules, m.Rule)
		}
		if m.Action != chat.Allow {
			d.Action, d.Score = chat.Stricter(d.Action, m.Action), max(d.Score, m.Score)
		}
	}
	if d.Action == chat.Constrain {
		d.Instruction, d.Edits = chat.Instruction, v.edits()
	}
	return d
}
