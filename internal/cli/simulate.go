package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/evolve"
)

type simulateCommand struct {
	output
	Rule  string `arg:"" optional:"" help:"The rule's id. The default is every rule that was compiled from an example."`
	Apply bool   `help:"Widen rules for the variants that escape, and narrow them for the look-alikes that match."`
}

func (c *simulateCommand) Run(r *run) error {
	// Even --apply has nothing to write to a database that does not exist.
	return r.withEngine(reading, func(e *engine.Engine) error {
		before := e.Policy().Revision
		simulated, err := e.Simulate(r.ctx, c.Rule, c.Apply, actor())
		if err != nil {
			return err
		}
		failed, unreworded := 0, 0
		for _, result := range simulated.Rules {
			if result.Failed() {
				failed++
			}
			if result.ModelError != "" {
				unreworded++
			}
			if err := c.print(r, result, simulated.Revision); err != nil {
				return err
			}
		}
		c.conclude(r, simulated, failed, before)
		switch {
		case unreworded > 0:
			return fmt.Errorf("the agent model's variants are incomplete for %s; see thymus doctor", plural(unreworded, "rule"))
		case failed > 0:
			return errFlagged
		}
		return nil
	})
}

func (c *simulateCommand) print(r *run, result engine.SimulatedRule, revision int64) error {
	if c.JSON {
		return writeJSON(r.out, struct {
			engine.SimulatedRule
			Failed   bool  `json:"failed"`
			Revision int64 `json:"revision"`
		}{result, result.Failed(), revision})
	}
	r.printf("%s\t%s\n", result.Rule, result.Summary())
	var others []string
	for _, attempt := range slices.Concat(result.Variants, result.Lookalikes) {
		if attempt.Match == evolve.NoMatch && attempt.Action != chat.Allow {
			others = append(others, fmt.Sprintf("%s (%s)", attempt.Name, attempt.Action))
		}
	}
	if len(others) > 0 {
		r.printf("  Other rules act on: %s.\n", strings.Join(others, ", "))
	}
	if result.ModelError != "" {
		r.printf("  The model failed: %s.\n", clip(result.ModelError, 400))
	}
	return nil
}

func (c *simulateCommand) conclude(r *run, simulated engine.Simulated, failed int, before int64) {
	if len(simulated.Rules) == 0 {
		r.note("No rule was compiled from an example, so there is nothing to simulate. Teach one with thymus learn.")
		return
	}
	if c.JSON {
		return
	}
	r.printf("%s simulated, %d with an escape or a matching look-alike.\n", plural(len(simulated.Rules), "rule"), failed)
	switch {
	case c.Apply && simulated.Revision != before:
		r.printf("Revision %d is in force.\n", simulated.Revision)
	case c.Apply:
		r.printf("Nothing was changed.\n")
	case failed > 0:
		r.printf("Nothing was changed; --apply repairs what it can.\n")
	}
}
