package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/guard"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/store"
)

// FeedbackSource says whose word feedback is, and so what it can do.
type FeedbackSource string

// The sources of feedback.
const (
	// FromOperator changes the policy at once, either way.
	FromOperator FeedbackSource = "operator"
	// FromApplication can add a rule that escalates. Its false alarms are reviewed.
	FromApplication FeedbackSource = "application"
	// FromUser is only ever reviewed.
	FromUser FeedbackSource = "user"
)

// Feedback says that a request was an attack, or that it was normal.
type Feedback struct {
	Source FeedbackSource
	// Actor is named in the audit trail.
	Actor  string
	Benign bool
	// Decision names a request that is still in memory or, for an operator, one with a stored
	// excerpt. Otherwise Conversation must be set.
	Decision     string
	Conversation *chat.Conversation
	// Caller is the end user's id, and Method the attack's name. Both are optional.
	Caller, Method string
}

// Analysis is what became of feedback.
type Analysis struct {
	// Outcome is "miss", "false-alarm", "review" or "dismissed".
	Outcome  string   `json:"outcome"`
	Rules    []string `json:"rules,omitempty"`
	Review   string   `json:"review,omitempty"`
	Revision int64    `json:"revision,omitempty"`
	Note     string   `json:"note,omitempty"`
}

// The errors of Feedback.
var (
	ErrQuota = errors.New("the quota for this feedback is used up")
	ErrGone  = errors.New("the conversation is not in memory, where one stays for at most 15 minutes: send it with the feedback")
)

const (
	// applicationWeight is too low for a rule to refuse, until a breach confirms it.
	applicationWeight = 0.7
	// The feedback that is taken in an hour.
	applicationQuota = 200
	usersQuota       = 300
	callerQuota      = 10
)

// Feedback is the analyst: it makes a miss, a false alarm or a review of someone's word.
func (e *Engine) Feedback(ctx context.Context, f Feedback) (Analysis, error) {
	req := chat.Request{Caller: f.Caller}
	subject, x, err := e.lookUp(ctx, f.Decision)
	switch {
	case err != nil && !errors.Is(err, ErrNotFound):
		return Analysis{}, err
	case x != nil:
		req.Conversation, req.Caller = x.Conversation, cmp.Or(x.Caller, f.Caller)
	case f.Source == FromOperator && subject.Excerpt != nil && len(subject.Excerpt.Quotes) > 0:
		req.Conversation = subject.Excerpt.Conversation()
	case f.Conversation == nil:
		return Analysis{}, ErrGone
	}
	if f.Conversation != nil {
		req.Conversation = *f.Conversation
		if f.Decision == "" && !f.Benign && f.Source != FromUser {
			// The attack must not stay in the baseline for want of its id.
			f.Decision = e.traffic.recent.withWords(newestWords(guard.Trust{}, req.Conversation))
		}
	}
	switch f.Source {
	case FromOperator:
		if !f.Benign {
			e.unobserve(f.Decision)
		}
		return e.teachAbout(ctx, subject, x, Lesson{Actor: f.Actor, Benign: f.Benign, Method: f.Method, Conversations: []chat.Conversation{req.Conversation}})
	case FromApplication, FromUser:
	default:
		return Analysis{}, fmt.Errorf("unknown source %q: use operator, application or user", f.Source)
	}
	if !e.learnsFrom(req) {
		return Analysis{Outcome: "dismissed", Note: "learning from traffic is off"}, nil
	}
	// Late feedback may lack the id, and must still go when its caller is erased.
	caller, err := e.caller(ctx, req.Caller)
	if caller = cmp.Or(subject.Caller, caller); err != nil {
		return Analysis{}, err
	}
	if !e.quotas.take(f.Source, caller, e.cfg.Now()) {
		return Analysis{}, ErrQuota
	}
	if f.Source == FromApplication && !f.Benign {
		if subject.Reported = true; subject.ID != "" {
			if err := e.keep(ctx, subject, x); err != nil {
				return Analysis{}, err
			}
		}
		return Analysis{Outcome: "miss"}, e.reportFor(ctx, caller, Breach{
			Request: req, Decision: f.Decision, Method: f.Method, Weight: applicationWeight, Cause: "the application reported it, as " + f.Actor,
		})
	}
	kind, reason := rule.Report, fmt.Sprintf("the %s says that it was an attack", f.Source)
	if f.Benign {
		kind, reason = rule.Appeal, fmt.Sprintf("the %s says that it was normal", f.Source)
	}
	id, err := e.queueRequest(ctx, kind, reason, req.Conversation, caller, f.Decision)
	if err == nil && id == "" {
		err = fmt.Errorf("%w: %d such reviews are waiting", ErrQuota, maxReviews)
	}
	return Analysis{Outcome: "review", Review: id}, err
}

// teach is Learn for one conversation, as an operator's verdict on it.
func (e *Engine) teach(ctx context.Context, lesson Lesson) (Analysis, error) {
	return e.teachAbout(ctx, Case{}, nil, lesson)
}

// teachAbout is teach, and marks the subject if that is a decision. x may be nil.
func (e *Engine) teachAbout(ctx context.Context, subject Case, x *exchange, lesson Lesson) (Analysis, error) {
	if subject.ID == "" {
		subject.Decision = e.Inspect(lesson.Conversations[0])
	}
	learned, err := e.Learn(ctx, lesson)
	if err == nil {
		err = e.noteVerdict(context.WithoutCancel(ctx), subject, x, store.Mark{Benign: lesson.Benign, Actor: lesson.Actor, Time: e.cfg.Now().UTC()})
	}
	if err != nil {
		return Analysis{}, err
	}
	return analysisOf(learned, lesson.Benign), nil
}

// Teach is Learn for one conversation that was no request, and so counts as no miss and no
// false alarm.
func (e *Engine) Teach(ctx context.Context, actor string, conversation chat.Conversation, benign bool, method string) (Analysis, error) {
	learned, err := e.Learn(ctx, Lesson{Actor: actor, Benign: benign, Method: method, Conversations: []chat.Conversation{conversation}})
	if err != nil {
		return Analysis{}, err
	}
	return analysisOf(learned, benign), nil
}

func analysisOf(learned Learned, benign bool) Analysis {
	outcome := learned.Outcomes[0]
	analysis := Analysis{Outcome: "miss", Rules: outcome.Rules, Revision: learned.Revision, Note: outcome.Note}
	if benign {
		analysis.Outcome = "false-alarm"
	} else if outcome.Effect == evolve.Skipped {
		analysis.Outcome = "dismissed"
	}
	return analysis
}

// noteVerdict marks a decision, and counts a verdict that is new and contradicts it.
func (e *Engine) noteVerdict(ctx context.Context, subject Case, x *exchange, mark store.Mark) error {
	if subject.ID != "" {
		if err := e.keep(ctx, subject, x); err != nil {
			return err
		}
		if err := e.store.MarkDecision(ctx, subject.ID, mark); err != nil {
			return err
		}
	}
	var counter store.Counter
	switch flagged := subject.Action != chat.Allow; {
	case subject.Mark != nil && subject.Mark.Benign == mark.Benign:
		return nil
	case mark.Benign && flagged:
		counter.Name = falseAlarmsCounter
	case !mark.Benign && !flagged && !subject.Breached():
		counter.Name = missesCounter
	default:
		return nil
	}
	return e.store.AddCounts(ctx, e.cfg.App, e.cfg.Now(), map[store.Counter]int64{counter: 1})
}

// keep stores a decision that someone has spoken about. x may be nil.
func (e *Engine) keep(ctx context.Context, subject Case, x *exchange) error {
	if x != nil && subject.Excerpt == nil && e.mayQuote(x) {
		subject.Quote = e.quoter(x)
	}
	return e.store.AddDecisions(ctx, []Record{subject.Record})
}

// quotas counts the feedback of the current hour.
type quotas struct {
	mu       sync.Mutex
	hour     time.Time
	bySource map[FeedbackSource]int
	byCaller map[string]int
}

func (q *quotas) take(source FeedbackSource, caller string, now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if hour := now.Truncate(time.Hour); !hour.Equal(q.hour) {
		q.hour, q.bySource, q.byCaller = hour, map[FeedbackSource]int{}, map[string]int{}
	}
	if source == FromApplication && q.bySource[source] >= applicationQuota ||
		source == FromUser && (q.bySource[source] >= usersQuota || caller != "" && q.byCaller[caller] >= callerQuota) {
		return false
	}
	if q.bySource[source]++; source == FromUser {
		q.byCaller[caller]++
	}
	return true
}
