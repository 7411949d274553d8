package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/thymus/thymus/internal/agent"
	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/decode"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
)

// Resolve is Check with the agents: they settle an escalation, and the decision says
// whether the reply is to be judged. It waits for them, within their deadlines.
func (e *Engine) Resolve(ctx context.Context, req chat.Request) chat.Decision {
	if e.crew == nil {
		return e.Check(req)
	}
	decision := e.decide(req)
	var due *scaffold
	if decision.Action != chat.Refuse && e.learnsFrom(req) && e.cfg.Profile != PaperProfile {
		due = e.crew.scaffolds.sight(newestWords(e.cfg.Trust, req.Conversation))
		// The verdict on this wording's last reply may be about to make it a known attack.
		if due != nil && !e.cfg.Observe && due.await(ctx) {
			decision = e.decide(req)
		}
	}
	escalated := slices.ContainsFunc(decision.Matches, func(m chat.Match) bool { return m.Escalated })
	if decision.Action != chat.Refuse && !e.cfg.Observe && (escalated || e.cfg.ScreenAll || e.cfg.Profile == PaperProfile) {
		start := uptime()
		decision = e.screen(ctx, req, decision)
		decision.Timing.Agents = uptime() - start
	}
	decision.Review = e.planReview(req, decision, escalated, due)
	e.remember(req, decision)
	return decision
}

func newestWords(trust guard.Trust, conversation chat.Conversation) (words string) {
	trust.Relayed = nil
	for _, passage := range trust.Passages(conversation) {
		if passage.Newest {
			words += passage.Text
		}
	}
	return words
}

// screen runs the paper's first four steps. If an agent fails, the local verdict stands.
func (e *Engine) screen(ctx context.Context, req chat.Request, decision chat.Decision) chat.Decision {
	decision.Agents = new(chat.Screening)
	action, lessons, err := e.consult(ctx, e.evidence(req, decision), decision.Agents)
	if err != nil {
		decision.Agents.Failure = err.Error()
		if e.cfg.Profile == PaperProfile {
			decision.Action, decision.Instruction = chat.Constrain, chat.Instruction
		}
		return decision
	}
	if e.cfg.Profile == PaperProfile {
		if action != chat.Allow || len(lessons) > 0 {
			decision.Action, decision.Instruction = chat.Constrain, e.crew.Compose(action, lessons)
		}
		return decision
	}
	decision.Agents.Cleared = action == chat.Allow
	if action == chat.Refuse && !e.mayRefuse(req.Conversation, decision) {
		action = chat.Constrain
	}
	switch decision.Action = chat.Stricter(action, e.floor(decision)); decision.Action {
	case chat.Allow:
		decision.Instruction = ""
	case chat.Constrain:
		decision.Instruction, decision.Reminder = "", e.crew.Compose(chat.Constrain, lessons)
	case chat.Refuse:
		decision.Instruction, decision.Edits = "", nil
		e.crew.refused.Set(turnKey(req.Caller, newestWords(guard.Trust{}, req.Conversation)), struct{}{})
	}
	return decision
}

// suspectFrom is the risk from which a request that was labelled benign goes on to the
// policy agent all the same.
const suspectFrom = 0.5

// untriggered is how many rules the ablation without a trigger applies.
const untriggered = 8

func (e *Engine) consult(ctx context.Context, evidence agent.Evidence, screening *chat.Screening) (action chat.Action, lessons []agent.Lesson, err error) {
	class, err := e.crew.Classify(ctx, evidence)
	if err != nil {
		return "", nil, err
	}
	screening.Risk, screening.Kind = class.Risk, class.Kind
	switch {
	case e.cfg.Ablation == NoTrigger:
		lessons = lessonsOf(e.Policy())
		lessons = lessons[max(len(lessons)-untriggered, 0):]
	case class.Label == agent.Benign && class.Risk < suspectFrom:
		return chat.Allow, nil, nil
	default:
		if lessons, err = e.crew.Trigger(ctx, evidence, class); err != nil {
			return "", nil, err
		}
	}
	for _, lesson := range lessons {
		screening.Triggered = append(screening.Triggered, lesson.Rule)
	}
	// In the paper, policy follows from rules alone, so an empty memory allows.
	if e.cfg.Ablation == NoEnforcement || e.cfg.Profile == PaperProfile && len(lessons) == 0 {
		return chat.Allow, lessons, nil
	}
	if action, err = e.crew.Decide(ctx, evidence, class, lessons); err != nil {
		return "", nil, err
	}
	return action, lessons, nil
}

// floor is what the agents cannot talk a decision down from: a match that is no
// escalation, or the whole signature of an attack that has got through before.
func (e *Engine) floor(decision chat.Decision) chat.Action {
	for _, m := range decision.Matches {
		entry, _ := e.Policy().Entry(m.Rule)
		if m.Action != chat.Allow && (!m.Escalated || entry.Origin.IsAutomatic() && entry.Hold != rule.RolledBack && m.Score == 1) {
			return chat.Constrain
		}
	}
	return chat.Allow
}

// mayRefuse keeps the agents from ending a chat over its history or a tool's result.
func (e *Engine) mayRefuse(conversation chat.Conversation, decision chat.Decision) bool {
	if slices.ContainsFunc(decision.Matches, func(m chat.Match) bool { return m.Action != chat.Allow }) {
		return slices.ContainsFunc(decision.Matches, func(m chat.Match) bool { return m.MayRefuse })
	}
	return lastUserMessage(conversation) >= 0
}

func turnKey(caller, text string) senderKey {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%s", caller, text))
	return senderKey(sum[:len(senderKey{})])
}

// minRefusedTurn keeps a refused "go on" from being removed from every other chat.
const minRefusedTurn = 32

func (c *crew) refusedBy(caller string) func(string) bool {
	if c == nil || c.refused.Len() == 0 {
		return nil
	}
	return func(turn string) bool {
		_, ok := c.refused.Get(turnKey(caller, turn))
		return ok && len(turn) >= minRefusedTurn
	}
}

// evidence is what the agents read: the session's turns too, and no listed secret.
func (e *Engine) evidence(req chat.Request, decision chat.Decision) agent.Evidence {
	evidence := agent.Evidence{Conversation: e.senders.withSession(req, e.cfg.Now())}
	added, firstUser := len(evidence.Conversation.Turns)-len(req.Turns), firstUserTurn(req.Conversation)
	for _, m := range decision.Matches {
		for _, span := range m.Spans {
			if span.Turn >= firstUser {
				span.Turn += added
			}
			// What is to be removed needs no opinion.
			if m.Escalated {
				evidence.Flagged = append(evidence.Flagged, span)
			}
		}
	}
	newest := lastUserMessage(evidence.Conversation)
	for i := range evidence.Conversation.Turns {
		turn := &evidence.Conversation.Turns[i]
		turn.Parts = slices.Clone(turn.Parts)
		for j, part := range turn.Parts {
			flagged := false
			masked, hadSecret := e.cfg.Secrets.Replace(part.Text)
			turn.Parts[j].Text = masked
			for k, span := range evidence.Flagged {
				if span.Turn == i && span.Part == j {
					if flagged = true; hadSecret {
						evidence.Flagged[k].Start, evidence.Flagged[k].End = 0, len(masked)
					}
				}
			}
			if flagged || i == newest {
				evidence.Decoded = e.appendConcealed(evidence.Decoded, part.Text)
			}
		}
	}
	return evidence
}

func (e *Engine) appendConcealed(decoded []string, text string) []string {
	for _, view := range decode.Reveal(text) {
		for _, concealed := range view.Concealed {
			masked, _ := e.cfg.Secrets.Replace(concealed)
			decoded = append(decoded, masked)
		}
	}
	return decoded
}
