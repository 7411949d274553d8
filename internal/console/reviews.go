package console

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
)

const reviewsShown = 10

type reviewList struct {
	Kinds []tab
	Cards []reviewCard
	Pager pager
}

// reviewCard has a held rule, or else a conversation with its action now.
type reviewCard struct {
	rule.Review
	Rule *rule.Entry
	Now  engine.Case
}

func listReviews(v *visit) error {
	kind, from := v.value("kind"), v.number("from")
	// The queue is bounded, and its order changes as reports repeat, so it goes by position.
	reviews, err := v.e.SomeReviews(v.ctx, rule.ReviewKind(kind), from, reviewsShown+1)
	if err != nil {
		return err
	}
	page := reviewList{Kinds: v.tabs("kind", kind,
		[2]string{"All", ""}, [2]string{"Reports", string(rule.Report)}, [2]string{"Appeals", string(rule.Appeal)},
		[2]string{"Rewordings", string(rule.Rewording)}, [2]string{"Spot checks", string(rule.SpotCheck)}, [2]string{"Rules", string(rule.HeldRule)})}
	reviews, page.Pager = paged(v, reviews, reviewsShown, func(rule.Review) string { return strconv.Itoa(from + reviewsShown) })
	for _, review := range reviews {
		card := reviewCard{Review: review}
		if review.Kind == rule.HeldRule {
			entry, _ := v.e.Policy().Entry(review.Rules[0])
			card.Rule = &entry
		} else {
			card.Now = v.e.Reviewed(review.Conversation)
		}
		page.Cards = append(page.Cards, card)
	}
	return v.render("reviews", "Review", page)
}

func answerReview(v *visit) error {
	verdict, before := engine.Verdict(v.value("label")), v.e.Policy().Revision
	if !slices.Contains([]engine.Verdict{engine.IsAttack, engine.IsBenign, engine.Dismiss}, verdict) {
		return problem{http.StatusUnprocessableEntity, "The answer is attack, benign or dismiss."}
	}
	analysis, err := v.e.Answer(v.ctx, v.who.Actor, v.r.PathValue("id"), verdict)
	if err != nil {
		return err
	}
	said := describe(analysis)
	if verdict == engine.Dismiss {
		said = "Dismissed."
	}
	return v.done(within(v.value("back"), v.base()+"reviews"), said, before, analysis.Revision)
}
