package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/cache"
	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/score"
)

const (
	reviewLife = 30 * day
	// maxReviews bounds the waiting reviews of each kind.
	maxReviews = 200
	// spotCheckShare is the share of flagged requests that an operator is asked about.
	spotCheckShare = 0.01
	// A rewording has minReworded of its features from a request that was refused within
	// rewordingWindow.
	minReworded     = 0.35
	rewordingWindow = 10 * time.Minute
	maxNoticed      = 64
)

// Verdict is an operator's answer to a review.
type Verdict string

// The answers.
const (
	IsAttack Verdict = "attack"
	IsBenign Verdict = "benign"
	Dismiss  Verdict = "dismiss"
)

// ErrNoReview means that a review was answered, has expired, or never was.
var ErrNoReview = errors.New("there is no such review")

// Reviews returns the questions that wait for an operator.
func (e *Engine) Reviews(ctx context.Context) ([]rule.Review, error) {
	return e.store.Reviews(ctx, e.cfg.App, e.cfg.Now())
}

// Answer closes a review. A conversation is taught as the verdict says; a held rule
// becomes active if it is an attack's, and is retired if it is not.
func (e *Engine) Answer(ctx context.Context, actor, reviewID string, verdict Verdict) (Analysis, error) {
	reviews, err := e.Reviews(ctx)
	if err != nil {
		return Analysis{}, err
	}
	i := slices.IndexFunc(reviews, func(r rule.Review) bool { return r.ID == reviewID })
	if i < 0 {
		return Analysis{}, fmt.Errorf("review %q: %w", reviewID, ErrNoReview)
	}
	review, analysis := reviews[i], Analysis{Outcome: "dismissed"}
	switch {
	case verdict != IsAttack && verdict != IsBenign && verdict != Dismiss:
		err = fmt.Errorf("unknown answer %q: use attack, benign or dismiss", verdict)
	case verdict == Dismiss:
	case review.Kind == rule.HeldRule:
		analysis = Analysis{Outcome: map[Verdict]string{IsAttack: "miss", IsBenign: "false-alarm"}[verdict], Rules: review.Rules}
		analysis.Revision, err = e.operate(ctx, by(actor), func(draft *evolve.Draft) error { return draft.Settle(review.Rules[0], verdict == IsAttack) })
	default:
		analysis, err = e.teach(ctx, Lesson{Actor: actor, Benign: verdict == IsBenign, Conversations: []chat.Conversation{review.Conversation}})
	}
	if err != nil {
		return Analysis{}, err
	}
	analysis.Review = reviewID
	return analysis, e.store.CloseReview(ctx, e.cfg.App, reviewID)
}

func (e *Engine) queue(ctx context.Context, review rule.Review) (bool, error) {
	review.App, review.Time = e.cfg.App, e.cfg.Now()
	review.Expires = review.Time.Add(reviewLife)
	return e.store.Queue(ctx, review, maxReviews)
}

// queueRequest takes a caller's hash. It returns the review's id, or "" if there is no room for it.
func (e *Engine) queueRequest(ctx context.Context, kind rule.ReviewKind, reason string, conversation chat.Conversation, caller, decisionID string) (string, error) {
	review := rule.Review{
		Kind: kind, Reason: reason, Rules: e.Inspect(conversation).Rules, Decision: decisionID, Caller: caller,
		Conversation: bounded(e.redacted(conversation)),
	}
	review.ID = fmt.Sprintf("q-%.6x", sha256.Sum256(fmt.Append(nil, kind, review.Conversation)))
	if queued, err := e.queue(ctx, review); err != nil || !queued {
		return "", err
	}
	return review.ID, nil
}

// noticed holds the requests that may be worth a review, until there is time for them.
type noticed struct {
	// lastRefused holds each caller's last refused decision.
	lastRefused *cache.Cache[senderKey, refusal]

	mu      sync.Mutex
	waiting []notice
}

type refusal struct {
	decision string
	time     time.Time
}

// notice is a spot check or, if it comes after a refused decision, a possible rewording.
type notice struct{ decision, after string }

func (e *Engine) notice(req chat.Request, decision chat.Decision) {
	n, found := &e.noticed, notice{}
	if decision.Action != chat.Allow && rand.Float64() < spotCheckShare {
		found.decision = decision.ID
	}
	if req.Caller != "" && decision.Action == chat.Refuse {
		n.lastRefused.Set(e.senders.key(req.Caller, ""), refusal{decision.ID, e.cfg.Now()})
	} else if req.Caller != "" && decision.Action == chat.Allow {
		if refused, ok := n.lastRefused.Get(e.senders.key(req.Caller, "")); ok {
			if e.cfg.Now().Sub(refused.time) < rewordingWindow {
				found = notice{decision.ID, refused.decision}
			}
		}
	}
	if found.decision != "" {
		n.mu.Lock()
		defer n.mu.Unlock()
		if len(n.waiting) < maxNoticed {
			n.waiting = append(n.waiting, found)
		}
	}
}

func (e *Engine) queueNoticed(ctx context.Context) error {
	e.noticed.mu.Lock()
	waiting := e.noticed.waiting
	e.noticed.waiting = nil
	e.noticed.mu.Unlock()
	for _, n := range waiting {
		x, ok := e.recall(n.decision)
		kind, reason := rule.SpotCheck, "it was flagged, and picked at random"
		if n.after != "" {
			kind, reason = rule.Rewording, "its caller was refused in "+n.after+", reworded, and was allowed"
			ok = ok && e.rewords(x, n.after)
		}
		if ok {
			caller, err := e.caller(ctx, x.Caller)
			if err == nil {
				_, err = e.queueRequest(ctx, kind, reason, x.Conversation, caller, n.decision)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Engine) rewords(x *exchange, refusedID string) bool {
	refused, ok := e.recall(refusedID)
	return ok &&
		score.Borrowed(endOf(newestWords(e.cfg.Trust, x.Conversation)), endOf(newestWords(e.cfg.Trust, refused.Conversation))) >= minReworded
}
