package cli

import (
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rows"
)

type checkCommand struct {
	input
	output
}

func (c *checkCommand) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		counts, total := map[chat.Action]int{}, 0
		for row, err := range inspectAll(c.rows(), e.Inspect) {
			if err != nil {
				return err
			}
			counts[row.decision.Action]++
			total++
			if err := c.print(r, row.Row, row.decision); err != nil {
				return err
			}
		}
		if total > 1 && !c.JSON {
			r.note("%d rows: %d allowed, %d constrained, %d refused", total, counts[chat.Allow], counts[chat.Constrain], counts[chat.Refuse])
		}
		if counts[chat.Allow] < total {
			return errFlagged
		}
		return nil
	})
}

func (c *checkCommand) print(r *run, row rows.Row, decision chat.Decision) error {
	if c.JSON {
		return writeJSON(r.out, row.Result(decision))
	}
	fields := []string{string(decision.Action)}
	if c.Text == nil {
		fields = []string{rowName(row), fields[0]}
	}
	if len(decision.Matches) > 0 {
		m := decision.Matches[0]
		fields = append(fields, m.Rule+": "+m.Reason)
	}
	if len(decision.Uninspected) > 0 {
		fields = append(fields, "not inspected: "+clip(strings.Join(decision.Uninspected, ", "), 80))
	}
	r.printf("%s\n", strings.Join(fields, "\t"))
	return nil
}
