// Command bench measures Thymus beside a bare proxy and its peers, and prints Markdown tables.
// It runs on Linux. docs/performance.md describes the method.
//
//	go run ./bench [-only proxy,check] [-peers=false] [-profile DIR] [-write]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// section is a part of the benchmark that can run alone.
type section struct {
	name    string
	measure func(*bench) []table
}

var sections = []section{
	{"proxy", (*bench).proxies},
	{"streams", (*bench).streams},
	{"check", (*bench).checks},
	{"guards", (*bench).guards},
	{"process", (*bench).processCosts},
	{"dialects", (*bench).dialects},
	{"commands", (*bench).commands},
	{"pages", (*bench).pages},
}

type options struct {
	only, rows, cache, profile string
	rules, rounds              int
	patience                   time.Duration
	peers, write               bool
	// shrink divides the amount of work, for the harness's own test.
	shrink int
}

// bench is one run.
type bench struct {
	options
	ctx context.Context
	// root is the checkout, scratch a folder that ends with the run, and binary the Thymus under test.
	root, scratch, binary string
	corpus                *corpus
	upstream              *upstream
}

func main() {
	log.SetFlags(log.Ltime)
	if role := os.Getenv(roleVariable); role != "" {
		os.Exit(playRole(role))
	}
	o := options{shrink: 1}
	cache, _ := os.UserCacheDir() // Without one, the folder is relative.
	flag.StringVar(&o.only, "only", "", "sections to run, of: "+strings.Join(sectionNames(), ","))
	flag.StringVar(&o.rows, "rows", "", "run only those rows of the sections proxy, check and commands whose name holds this")
	flag.StringVar(&o.cache, "cache", filepath.Join(cache, "thymus-bench"), "where the peers and the taught databases are kept")
	flag.StringVar(&o.profile, "profile", "", "write CPU profiles of Thymus's proxy and check into this folder")
	flag.IntVar(&o.rules, "rules", 10_000, "learned rules")
	flag.IntVar(&o.rounds, "rounds", 5, "rounds, of which the median is taken")
	flag.DurationVar(&o.patience, "patience", 15*time.Second, "how long a command may run")
	flag.BoolVar(&o.peers, "peers", true, "install and run the peers")
	flag.BoolVar(&o.write, "write", false, "also put the tables into "+reportPath)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func sectionNames() (names []string) {
	for _, s := range sections {
		names = append(names, s.name)
	}
	return names
}

// run goes on after a section that fails, and returns all the failures.
func run(ctx context.Context, o options, out io.Writer) error {
	chosen := sectionNames()
	if o.only != "" {
		chosen = strings.Split(o.only, ",")
	}
	for _, name := range chosen {
		if !slices.Contains(sectionNames(), name) {
			return fmt.Errorf("there is no section %q, only %s", name, strings.Join(sectionNames(), ", "))
		}
	}
	switch {
	case o.rounds < 1 || o.rules < 10:
		return errors.New("-rounds is at least 1, and -rules at least 10")
	case o.write && (o.rows != "" || o.profile != "" || !o.peers):
		return errors.New("-write takes whole sections, with the peers and without -profile")
	}
	scratch, err := os.MkdirTemp("", "thymus-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b := &bench{options: o, ctx: ctx, scratch: scratch, upstream: newUpstream()}
	defer b.upstream.Close()
	if err := attempt(b.prepare); err != nil {
		return err
	}
	var errs []error
	for _, s := range sections {
		if slices.Contains(chosen, s.name) && ctx.Err() == nil {
			if err := attempt(func() { b.report(s, out) }); err != nil {
				log.Printf("%s: %v", s.name, err)
				errs = append(errs, fmt.Errorf("section %s failed", s.name))
			}
		}
	}
	return errors.Join(append(errs, ctx.Err())...)
}

func (b *bench) prepare() {
	b.root = filepath.Dir(strings.TrimSpace(output(exec.CommandContext(b.ctx, "go", "env", "GOMOD"))))
	b.binary, b.cache = filepath.Join(b.scratch, "thymus"), must(filepath.Abs(b.cache))
	check(os.MkdirAll(b.cache, 0o700))
	if b.profile != "" {
		b.profile = must(filepath.Abs(b.profile))
		check(os.MkdirAll(b.profile, 0o755))
	}
	b.build(b.binary)
	b.corpus = readCorpus(strings.TrimSpace(output(exec.CommandContext(b.ctx, "go", "env", "GOROOT"))), b.shrink)
}

func (b *bench) build(binary string, flags ...string) {
	args := slices.Concat([]string{"build", "-C", b.root, "-o", binary}, flags, []string{"./cmd/thymus"})
	output(exec.CommandContext(b.ctx, "go", args...))
}

func (b *bench) report(s section, out io.Writer) {
	began, conditions := time.Now(), b.conditions()
	var markdown strings.Builder
	for _, t := range s.measure(b) {
		markdown.WriteString(t.String() + "\n")
	}
	markdown.WriteString(conditions + "\n")
	must(fmt.Fprintf(out, "## %s\n\n%s\n", s.name, &markdown))
	log.Printf("%s took %s", s.name, time.Since(began).Round(time.Second))
	if b.write {
		path := filepath.Join(b.root, reportPath)
		check(os.WriteFile(path, []byte(splice(string(must(os.ReadFile(path))), s.name, markdown.String())), 0o644))
	}
}

// scaled returns an amount of work.
func (b *bench) scaled(count int) int { return max(1, count/b.shrink) }

func (b *bench) wants(row string) bool { return strings.Contains(row, b.rows) }
