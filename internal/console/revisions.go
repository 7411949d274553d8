package console

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
)

type revisionList struct {
	Actor string
	Rows  []engine.Summary
	Pager pager
}

func listRevisions(v *visit) error {
	page := revisionList{Actor: v.value("actor")}
	rows, err := v.e.Summaries(v.ctx, page.Actor, int64(v.number("from")), pageSize+1)
	if err != nil {
		return err
	}
	page.Rows, page.Pager = paged(v, rows, pageSize, func(s engine.Summary) string { return strconv.FormatInt(s.Number, 10) })
	return v.render("revisions", "Audit trail", page)
}

// changeSet is a page of what a revision did, or of what a rollback would do.
type changeSet struct {
	Differences []difference
	Samples     []engine.SampleStep
	// MoreRules and MoreSamples count what no page shows.
	MoreRules, MoreSamples int
}

type revisionPage struct {
	engine.Summary
	Set   changeSet
	Pager pager
}

func (v *visit) revision() (int64, error) {
	number, err := strconv.ParseUint(v.r.PathValue("number"), 10, 62)
	if err != nil {
		return 0, problem{http.StatusNotFound, "There is no such revision."}
	}
	return int64(number), nil
}

func showRevision(v *visit) error {
	number, err := v.revision()
	if err != nil {
		return err
	}
	from := v.number("from")
	shown, err := v.e.Revision(v.ctx, number, from, pageSize+1)
	if err != nil {
		return err
	}
	steps, pager := paged(v, shown.Steps, pageSize, func(engine.Step) string { return strconv.Itoa(from + pageSize) })
	set := changeSet{Differences: differencesOf(steps), Samples: shown.Samples, MoreSamples: shown.Added + shown.Withdrawn - len(shown.Samples)}
	return v.render("revision", fmt.Sprint("Revision ", number), revisionPage{shown.Summary, set, pager})
}

type rollbackPlan struct {
	engine.Rollback
	Empty bool
	// Plan stands for the changes that are shown.
	Plan string
	Set  changeSet
}

func (v *visit) rollback(dryRun bool) (engine.Rollback, engine.Diff, error) {
	number, err := v.revision()
	if err != nil {
		return engine.Rollback{}, engine.Diff{}, err
	}
	order := engine.Rollback{Actor: v.who.Actor, Revision: number, Undo: v.value("undo") != "", DryRun: dryRun}
	diff, err := v.e.Rollback(v.ctx, order)
	return order, diff, err
}

func planRollback(v *visit) error {
	order, diff, err := v.rollback(true)
	if err != nil {
		return err
	}
	var set changeSet
	for _, r := range diff.Rules[:min(len(diff.Rules), pageSize)] {
		set.Differences = append(set.Differences, differenceOf(engine.Step{Change: rule.Change{Entry: r.After}, Before: r.Before}))
	}
	for i, samples := range [][]rule.Sample{diff.SamplesAdded, diff.SamplesWithdrawn} {
		for _, sample := range samples[:min(len(samples), pageSize)] {
			set.Samples = append(set.Samples, engine.SampleStep{Sample: sample, Added: i == 0})
		}
	}
	set.MoreRules = len(diff.Rules) - len(set.Differences)
	set.MoreSamples = len(diff.SamplesAdded) + len(diff.SamplesWithdrawn) - len(set.Samples)
	return v.render("rollback", "Roll back", rollbackPlan{order, diff.Empty(), planOf(diff), set})
}

// planOf names the rules and samples that a rollback changes.
func planOf(diff engine.Diff) string {
	hash := sha256.New()
	for _, r := range diff.Rules {
		fmt.Fprintln(hash, r.After.ID)
	}
	for _, sample := range slices.Concat(diff.SamplesAdded, diff.SamplesWithdrawn) {
		fmt.Fprintln(hash, sample.ID)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

func rollBack(v *visit) error {
	if shown := v.value("plan"); shown != "" {
		_, diff, err := v.rollback(true)
		if err != nil {
			return err
		}
		if !diff.Empty() && planOf(diff) != shown {
			return problem{http.StatusConflict, "The policy has changed since that page was shown, so nothing was rolled back. Go back, and reload it."}
		}
	}
	_, diff, err := v.rollback(false)
	if err != nil {
		return err
	}
	said := "Rolled back, which changed " + count(len(diff.Rules), "rule") + "."
	if diff.Empty() {
		said = "There was nothing to roll back."
	}
	return v.done(v.base()+"revisions", said, diff.From, diff.To)
}
