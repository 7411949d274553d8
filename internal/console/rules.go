package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/evolve"
	"github.com/thymus/thymus/internal/rule"
)

// The most bytes that a form's method and sentence keep.
const (
	maxMethod   = 100
	maxSentence = 1000
)

type ruleList struct {
	Stages               []tab
	Stage, Origin, Query string
	Order                string
	Origins              []rule.Origin
	Total                int
	Rows                 []engine.ListedRule
	Pager                pager
	// Pattern repeats the form that adds a rule, if there is a Problem with it.
	Pattern evolve.Pattern
	Problem string
}

func listRules(v *visit) error { return renderRules(v, ruleList{}) }

func renderRules(v *visit, page ruleList) error {
	rules, err := v.e.Rules(v.ctx)
	if err != nil {
		return err
	}
	query := v.r.URL.Query()
	page.Stage, page.Origin, page.Query, page.Order = query.Get("stage"), v.value("origin"), v.value("q"), v.value("order")
	page.Origins = []rule.Origin{rule.Learned, rule.Operator, rule.Shared, rule.Pack, rule.Starter}
	page.Stages = v.tabs("stage", page.Stage, [2]string{"In use", ""}, [2]string{"Active", "active"}, [2]string{"Canary", "canary"},
		[2]string{"Watch", "watch"}, [2]string{"Shadow", "shadow"}, [2]string{"Retired", "retired"})
	words := strings.ToLower(page.Query)
	rules = slices.DeleteFunc(rules, func(r engine.ListedRule) bool {
		return string(r.Stage) != page.Stage && (page.Stage != "" || r.Stage == rule.Retired) ||
			page.Origin != "" && string(r.Origin) != page.Origin || words != "" && !mentions(r.Entry, words)
	})
	slices.Reverse(rules)
	if page.Order == "hits" {
		slices.SortStableFunc(rules, func(a, b engine.ListedRule) int { return cmp.Compare(b.Hits, a.Hits) })
	}
	from := v.value("from")
	after := slices.IndexFunc(rules, func(r engine.ListedRule) bool { return r.ID == from })
	page.Total = len(rules)
	page.Rows, page.Pager = paged(v, rules[after+1:], pageSize, func(r engine.ListedRule) string { return r.ID })
	return v.render("rules", "Rules", page)
}

func mentions(entry rule.Entry, words string) bool {
	has := func(s string) bool { return strings.Contains(strings.ToLower(s), words) }
	return has(entry.ID) || has(entry.Method) || has(entry.Sentence) ||
		slices.ContainsFunc(entry.Matchers, func(m rule.Matcher) bool { return has(m.Readable()) })
}

func addRule(v *visit) error {
	before := v.e.Policy().Revision
	pattern := evolve.Pattern{
		Kind: rule.Phrase, Source: v.value("source"), Stage: rule.Stage(v.value("stage")), Force: v.value("force") != "",
		Method: clip(v.value("method"), maxMethod), OnlyNew: true,
	}
	if v.value("kind") == string(rule.Regex) {
		pattern.Kind = rule.Regex
	}
	entry, revision, err := v.e.AddPattern(v.ctx, v.who.Actor, pattern)
	if err == nil {
		return v.done(v.base()+"rules/"+entry.ID, "The rule is added, at the stage "+string(entry.Stage)+".", before, revision)
	}
	page := ruleList{Pattern: pattern}
	if page.Problem, err = v.complaint(err); err != nil {
		return err
	}
	return renderRules(v, page)
}

type rulePage struct {
	engine.ShownRule
	// Gate is the gate's last report.
	Gate string
	// Earlier counts the changes that History leaves out.
	Earlier int
	// Edit is what the form holds. It comes back with a Preview or a Problem.
	Edit    evolve.Edit
	Preview *preview
	Problem string
}

func showRule(v *visit) error { return renderRule(v, rulePage{}) }

func renderRule(v *visit, page rulePage) (err error) {
	if page.ShownRule, err = v.e.Rule(v.ctx, v.r.PathValue("id")); err != nil {
		return err
	}
	for _, event := range page.History {
		page.Gate = cmp.Or(event.Gate, page.Gate)
	}
	slices.Reverse(page.History)
	page.Earlier = max(len(page.History)-pageSize, 0)
	page.History = page.History[:len(page.History)-page.Earlier]
	if page.Edit.Rule == "" {
		page.Edit.Sources = map[string]string{}
	}
	page.Edit.Method, page.Edit.Sentence = cmp.Or(page.Edit.Method, page.Method), cmp.Or(page.Edit.Sentence, page.Sentence)
	for _, m := range page.Matchers {
		if _, typed := page.Edit.Sources[m.ID]; !typed {
			page.Edit.Sources[m.ID] = m.Source
		}
	}
	return v.render("rule", "Rule "+page.ID, page)
}

// changed returns a field, or "" if it is as the form first showed it. So a form that has stood
// open takes back no one else's edit.
func (v *visit) changed(field string) string {
	if v.value(field) == v.value("shown."+field) {
		return ""
	}
	return v.value(field)
}

func editRule(v *visit) (err error) {
	page, before := rulePage{Edit: evolve.Edit{
		Rule: v.r.PathValue("id"), Method: clip(v.changed("method"), maxMethod), Sentence: clip(v.changed("sentence"), maxSentence),
		Sources: map[string]string{}, Force: v.value("force") != "",
	}}, v.e.Policy().Revision
	for field := range v.r.PostForm {
		if id, isSource := strings.CutPrefix(field, "source."); isSource {
			page.Edit.Sources[id] = v.value(field)
		}
	}
	if v.value("do") == "save" {
		var revision int64
		if revision, err = v.e.EditRule(v.ctx, v.who.Actor, page.Edit); err == nil {
			return v.done(v.base()+"rules/"+page.Edit.Rule, "The rule is saved.", before, revision)
		}
	} else {
		page.Preview, err = previewOf(v.e.PreviewEdit(v.ctx, page.Edit))
	}
	if page.Problem, err = v.complaint(err); err != nil {
		return err
	}
	return renderRule(v, page)
}

func stageRule(v *visit) (err error) {
	id, stage, before := v.r.PathValue("id"), v.value("stage"), v.e.Policy().Revision
	var revision int64
	if stage == "approve" {
		revision, err = v.e.Approve(v.ctx, v.who.Actor, id)
	} else {
		revision, err = v.e.SetStage(v.ctx, v.who.Actor, id, rule.Stage(stage))
	}
	if err != nil {
		return err
	}
	entry, _ := v.e.Policy().Entry(id)
	return v.done(v.base()+"rules/"+id, "The rule's stage is now "+string(entry.Stage)+".", before, revision)
}
