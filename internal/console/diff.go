package console

import (
	"fmt"
	"strings"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rule"
)

// difference is how one rule changes.
type difference struct {
	rule.Change
	New    bool
	Fields []fieldChange
	// Lines has those of the matchers' sources that go, then those that come.
	Lines []lineChange
	// Same counts the lines that stay, and Cut those that change and are not shown.
	Same, Cut int
}

type fieldChange struct{ Name, Before, After string }

type lineChange struct {
	Added bool
	Kind  rule.Kind
	Text  string
}

const maxLines = 40

func differencesOf(steps []engine.Step) []difference {
	all := make([]difference, len(steps))
	for i, step := range steps {
		all[i] = differenceOf(step)
	}
	return all
}

func differenceOf(step engine.Step) difference {
	d, before := difference{Change: step.Change, New: step.Before == nil}, rule.Entry{}
	if !d.New {
		before = *step.Before
		for _, field := range []fieldChange{
			{"Stage", string(before.Stage), string(step.Stage)},
			{"Weight", fmt.Sprintf("%.2f", before.Weight), fmt.Sprintf("%.2f", step.Weight)},
			{"Canary share", fmt.Sprintf("%.0f%%", 100*before.Share), fmt.Sprintf("%.0f%%", 100*step.Share)},
			{"Hold", string(before.Hold), string(step.Hold)},
			{"Method", before.Method, step.Method},
			{"Sentence", before.Sentence, step.Sentence},
		} {
			if field.Before != field.After {
				d.Fields = append(d.Fields, field)
			}
		}
	}
	old, current := linesOf(before), linesOf(step.Entry)
	gone, come := without(old, current), without(current, old)
	for i := range come {
		come[i].Added = true
	}
	d.Same = len(current) - len(come)
	for _, lines := range [][]lineChange{gone, come} {
		shown := min(len(lines), maxLines)
		d.Lines, d.Cut = append(d.Lines, lines[:shown]...), d.Cut+len(lines)-shown
	}
	return d
}

func linesOf(entry rule.Entry) []lineChange {
	var lines []lineChange
	for _, m := range entry.Matchers {
		source := m.Readable()
		if m.Kind == rule.Model {
			source += " (" + m.ID + ")" // Or a head that was trained again would look the same.
		}
		for text := range strings.SplitSeq(source, "\n") {
			lines = append(lines, lineChange{Kind: m.Kind, Text: text})
		}
	}
	return lines
}

func without(lines, others []lineChange) (rest []lineChange) {
	excluded := map[lineChange]bool{}
	for _, line := range others {
		excluded[line] = true
	}
	for _, line := range lines {
		if !excluded[line] {
			rest = append(rest, line)
		}
	}
	return rest
}

// preview is a dry run as its template takes it.
type preview struct {
	engine.Preview
	Differences []difference
}

func previewOf(p engine.Preview, err error) (*preview, error) {
	if err != nil {
		return nil, err
	}
	return &preview{p, differencesOf(p.Steps[:min(len(p.Steps), pageSize)])}, nil
}
