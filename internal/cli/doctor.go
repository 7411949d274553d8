package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/proxy"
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
	report(examineUpstream(r.ctx, r.Upstream, strings.TrimSpace(r.UpstreamKey)))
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
	cfg, err := r.serverConfig()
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

func examineUpstream(ctx context.Context, upstream, key string) finding {
	const check = "upstream"
	base, _ := proxy.ParseUpstream(upstream) // It has been checked.
	if base == nil {
		return warning(check, "there is none, so only the check API is served", "to guard a model, set --upstream to its base URL")
	}
	status, err := getStatus(ctx, base.JoinPath("models"), key)
	answered := fmt.Sprintf("%s answers GET %s/models with %d", base.Host, base.Path, status)
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden
	switch {
	case err != nil:
		return problem(check, fmt.Sprintf("%s cannot be reached: %v", base.Host, err), "start the server, or correct --upstream")
	case denied && key != "":
		return warning(check, answered, "check THYMUS_UPSTREAM_KEY")
	case denied:
		return healthy(check, answered+": it is reachable, and clients bring their own keys")
	case status/100 == 2:
		return healthy(check, answered)
	case status/100 == 3:
		return problem(check, answered, "give --upstream the final URL: redirects are not followed")
	case slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed}, status):
		return problem(check, answered, "check the path in --upstream; if this server just has no list of models, the proxy still works")
	}
	return problem(check, answered, "check the server's state, and the account's limits")
}

// getStatus goes the proxy's way: no redirect, and no proxy from the environment. Its errors
// leave out the URL, whose query may hold a key.
func getStatus(ctx context.Context, target *url.URL, key string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, doctorTimeout)
	defer cancel()
	request := (&http.Request{Method: http.MethodGet, URL: target, Header: http.Header{}}).WithContext(ctx)
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	return reply.StatusCode, nil
}
