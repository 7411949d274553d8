package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/text"
)

// doctorCommand takes serve's settings too, so that it examines what serve would run with.
type doctorCommand struct {
	output
	Serve serveCommand `embed:"" group:"As for serve"`
}

// doctorTimeout bounds each probe of a server, other than the agents' trials.
const doctorTimeout = 10 * time.Second

type health string

const (
	healthOK      health = "ok"
	healthWarning health = "warning"
	healthProblem health = "problem"
)

// finding is the result of one check. Fix is set unless it is ok.
type finding struct {
	Check  string `json:"check"`
	Status health `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func healthy(check, detail string) finding      { return finding{check, healthOK, detail, ""} }
func warning(check, detail, fix string) finding { return finding{check, healthWarning, detail, fix} }
func problem(check, detail, fix string) finding { return finding{check, healthProblem, detail, fix} }

func (c *doctorCommand) Run(r *run) error {
	problems := 0
	report := func(findings ...finding) {
		for _, f := range findings {
			if f.Status == healthProblem {
				problems++
			}
			c.print(r, f)
		}
	}
	cfg, err := r.engineConfig()
	cfg.Log = nil
	if err == nil {
		err = checkSettings(r)
	}
	if err != nil {
		for mistake := range strings.SplitSeq(err.Error(), "\n") {
			report(problem("config", mistake, "correct that setting, and run doctor again for the other checks"))
		}
		return errFlagged
	}
	database, stored := examineDatabase(r, cfg)
	report(healthy("config", "the settings are valid"), database)
	report(examineUpstreams(r)...)
	report(examineAgents(r, cfg, stored)...)
	if problems > 0 {
		return errFlagged
	}
	return nil
}

// print shows each finding at once, since the trials can take a while. Main reports any error.
func (c *doctorCommand) print(r *run, f finding) {
	if c.JSON {
		_ = writeJSON(r.out, f)
	} else if r.printf("%-8s %-11s %s\n", f.Status, f.Check, text.Printable(f.Detail)); f.Fix != "" {
		r.printf("%20s Fix: %s\n", "", f.Fix)
	}
	_ = r.out.Flush()
}

// checkSettings returns what serve would reject, and touches no database and no server.
func checkSettings(r *run) error {
	cfg, err := r.rereadConfig()
	if err != nil {
		return err
	}
	errs := []error{cfg.Validate()}
	for _, app := range cfg.Apps {
		app.Engine.DB, app.Engine.Log = engine.InMemory, nil
		errs = append(errs, app.Named(r.open(app.Engine, func(*engine.Engine) error { return nil })))
	}
	return errors.Join(errs...)
}
