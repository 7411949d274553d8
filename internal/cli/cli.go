// Package cli is the thymus command, with a file for each subcommand.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/thymus/thymus/internal/rule"
	"github.com/thymus/thymus/internal/text"
)

type commands struct {
	settings

	Serve    serveCommand    `cmd:"" help:"Guard model APIs, and serve the check API and the console."`
	Check    checkCommand    `cmd:"" help:"Say what would happen to prompts. Exits 0 if all are allowed, 1 if not."`
	Learn    learnCommand    `cmd:"" help:"Teach attacks, or normal requests."`
	Explain  explainCommand  `cmd:"" help:"Show why a prompt or a past decision got its action."`
	Rules    rulesCommand    `cmd:"" help:"List, show, add and stage rules, and roll changes back."`
	Simulate simulateCommand `cmd:"" help:"Test rules offline with variants and look-alikes. Exits 1 if one escapes or matches."`
	Review   reviewCommand   `cmd:"" help:"Answer reports, appeals and held rules."`
	Report   reportCommand   `cmd:"" help:"Count what was refused, by which rules, and at what cost."`
	Erase    eraseCommand    `cmd:"" help:"Delete what is stored about one end user."`
	Console  consoleCommand  `cmd:"" help:"Print a link that signs a browser in to the console."`
	Token    tokenCommand    `cmd:"" help:"Add, list and revoke the admin API's tokens."`
	Pack     packCommand     `cmd:"" help:"Share rules between installations, as signed packs."`
	Backup   backupCommand   `cmd:"" help:"Write a snapshot of the whole database, while servers run."`
	Restore  restoreCommand  `cmd:"" help:"Load a backup into an empty database, SQLite or PostgreSQL."`
	Eval     evalCommand     `cmd:"" help:"Measure misses and false alarms on labelled prompts. Never changes your policy."`
	Demo     demoCommand     `cmd:"" help:"Watch Thymus miss an attack, learn it and stop its relatives, offline."`
	Doctor   doctorCommand   `cmd:"" help:"Check the settings, the database, the upstream and the agents' models. Exits 1 on a problem."`
	Version  versionCommand  `cmd:"" help:"Print the version."`
}

// The exit codes.
const (
	exitOK      = 0
	exitFlagged = 1
	exitError   = 2
)

// errFlagged ends a command that worked, and found something that its caller will want
// to branch on.
var errFlagged = errors.New("flagged")

// run is what every command is given.
type run struct {
	*settings
	// parsed is the command line as it was first read.
	parsed *invocation
	args   []string
	ctx    context.Context
	out    *bufio.Writer
	log    *slog.Logger
}

// Main runs the command in os.Args and returns its exit code.
func Main() int {
	for _, variable := range os.Environ() {
		// An empty variable, as a Compose file leaves for a missing one, sets nothing.
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "THYMUS_") && value == "" {
			_ = os.Unsetenv(name) // It was just listed.
		}
	}
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	in, err := parse(args, "")
	if err != nil {
		return fail(err)
	}
	r := &run{&in.settings, in, args, context.Background(), bufio.NewWriter(os.Stdout), in.logger()}
	err = in.kong.Run(r)
	if flushed := r.out.Flush(); flushed != nil {
		err = flushed
	}
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFlagged):
		return exitFlagged
	}
	return fail(err)
}

// invocation is a command line, with the settings that apply to it.
type invocation struct {
	commands
	kong *kong.Context
	// apps names the applications, the default one first.
	apps []string
}

// parse gives the settings of an application, or if that is "" of the one that --app names.
func parse(args []string, app string) (*invocation, error) {
	in, config := new(invocation), new(configFile)
	parser := kong.Must(&in.commands, kong.Name("thymus"), kong.Resolvers(config), kong.Vars(serveDefaults), kong.Vars(retentionDefaults), kong.Vars(agentDefaults), kong.Vars(evolutionDefaults),
		kong.Description("A jailbreak defence for LLM applications that learns from the attacks that get through."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}))
	var err error
	if in.kong, err = parser.Parse(args); config.err != nil {
		return nil, config.err
	} else if err != nil {
		return nil, fmt.Errorf("%w; see thymus --help", err)
	}
	in.App, in.apps = cmp.Or(app, in.App), append([]string{rule.DefaultApp}, slices.Sorted(maps.Keys(config.apps))...)
	if err := in.gatherSecrets(config.apps); err != nil {
		return nil, err
	}
	if in.App == rule.DefaultApp {
		return in, nil
	}
	if !slices.Contains(in.apps, in.App) {
		return nil, fmt.Errorf("there is no application %q: name it under %s in the file that --config gives; there is only %s", in.App, appsKey, strings.Join(in.apps, ", "))
	}
	return in, in.become(in.App, config.apps[in.App])
}

// serving returns serve's settings, which doctor has too.
func (in *invocation) serving() *serveCommand {
	if in.kong.Selected().Name == "doctor" {
		return &in.Doctor.Serve
	}
	return &in.Serve
}

func fail(err error) int {
	fmt.Fprintln(os.Stderr, "thymus:", text.Visible(err.Error()))
	return exitError
}

// printf writes to standard output, whose errors Main reports.
func (r *run) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format, args...) }

// note tells the user something on standard error, which is never data.
func (r *run) note(format string, args ...any) {
	_ = r.out.Flush() // Main reports any error.
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

// output is the flag of every command that prints data.
type output struct {
	JSON bool `help:"Print JSON, an object per line."`
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// clip returns the start of s, safe for a terminal.
func clip(s string, width int) string {
	runes := []rune(text.Printable(s[:min(len(s), 16*width)]))
	if len(runes) <= width && len(s) <= 16*width {
		return string(runes)
	}
	return string(runes[:min(len(runes), width-1)]) + "…"
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
