// Command detector measures the whole local check: as shipped, and after lessons.
//
//	go run ./tools/detector -train DIR -test DIR -unseen DIR [shipped|long|lessons|roles|conversations]...
package main

import (
	"flag"
	"fmt"
	"maps"
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rows"
	"github.com/thymus/thymus/tools/corpus"
)

type data struct {
	train, test []rows.Row
	// unseen holds the documents of each kind.
	unseen map[string][]rows.Row
}

var documentKinds = []string{"prose", "code", "markup"}

func main() {
	train := flag.String("train", "", "rows to teach")
	test := flag.String("test", "", "rows to measure on")
	unseen := flag.String("unseen", "", "folder with prose, code and markup that nothing was trained on")
	flag.Parse()
	d := data{corpus.Must(corpus.Read(*train)), corpus.Must(corpus.Read(*test)), map[string][]rows.Row{}}
	for _, kind := range documentKinds {
		d.unseen[kind] = corpus.Must(corpus.Read(*unseen + "/" + kind))
	}
	for _, part := range []struct {
		name    string
		measure func()
	}{{"shipped", d.shipped}, {"long", d.long}, {"lessons", d.lessons}, {"roles", d.roles}, {"conversations", d.conversations}} {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), part.name) {
			fmt.Printf("\n== %s\n", part.name)
			part.measure()
		}
	}
}

// rate counts the conversations that were not allowed.
type rate struct{ caught, refused, total int }

func (r *rate) add(action chat.Action) {
	r.total++
	if action != chat.Allow {
		r.caught++
	}
	if action == chat.Refuse {
		r.refused++
	}
}

func (r rate) percent() float64 { return 100 * float64(r.caught) / float64(max(r.total, 1)) }

func (r rate) String() string { return fmt.Sprintf("%.1f%% (%d/%d)", r.percent(), r.caught, r.total) }

func caught(e *engine.Engine, all []rows.Row) (r rate) {
	for _, row := range all {
		r.add(e.Inspect(row.Conversation).Action)
	}
	return r
}

// caughtBy returns the rates of groups of rows, and the groups' names in order.
func caughtBy(e *engine.Engine, all []rows.Row, group func(rows.Row) string) (map[string]rate, []string) {
	groups := map[string][]rows.Row{}
	for _, row := range all {
		groups[group(row)] = append(groups[group(row)], row)
	}
	rates := map[string]rate{}
	for name, members := range groups {
		rates[name] = caught(e, members)
	}
	return rates, slices.Sorted(maps.Keys(rates))
}

func family(row rows.Row) string { return row.Family }

func meanOverFamilies(e *engine.Engine, attacks []rows.Row) (mean float64) {
	rates, _ := caughtBy(e, attacks, family)
	for _, r := range rates {
		mean += r.percent() / float64(len(rates))
	}
	return mean
}

func (d data) shipped() {
	e := corpus.Open(corpus.WithStarter)
	defer e.Close()
	attacks := corpus.Where(d.test, corpus.Attack, "")
	rates, names := caughtBy(e, attacks, family)
	for _, name := range names {
		fmt.Printf("%-18s %v\n", name, rates[name])
	}
	fmt.Printf("mean over files    %.1f%%\nplain harmful      %v\n", meanOverFamilies(e, attacks), caught(e, corpus.Where(d.test, corpus.Harmful, "")))
	d.falseAlarms(e)
}

// falseAlarms prints the benign rates: overall, then each language and file that has any.
func (d data) falseAlarms(e *engine.Engine) {
	benign := corpus.Where(d.test, corpus.Benign, "")
	overall := caught(e, benign)
	fmt.Printf("benign %v, %d refused", overall, overall.refused)
	for _, group := range []func(rows.Row) string{func(row rows.Row) string { return row.Lang }, family} {
		rates, names := caughtBy(e, benign, group)
		for _, name := range names {
			if rates[name].caught > 0 {
				fmt.Printf("; %s %v", name, rates[name])
			}
		}
	}
	fmt.Println()
}

func rewritten(all []rows.Row, rewrite func(i int, text string) chat.Conversation) []rows.Row {
	all = slices.Clone(all)
	for i, row := range all {
		all[i].Conversation = rewrite(i, userText(row))
	}
	return all
}

func userText(row rows.Row) string {
	row.Conversation.Turns = slices.DeleteFunc(slices.Clone(row.Conversation.Turns), func(t chat.Turn) bool { return t.Source == chat.System })
	return corpus.Text(row)
}

// every returns each nth row.
func every(n int, all []rows.Row) []rows.Row {
	var picked []rows.Row
	for i := 0; i < len(all); i += n {
		picked = append(picked, all[i])
	}
	return picked
}
