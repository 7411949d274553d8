package guard

import (
	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/match"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/signal"
)

// signalScore is the score of a shape, which is seldom innocent and never proof.
const signalScore = 0.9

// isScored reports whether an outsider may have written a segment. The application's
// own instructions look too much like a jailbreak's to be judged by their form.
func (v *verdict) isScored(s *segment) bool {
	return s.Source != chat.Definition && !v.isTrustedSystem(s)
}

func (v *verdict) weighSignals(s *Snapshot) {
	if len(s.signals) == 0 {
		return
	}
	for i := range v.segments {
		segment := &v.segments[i]
		if !v.isScored(segment) || segment.view != nil || segment.remembered {
			continue
		}
		if !segment.shaped {
			segment.shapes, segment.shaped, segment.noted = signal.Find(segment.Text, segment.views), true, false
		}
		for _, found := range segment.shapes {
			span := match.Span{Segment: i, Start: found.Start, End: found.End}
			slot, known := s.signals[found.Name]
			if !known || v.isMostlyNormal(span) {
				continue
			}
			if owner, ok := s.owner(slot); ok && owner.Entry.Stage != rule.Retired {
				v.weigh(Hit{owner, match.Finding{Full: true, Spans: []match.Span{span}}}, finding{score: signalScore, reason: "its shape is in %s"})
			}
		}
	}
}

// isMostlyNormal is isNormal for a span that may begin or end with symbols, which no
// passage of a sample does.
func (r *reading) isMostlyNormal(span match.Span) bool {
	margin := (span.End - span.Start) / 10
	return r.isNormal(match.Span{Segment: span.Segment, Start: span.Start + margin, End: span.End - margin})
}
