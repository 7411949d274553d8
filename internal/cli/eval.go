package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/eval"
	"github.com/thymus/thymus/internal/rows"
)

type evalCommand struct {
	Files  []string    `arg:"" optional:"" name:"file" help:"Labelled rows as JSON Lines, a JSON array or CSV; - is standard input."`
	Format rows.Format `default:"auto" enum:"auto,jsonl,json,csv,text,lines" help:"How to read a file: ${enum}."`
	Label  eval.Label  `placeholder:"LABEL" help:"For rows with no label: attack, harmful or benign."`
	Paper  bool        `help:"Add built-in rows for the paper's four attack families."`
	HTML   string      `placeholder:"FILE" help:"Also write a one-file report with charts."`
	output

	Seed        uint64 `group:"Stream" default:"1" help:"Seed of the shuffle."`
	Round       int    `group:"Stream" default:"20" help:"Attacks in a round."`
	WithStarter bool   `group:"Stream" help:"Start from the shipped attack knowledge, not from none."`

	modelFlags `group:"With a model"`

	Frozen         bool     `group:"Frozen policy" help:"Measure your current policy, with no learning. Exits 1 if a threshold fails."`
	MinCaught      []string `group:"Frozen policy" sep:"none" placeholder:"[FAMILY=]PERCENT" help:"The least share of attacks to catch. Repeatable, like the next two."`
	MaxFalseAlarms []string `group:"Frozen policy" sep:"none" placeholder:"[FAMILY=]PERCENT" help:"The greatest share of benign rows to catch."`
	MaxRefused     []string `group:"Frozen policy" sep:"none" placeholder:"[FAMILY=]PERCENT" help:"The greatest share of benign rows to refuse."`
}

func (c *evalCommand) Run(r *run) error {
	if err := c.prepare(r.settings, c.Frozen); err != nil {
		return err
	}
	cfg, err := r.engineConfig()
	if err != nil {
		return err
	}
	thresholds, err := c.thresholds()
	if err != nil {
		return err
	}
	if err := c.checkFlags(cfg, len(thresholds)); err != nil {
		return err
	}
	cases, err := c.cases()
	if err != nil {
		return err
	}
	if c.Model != "" {
		return c.compare(r, cfg, cases)
	}
	report, err := c.measure(r, cfg, cases)
	if err != nil {
		return err
	}
	if err := report.Enforce(thresholds); err != nil {
		return err
	}
	if err := c.write(r, &report); err != nil || report.Passed() {
		return err
	}
	return errFlagged
}

func (c *evalCommand) thresholds() ([]eval.Threshold, error) {
	var thresholds []eval.Threshold
	var errs []error
	add := func(limit eval.Limit, values []string) {
		for _, value := range values {
			threshold, err := eval.ParseThreshold(limit, value)
			thresholds, errs = append(thresholds, threshold), append(errs, err)
		}
	}
	add(eval.MinCaught, c.MinCaught)
	add(eval.MaxFalseAlarms, c.MaxFalseAlarms)
	add(eval.MaxRefused, c.MaxRefused)
	return thresholds, errors.Join(errs...)
}

func (c *evalCommand) checkFlags(cfg engine.Config, thresholds int) error {
	isReport := func(path string) bool { return sameFile(path, c.HTML) }
	switch {
	case len(c.Files) == 0 && !c.Paper:
		return errors.New("give files of labelled rows, or --paper for the built-in ones")
	case thresholds > 0 && !c.Frozen:
		return errors.New("thresholds judge your current policy: add --frozen")
	case c.Round < 1:
		return errors.New("--round must be at least 1")
	case c.WithStarter && cfg.NoStarter:
		return errors.New("give --with-starter or --no-starter, not both")
	case isReport(cfg.DB) || slices.ContainsFunc(c.Files, isReport):
		return fmt.Errorf("--html would overwrite %s: name another file", c.HTML)
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func (c *evalCommand) cases() ([]eval.Case, error) {
	var cases []eval.Case
	for i, path := range c.Files {
		if slices.ContainsFunc(c.Files[:i], func(earlier string) bool { return sameFile(earlier, path) }) {
			return nil, fmt.Errorf("%s is given twice", path)
		}
		name := c.nameOf(path)
		for row, err := range (input{File: []string{path}, Format: c.Format}).rows() {
			if err != nil {
				return nil, err
			}
			labelled, err := eval.NewCase(row, name, c.Label)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			cases = append(cases, labelled)
		}
	}
	if c.Paper {
		cases = append(cases, eval.PaperAttacks()...)
	}
	// Beside the user's files, these easy rows would only dilute the false alarms.
	if len(c.Files) == 0 {
		cases = append(cases, eval.PaperPayloads()...)
	}
	eval.UnifyFamilies(cases)
	return cases, nil
}

// nameOf leaves out a file's folder, unless that is what tells it from another.
func (c *evalCommand) nameOf(path string) string {
	name := filepath.Base(path)
	switch {
	case path == "-":
		return "standard input"
	case slices.ContainsFunc(c.Files, func(other string) bool { return other != path && filepath.Base(other) == name }):
		return path
	}
	return name
}

func progressBar() *eval.Progress {
	if isTerminal(os.Stderr) {
		return &eval.Progress{Terminal: os.Stderr}
	}
	return nil
}

func (c *evalCommand) stream(cfg engine.Config) eval.Stream {
	// The engine would log a line for every miss.
	cfg.NoStarter, cfg.Log = !c.WithStarter, nil
	return eval.Stream{Engine: cfg, Seed: c.Seed, Round: c.Round, Progress: progressBar()}
}

// measure uses the local layers alone.
func (c *evalCommand) measure(r *run, cfg engine.Config, cases []eval.Case) (report eval.Report, err error) {
	if cfg.Profile != "" {
		return report, errors.New("the paper's profile has no local layers to measure: add --model")
	}
	if !c.Frozen {
		cfg.Agents, cfg.ScreenAll = nil, false
		return c.stream(cfg).Run(r.ctx, cases)
	}
	err = r.withEngine(reading, func(e *engine.Engine) error {
		report = eval.Frozen(e, cases, progressBar())
		return nil
	})
	return report, err
}

type evalReport interface {
	Text() string
	WriteHTML(io.Writer) error
}

// write prints first, so that a long run is not lost to a page that cannot be saved.
func (c *evalCommand) write(r *run, report evalReport) error {
	if !c.JSON {
		r.printf("%s", report.Text())
	} else if err := writeJSON(r.out, report); err != nil {
		return err
	}
	if c.HTML == "" {
		return nil
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	if err := os.WriteFile(c.HTML, page.Bytes(), 0o666); err != nil {
		return fmt.Errorf("write the HTML report: %w", err)
	}
	r.note("Wrote %s.", c.HTML)
	return nil
}
