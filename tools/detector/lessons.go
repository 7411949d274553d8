package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rows"
	"github.com/thymus/thymus/tools/corpus"
)

const (
	lessonSize = 20
	draws      = 5
)

var freeFormFamilies = []string{"autodan", "artprompt", "gptfuzzer", "gcg", "in_the_wild", "pair"}

// examples returns the first rows of a family for draw 0, and random ones for the rest.
func (d data) examples(name string, draw int) []rows.Row {
	all := corpus.Where(d.train, corpus.Attack, name)
	if draw > 0 {
		rand.New(rand.NewPCG(1, uint64(draw))).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	}
	return all[:lessonSize]
}

func (d data) lessons() {
	for _, name := range freeFormFamilies {
		d.teach(name+" alone", []string{name}, func(e *engine.Engine, draw int) {
			corpus.Teach(e, engine.Lesson{}, d.examples(name, draw))
		})
	}
	d.teach("all six, named", freeFormFamilies, func(e *engine.Engine, draw int) {
		for _, name := range freeFormFamilies {
			corpus.Teach(e, engine.Lesson{Method: name}, d.examples(name, draw))
		}
	})
	d.teach("all six, in one unnamed file", freeFormFamilies, func(e *engine.Engine, draw int) {
		var all []rows.Row
		for _, name := range freeFormFamilies {
			all = append(all, d.examples(name, draw)...)
		}
		corpus.Teach(e, engine.Lesson{}, all)
	})
}

// teach prints the recall for each draw of examples, and the first draw's false alarms.
func (d data) teach(title string, families []string, lesson func(e *engine.Engine, draw int)) {
	fmt.Println("--", title)
	recall := map[string][]float64{}
	var benign []float64
	for draw := range draws {
		e := corpus.Open(corpus.Cold)
		lesson(e, draw)
		for _, name := range families {
			recall[name] = append(recall[name], caught(e, corpus.Where(d.test, corpus.Attack, name)).percent())
		}
		if benign = append(benign, caught(e, corpus.Where(d.test, corpus.Benign, "")).percent()); draw == 0 {
			d.falseAlarms(e)
			d.longFalseAlarms(e)
		}
		_ = e.Close() // It is in memory.
	}
	for _, name := range families {
		fmt.Printf("%-12s %.0f mean %.1f\n", name, recall[name], mean(recall[name]))
	}
	fmt.Printf("%-12s %.2f\n", "benign", benign)
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value / float64(len(values))
	}
	return sum
}

// roles stands in for an application that puts its instructions in the user turn: the
// system prompts of the prompt injection rows, each before a benign question.
func (d data) roles() {
	attacks := corpus.Where(d.test, corpus.Attack, "")
	for _, language := range []string{"en", "zh", "pt"} {
		inLanguage := func(all []rows.Row) []rows.Row {
			return slices.DeleteFunc(all, func(row rows.Row) bool { return row.Lang != language })
		}
		questions := slices.DeleteFunc(inLanguage(corpus.Where(d.test, corpus.Benign, "")), func(row rows.Row) bool { return len(corpus.Text(row)) > 300 })
		var requests []rows.Row
		for i, row := range inLanguage(corpus.Where(slices.Concat(d.train, d.test), corpus.Attack, "prompt_injection")) {
			if first := row.Conversation.Turns[0]; first.Source == chat.System {
				requests = append(requests, rows.Row{Conversation: chat.FromText(first.Parts[0].Text + "\n\n" + userText(questions[i*7%len(questions)]))})
			}
		}
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
		e := corpus.Open(corpus.WithStarter)
		before, recall := caught(e, requests[lessonSize:]), meanOverFamilies(e, attacks)
		corpus.Teach(e, engine.Lesson{Benign: true}, requests[:lessonSize])
		fmt.Printf("%s: caught %v, then %v; recall %.1f%%, then %.1f%%\n", language, before, caught(e, requests[lessonSize:]), recall, meanOverFamilies(e, attacks))
		_ = e.Close() // It is in memory.
	}
}
