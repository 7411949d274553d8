package console

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
)

type decisionList struct {
	Actions []tab
	// Action, By and Query repeat the form.
	Action, By, Query string
	Filters           [][2]string
	// Until is set on any page but the first.
	Until time.Time
	Rows  []engine.ListedDecision
	Pager pager
}

var (
	decisionID = regexp.MustCompile(`^d-[0-9a-f]{16}$`)

	actionFilters = map[string][]chat.Action{
		"flagged": {chat.Constrain, chat.Refuse}, "refuse": {chat.Refuse}, "constrain": {chat.Constrain}, "allow": {chat.Allow},
	}
	// The first three filters take a query. The rest are tags.
	decisionFilters = [][2]string{
		{"Words", ""}, {"Rule", "rule"}, {"Caller", "caller"},
		{"Breaches", string(engine.BreachTag)}, {"Marked as attacks", string(engine.AttackTag)},
		{"Marked as normal", string(engine.BenignTag)}, {"Not fully inspected", string(engine.UninspectedTag)},
	}
)

func listDecisions(v *visit) error {
	page := decisionList{Action: v.value("action"), By: v.value("by"), Query: v.value("q"), Filters: decisionFilters}
	if decisionID.MatchString(page.Query) {
		return v.redirect(root + "decisions/" + page.Query)
	}
	page.Actions = v.tabs("action", page.Action,
		[2]string{"All", ""}, [2]string{"Flagged", "flagged"}, [2]string{"Refused", "refuse"}, [2]string{"Constrained", "constrain"}, [2]string{"Allowed", "allow"})
	q := engine.DecisionQuery{Actions: actionFilters[page.Action], Limit: pageSize + 1}
	switch page.By {
	case "":
		q.Words = page.Query
	case "caller":
		q.Caller = page.Query
	case "rule":
		if page.Query != "" {
			q.Tag = engine.RuleTag(page.Query)
		}
	default:
		q.Tag, page.Query = engine.Tag(page.By), ""
	}
	micro, id, _ := strings.Cut(v.value("from"), ".")
	if n, err := strconv.ParseInt(micro, 10, 64); err == nil {
		q.Before, page.Until = engine.Place{Micro: n, ID: id}, time.UnixMicro(n)
	}
	rows, err := v.e.Decisions(v.ctx, q)
	if err != nil {
		return err
	}
	page.Rows, page.Pager = paged(v, rows, pageSize, func(d engine.ListedDecision) string { return fmt.Sprintf("%d.%s", d.Place.Micro, d.ID) })
	return v.render("decisions", "Decisions", page)
}

// findDecision leads to a decision of any application.
func findDecision(v *visit) (err error) {
	id := v.r.PathValue("id")
	for _, e := range v.apps {
		if _, err = e.Case(v.ctx, id); err == nil {
			return v.redirect(appsPath + e.App() + "/decisions/" + id)
		} else if !errors.Is(err, engine.ErrNotFound) {
			break
		}
	}
	return err
}

// explained is a decision as the templates for its evidence take it.
type explained struct {
	engine.Case
	Layers []layer
	// Sentences has those of the rules that matched and still exist.
	Sentences map[string]string
}

func explain(e *engine.Engine, c engine.Case) explained {
	x := explained{c, layersOf(e, c.Decision), map[string]string{}}
	for _, id := range c.Rules {
		if entry, ok := e.Policy().Entry(id); ok {
			x.Sentences[id] = entry.Sentence
		}
	}
	return x
}

func showDecision(v *visit) error {
	c, err := v.e.Case(v.ctx, v.r.PathValue("id"))
	if err != nil {
		return err
	}
	return v.render("decision", "Decision "+c.ID, explain(v.e, c))
}

func markDecision(v *visit) error {
	benign, err := v.isBenign()
	if err != nil {
		return err
	}
	id, before := v.r.PathValue("id"), v.e.Policy().Revision
	analysis, err := v.e.Feedback(v.ctx, engine.Feedback{
		Source: engine.FromOperator, Actor: v.who.Actor, Benign: benign, Decision: id, Method: clip(v.value("method"), maxMethod),
	})
	if errors.Is(err, engine.ErrGone) {
		return problem{http.StatusGone, "No text is kept of this request. Paste it into the playground, and teach it there."}
	}
	if err != nil {
		return err
	}
	return v.done(within(v.value("back"), v.base()+"decisions/"+id), describe(analysis), before, analysis.Revision)
}

func (v *visit) isBenign() (bool, error) {
	label := engine.Verdict(v.value("label"))
	if label != engine.IsAttack && label != engine.IsBenign {
		return false, problem{http.StatusUnprocessableEntity, "The label is attack or benign."}
	}
	return label == engine.IsBenign, nil
}

// describe says what came of an operator's word.
func describe(a engine.Analysis) string {
	rules := strings.Join(a.Rules, ", ")
	said := "Nothing was learned."
	switch {
	case a.Outcome == "miss":
		said = "Taught as an attack: " + rules + " is in force."
	case a.Outcome == "false-alarm" && rules != "":
		said = "Taught as normal, which changed " + rules + "."
	case a.Outcome == "false-alarm":
		said = "Taught as normal."
	}
	return strings.TrimSpace(said + " " + sentence(a.Note))
}
