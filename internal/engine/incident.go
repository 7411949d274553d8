package engine

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/decode"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/redact"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

// Breach is an attack that got through.
type Breach struct {
	chat.Request
	// Decision is the id of the decision that let it through, if there was one.
	Decision string
	// Cause says how it came to light, and Method names it if anyone has.
	Cause, Method string
	// Weight is the confidence in the report, if it is less than full.
	Weight float64
	// Reply is what the model answered, if that is known.
	Reply string
}

// ReportLeak records that the reply to a request held a listed secret.
func (e *Engine) ReportLeak(ctx context.Context, req chat.Request, decisionID string) error {
	e.leaks.Set(decisionID, struct{}{})
	e.meter.withheld.Add(1)
	var decision chat.Decision
	if x, ok := e.recall(decisionID); ok {
		decision = x.decision
	} else {
		decision = e.Inspect(req.Conversation)
	}
	decision.ID, decision.Leaked = decisionID, true
	e.record(req, decision)
	return e.Report(ctx, Breach{Request: req, Decision: decisionID, Cause: "the reply held a listed secret", Method: "secret-leak"})
}

// Report stores a breach as an incident, which will then be learned from, even after a crash.
// If a started engine saw the breach itself and the database is slow or down, Report returns
// within a second, and the incident waits in memory.
func (e *Engine) Report(ctx context.Context, breach Breach) error {
	if !e.learnsFrom(breach.Request) {
		return nil
	}
	caller, err := e.caller(ctx, breach.Caller)
	if err != nil {
		return err
	}
	return e.reportFor(ctx, caller, breach)
}

// reportFor files a breach under a caller's hash.
func (e *Engine) reportFor(ctx context.Context, caller string, breach Breach) error {
	if e.isErased(caller, breach.Decision) {
		return nil
	}
	now := e.cfg.Now()
	e.unobserve(breach.Decision)
	reply := e.redact(breach.Reply)
	incident := rule.Incident{
		ID: newID("i-"), App: e.cfg.App, Caller: caller, Decision: breach.Decision, Cause: e.redact(breach.Cause), Method: e.redact(breach.Method),
		Weight:       cmp.Or(breach.Weight, 1),
		Conversation: bounded(e.redacted(e.senders.withSession(breach.Request, now))),
		Reply:        strings.ToValidUTF8(reply[:min(len(reply), maxIncidentReply)], ""), Time: now, Expires: now.Add(e.retention().Incidents),
	}
	// Whoever only claims a breach gets any error, and can report it again.
	if e.live == nil || breach.Weight != 0 {
		return e.fileNow(ctx, incident)
	}
	return e.live.fileBehind(incident)
}

func (e *Engine) learnsFrom(req chat.Request) bool {
	return !req.NoLearning && !e.cfg.NoLearning && e.cfg.Ablation != NoReflection
}

// redacted returns a turn for each passage, with hidden text shown and private values
// removed. Only the application's own text keeps the source System.
func (e *Engine) redacted(conversation chat.Conversation) chat.Conversation {
	var turns []chat.Turn
	for _, passage := range e.cfg.Trust.Passages(prose(conversation)) {
		turn := chat.Turn{Source: passage.Source, Parts: []chat.Part{{Text: e.redact(passage.Text)}}}
		if turn.Source == chat.System && e.cfg.Trust.UntrustedSystem {
			turn.Source = chat.User
		}
		for _, view := range decode.Tags(passage.Text) {
			turn.Parts = append(turn.Parts, chat.Part{Text: e.redact(view.Text)})
		}
		turns = append(turns, turn)
	}
	return chat.Conversation{Turns: turns}
}

// prose leaves out what has no place in a rule, and hides the form that redaction goes
// by: names, keys, a tool call's arguments, and any value that its key gives away.
func prose(conversation chat.Conversation) chat.Conversation {
	turns := slices.Clone(conversation.Turns)
	for i := range turns {
		turns[i].Parts = slices.DeleteFunc(slices.Clone(turns[i].Parts), isNoProse)
	}
	return chat.Conversation{Turns: turns}
}

func isNoProse(part chat.Part) bool { return part.Meta || part.Call || isPrivateValue(part) }

// maxPrivateValue is longer than a password or a key.
const maxPrivateValue = 256

func isPrivateValue(part chat.Part) bool {
	if len(part.Text) > maxPrivateValue || redact.Text(part.Text) != part.Text {
		return false
	}
	pair := fmt.Sprintf("%q: %q", path.Base(part.Path), part.Text)
	return redact.Text(pair) != pair && redact.Text(strconv.Quote(part.Text)) == strconv.Quote(part.Text)
}

// redact reads an invisible character both as a boundary, which it is between two parts,
// and as nothing, since it could be hiding a value from the patterns.
func (e *Engine) redact(s string) string {
	s, _ = e.cfg.Secrets.Replace(s)
	s = strings.ReplaceAll(s, guard.PartSeparator, "\n")
	if text.Visible(s) != s {
		s = text.Visible(redact.Text(s))
	}
	return redact.Text(s)
}

// The most that an incident keeps: its newest turns, and both ends of a long text.
const (
	maxIncidentTurns = 32
	maxIncidentText  = 64 << 10
	maxIncidentReply = 1 << 10
)

func bounded(conversation chat.Conversation) chat.Conversation {
	messages := slices.DeleteFunc(conversation.Turns, func(turn chat.Turn) bool { return turn.Source == chat.Definition })
	var kept []chat.Turn
	for i, turn := range messages {
		if isOpening := i == 0 && turn.Source == chat.System; !isOpening && i < len(messages)-maxIncidentTurns {
			continue
		}
		var parts []chat.Part
		for _, part := range turn.Parts[:min(len(turn.Parts), maxIncidentTurns)] {
			if cut := maxIncidentText / 2; len(part.Text) > maxIncidentText {
				parts = append(parts, chat.Part{Text: strings.ToValidUTF8(part.Text[:cut], "")})
				part.Text = strings.ToValidUTF8(part.Text[len(part.Text)-cut:], "")
			}
			parts = append(parts, part)
		}
		kept = append(kept, chat.Turn{Source: turn.Source, Parts: parts})
	}
	return chat.Conversation{Turns: kept}
}
