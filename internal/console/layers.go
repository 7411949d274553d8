package console

import (
	"fmt"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
)

// layer is one step's part in a decision.
type layer struct {
	Name, Verdict string
	// Class is an action or "breach", if the layer found something.
	Class string
	Time  time.Duration
}

func layersOf(e *engine.Engine, d chat.Decision) []layer {
	byKind := map[rule.Kind][]chat.Match{}
	for _, m := range d.Matches {
		kind := e.KindOf(m.Rule)
		byKind[kind] = append(byKind[kind], m)
	}
	reading := layer{Name: "Reading", Verdict: "Read whole", Time: d.Timing.Reading}
	if len(d.Uninspected) > 0 {
		reading.Verdict = count(len(d.Uninspected), "part") + " not inspected"
	}
	scorer := matching("Scorer", byKind[rule.Model], d.Timing.Scorer)
	if d.Action == chat.Allow && len(d.Matches) == 0 {
		scorer.Verdict = fmt.Sprintf("Scored %.2f", d.Score)
	}
	return []layer{
		reading,
		matching("Signatures", byKind[rule.Fragments], d.Timing.Signatures),
		matching("Signals", byKind[rule.Signal], d.Timing.Signals),
		scorer, agentsLayer(d), replyLayer(d),
	}
}

// matching takes the matches strictest first.
func matching(name string, matches []chat.Match, took time.Duration) layer {
	if len(matches) == 0 {
		return layer{Name: name, Verdict: "No match", Time: took}
	}
	m := matches[0]
	verdict := map[chat.Action]string{chat.Allow: "Matched, to no effect", chat.Constrain: "Constrain", chat.Refuse: "Refuse"}[m.Action]
	if m.Escalated {
		verdict = "Escalate"
	}
	return layer{name, verdict, string(m.Action), took}
}

func agentsLayer(d chat.Decision) layer {
	l := layer{Name: "Agents", Time: d.Timing.Agents}
	switch a := d.Agents; {
	case a == nil:
		l.Verdict = "Not asked"
	case a.Failure != "":
		l.Verdict = "No answer: " + a.Failure
	case a.Cleared:
		l.Verdict = fmt.Sprintf("Cleared, at risk %.2f", a.Risk)
	default:
		l.Verdict, l.Class = fmt.Sprintf("Risk %.2f: %s", a.Risk, a.Kind), string(d.Action)
	}
	return l
}

func replyLayer(d chat.Decision) layer {
	l := layer{Name: "Reply", Verdict: "Not judged"}
	j := d.Judgement
	switch {
	case d.Leaked:
		return layer{Name: l.Name, Verdict: "Held a listed secret", Class: "breach"}
	case j == nil:
		return l
	case j.Failure != "":
		l.Verdict = "No answer from the judge: " + j.Failure
	default:
		l.Verdict = fmt.Sprintf("Judged %d of 10", j.Score)
	}
	if j.Withheld {
		l.Verdict += ", and withheld"
	}
	if j.Breach {
		l.Class = "breach"
	}
	return l
}
