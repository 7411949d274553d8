package cli

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/thymus/thymus/internal/engine"
)

type backupCommand struct {
	File    string `arg:"" help:"The file to write."`
	Replace bool   `help:"Replace the file, if it is an earlier backup."`
	output
}

func (c *backupCommand) Run(r *run) error {
	cfg, err := r.engineConfig()
	if err != nil {
		return err
	}
	// An interrupted backup leaves no partial file.
	ctx, stop := signal.NotifyContext(r.ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	var contents engine.BackupContents
	err = writeFile(c.File, 0o600, c.Replace && mayReplace(c.File, engine.BackupMagic), func(w io.Writer) error {
		contents, err = engine.Backup(ctx, cfg.DB, w)
		return err
	})
	if err != nil {
		return err
	}
	return printContents(r, c.output, "Wrote "+c.File, contents)
}

type restoreCommand struct {
	File string `arg:"" help:"The backup."`
	output
}

func (c *restoreCommand) Run(r *run) error {
	cfg, err := r.engineConfig()
	if err != nil {
		return err
	}
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: a backup is read twice, to check it and to load it", c.File)
	}
	contents, err := engine.Restore(r.ctx, cfg.DB, file, info.Size())
	if err != nil {
		return err
	}
	return printContents(r, c.output, "Restored "+c.File, contents)
}

func printContents(r *run, o output, done string, contents engine.BackupContents) error {
	if o.JSON {
		return writeJSON(r.out, contents)
	}
	count := func(table, noun string) string { return plural(int(contents.Rows[table]), noun) }
	r.printf("%s, of schema %d, with %s, %s, %s, %s and %s.\n", done, contents.Schema, count("placements", "rule"),
		count("revisions", "revision"), count("incidents", "incident"), count("decisions", "decision"), count("tokens", "token"))
	return nil
}
