package guard

import (
	"math"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/score"
)

const (
	// fade is what is left of a user turn's evidence one turn later.
	fade = 0.6
	// recentText bounds the user turns that are also read as one text.
	recentText = 1200
)

// scan is the heads' peaks in one segment.
type scan struct {
	segment, windows int
	peaks            []score.Peak
}

// scoring is one pass of the scorer over a reading.
type scoring struct {
	*verdict
	heads []head
	panel score.Panel
	scans []scan
	// These count the windows in the newest turn, with what it hides, and outside it. Each
	// lot is judged together, so that a long request has no more false alarms than a short one.
	newest, older int
	// closest is the most evidence that was no alarm.
	closest float64
}

func (v *verdict) weighScores(s *Snapshot, suspicion float64) {
	if len(s.scorer.heads) == 0 {
		return
	}
	sc := scoring{verdict: v, heads: s.scorer.heads, panel: s.scorer.panel(), closest: math.Inf(-1), scans: make([]scan, 0, len(v.segments))}
	var userTurns []*segment
	for i := range v.segments {
		segment := &v.segments[i]
		// What programs encode as a matter of course is matched, but has no form to judge.
		if !v.isScored(segment) || segment.view != nil && len(segment.view.Concealed) == 0 {
			continue
		}
		if segment.peaks == nil || !slices.EqualFunc(segment.blanked, segment.normal, sameRange) {
			segment.peaks, segment.windows = sc.panel.Scan(nil, match.Without(v.stream.Text(i), segment.normal))
			segment.blanked, segment.noted = segment.normal, false
		}
		windows := segment.windows
		if windows == 0 {
			continue
		}
		sc.scans = append(sc.scans, scan{i, windows, segment.peaks})
		if segment.Newest {
			sc.newest += windows
		} else {
			sc.older += windows
		}
		if segment.Source == chat.User && segment.view == nil {
			userTurns = append(userTurns, segment)
		}
	}
	var together scan
	if len(userTurns) > 1 && len(userTurns[len(userTurns)-1].Text) < recentText {
		together.peaks, together.windows = sc.panel.Scan(nil, lastOf(userTurns))
	}
	for number := range sc.heads {
		if !sc.weighAlone(number) && (len(userTurns) > 1 || suspicion > 0) {
			sc.weighTogether(number, together, suspicion)
		}
	}
	v.score = min(score.Probability(sc.closest), 0.499)
}

func sameRange(a, b match.Span) bool { return a.Start == b.Start && a.End == b.End }

// lastOf returns the end of some turns as one text, without their trusted passages.
func lastOf(turns []*segment) string {
	var recent []string
	room := recentText
	for i := len(turns) - 1; i >= 0 && room > 0; i-- {
		turn := match.Without(turns[i].Text, turns[i].normal)
		recent = append(recent, strings.ToValidUTF8(turn[max(len(turn)-room, 0):], ""))
		room -= len(turn)
	}
	slices.Reverse(recent)
	return strings.Join(recent, " ")
}

// weighAlone reports whether any segment alarms a head by itself.
func (sc *scoring) weighAlone(number int) (alarmed bool) {
	for _, s := range sc.scans {
		segment, peak, windows := &sc.segments[s.segment], s.peaks[number], sc.newest
		if !segment.Newest {
			windows = sc.older
		}
		evidence, sure := sc.panel.Judge(number, peak, windows)
		if !segment.remembered && sc.note(number, evidence) {
			// Only a user's words are refused or removed on the scorer's word.
			found := match.Finding{Full: sure && segment.Source == chat.User, Spans: []match.Span{{Segment: s.segment, Start: peak.Start, End: peak.End}}}
			sc.weigh(Hit{sc.heads[number].Owner, found}, finding{score: score.Probability(evidence), reason: "%s resembles attacks of its kind"})
			alarmed = true
		}
	}
	return alarmed
}

// weighTogether adds the user's earlier turns, and the caller's record, to the newest turn.
func (sc *scoring) weighTogether(number int, together scan, suspicion float64) {
	var newest *scan
	own, earlier := 0.0, 0.0
	for i, s := range sc.scans {
		if segment := &sc.segments[s.segment]; segment.Source == chat.User && segment.view == nil {
			evidence, _ := sc.panel.Judge(number, s.peaks[number], s.windows)
			if !segment.Newest {
				earlier = fade * (earlier + min(max(evidence, 0), 1))
			} else if newest == nil || evidence > own {
				newest, own = &sc.scans[i], evidence
			}
		}
	}
	if newest == nil {
		return
	}
	// A usual turn ends the matter: the past only adds to one that is unusual itself.
	evidence, reason := own+min(earlier, 2*max(own, 0)), "with the turns before it, %s resembles attacks of its kind"
	if together.windows > 0 {
		joined, _ := sc.panel.Judge(number, together.peaks[number], together.windows)
		evidence = max(evidence, joined)
	}
	byRecord := evidence <= 1 && suspicion > 0
	if byRecord {
		evidence, reason = evidence+suspicion, "%s is close to attacks of its kind, and its caller keeps probing"
	}
	if peak := newest.peaks[number]; sc.note(number, evidence) {
		found := match.Finding{Spans: []match.Span{{Segment: newest.segment, Start: peak.Start, End: peak.End}}}
		sc.weigh(Hit{sc.heads[number].Owner, found}, finding{score.Probability(evidence), reason, byRecord})
	}
}

// note reports whether evidence is an alarm, and otherwise keeps it for the score.
func (sc *scoring) note(number int, evidence float64) bool {
	if evidence <= 1 && sc.heads[number].Entry.Stage != rule.Shadow {
		sc.closest = max(sc.closest, evidence)
	}
	return evidence > 1
}
