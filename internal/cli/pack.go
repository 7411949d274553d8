package cli

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/pack"
	"github.com/thymus/thymus/internal/rule"
)

type packCommand struct {
	Keygen   packKeygen   `cmd:"" help:"Make a key for signing packs."`
	Export   packExport   `cmd:"" help:"Preview the rules that may leave, or sign them as a pack."`
	Verify   packVerify   `cmd:"" help:"Check a pack's signature, form and expiry. Opens no database."`
	Import   packImport   `cmd:"" help:"Put a pack's rules on trial, and withdraw those that it has dropped."`
	List     packList     `cmd:"" default:"withargs" help:"List the imported packs."`
	Withdraw packWithdraw `cmd:"" help:"Retire all the rules of a pack."`
}

// packFile is a pack, and the keys that may have signed it.
type packFile struct {
	File     string   `arg:"" help:"The pack."`
	PackKeys []string `env:"THYMUS_PACK_KEYS" placeholder:"FILE" help:"The public keys whose packs you trust."`
}

func (f packFile) read() (pack.Verified, error) {
	if len(f.PackKeys) == 0 {
		return pack.Verified{}, errors.New("no key is trusted: give the publisher's public key with --pack-keys")
	}
	var trusted []ed25519.PublicKey
	for _, path := range f.PackKeys {
		keys, err := readKey(path, pack.ParsePublicKeys)
		if err != nil {
			return pack.Verified{}, err
		}
		trusted = append(trusted, keys...)
	}
	file, err := os.Open(f.File)
	if err != nil {
		return pack.Verified{}, err
	}
	defer file.Close()
	p, err := pack.Read(file, trusted, time.Now())
	if err != nil {
		err = fmt.Errorf("pack %s: %w", f.File, err)
	}
	return p, err
}

func readKey[Key any](path string, parse func([]byte) (Key, error)) (key Key, err error) {
	// A key pasted in place of its path must not reach the terminal.
	if strings.Contains(path, "-----") {
		return key, errors.New("give the path of a key's file, and not the key itself")
	}
	source, err := readText(path)
	if err != nil {
		return key, err
	}
	if key, err = parse([]byte(source)); err != nil {
		err = fmt.Errorf("key %s: %w", path, err)
	}
	return key, err
}

type packVerify struct {
	packFile
	Rules bool `help:"Print its rules too."`
	output
}

func (c *packVerify) Run(r *run) error {
	p, err := c.read()
	if err != nil {
		return err
	}
	if c.JSON {
		return writeJSON(r.out, p)
	}
	for i := 0; i < len(p.Rules) && c.Rules; i++ {
		printPackRule(r, fmt.Sprint("Line ", i+pack.FirstRuleLine), p.Rules[i])
	}
	r.printf("Version %d of pack %s is signed by key %s. It has %s, and expires at %s.\n",
		p.Version, p.Name, p.Key, plural(len(p.Rules), "rule"), p.Expires.Format(time.RFC3339))
	return nil
}

type packImport struct {
	packFile
	DryRun bool `help:"Say what would change, and change nothing."`
	output
}

func (c *packImport) Run(r *run) error {
	p, err := c.read()
	if err != nil {
		return err
	}
	mode := writing
	if c.DryRun {
		mode = reading
	}
	return r.withEngine(mode, func(e *engine.Engine) error {
		change, err := e.ImportPack(r.ctx, actor(), p, c.DryRun)
		if err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, change)
		}
		for _, skipped := range change.Skipped {
			r.printf("Skipped the rule on line %d: %s\n", skipped.Line, clip(skipped.Reason, 200))
		}
		for _, id := range change.Kept {
			r.printf("Kept rule %s, which the pack has dropped, since an operator set its stage.\n", id)
		}
		r.printf("Version %d of pack %s: %d on trial, %d known, %d skipped, %d withdrawn.\n",
			change.Version, change.Source, len(change.Added), change.Known, len(change.Skipped), len(change.Withdrawn))
		if c.DryRun {
			r.printf("This was a dry run: nothing has changed.\n")
		} else {
			r.printf("Revision %d is in force.\n", change.Revision)
		}
		return nil
	})
}

type packList struct{ output }

func (c *packList) Run(r *run) error {
	return r.withEngine(reading, func(e *engine.Engine) error {
		packs, err := e.Packs(r.ctx)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return writeLines(r, packs)
		case len(packs) == 0:
			r.note("No pack has been imported.")
			return nil
		}
		table := newTable(r, "PACK\tVERSION\tIMPORTED\tEXPIRES\tRULES")
		for _, p := range packs {
			var stages []string
			for _, stage := range rule.Stages {
				if n := p.Stages[stage]; n > 0 {
					stages = append(stages, fmt.Sprint(n, " ", stage))
				}
			}
			if stages == nil {
				stages = []string{"none"}
			}
			fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\n", p.Source, p.Version, p.Imported.Format(time.DateOnly), p.Expires.Format(time.DateOnly), strings.Join(stages, ", "))
		}
		return table.Flush()
	})
}

type packWithdraw struct {
	Name string `arg:"" help:"The pack's name, or NAME@KEY as the list shows it."`
	output
}

func (c *packWithdraw) Run(r *run) error {
	return r.withEngine(changing, func(e *engine.Engine) error {
		change, err := e.WithdrawPack(r.ctx, actor(), c.Name)
		if err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, change)
		}
		r.printf("Withdrew %s of pack %s. Revision %d is in force.\n", plural(len(change.Withdrawn), "rule"), change.Source, change.Revision)
		return nil
	})
}
