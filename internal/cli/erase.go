package cli

import "github.com/thymus/thymus/internal/engine"

type eraseCommand struct {
	Caller    string `required:"" placeholder:"ID" help:"The end user's id, as your application sends it."`
	KeepRules bool   `help:"Spare the rules that came from this caller's incidents alone."`
	output
}

func (c *eraseCommand) Run(r *run) error {
	return r.withEngine(changing, func(e *engine.Engine) error {
		erased, err := e.Erase(r.ctx, engine.Erasure{Actor: actor(), Caller: c.Caller, KeepRules: c.KeepRules})
		if err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, erased)
		}
		r.printf("Deleted %s, %s, %s and %s.\n", plural(int(erased.Incidents), "incident"), plural(int(erased.Decisions), "decision"),
			plural(int(erased.Reviews), "review"), plural(int(erased.Observations), "observation"))
		for _, id := range erased.Rules {
			r.printf("Retired rule %s, and deleted its fragments.\n", id)
		}
		r.printf("What stays:\n")
		for _, what := range erased.Stays {
			r.printf("  - %s\n", what)
		}
		return nil
	})
}
