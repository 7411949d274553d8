package cli

import (
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/pack"
	"github.com/thymus/thymus/internal/text"
)

type packKeygen struct {
	Name string `arg:"" help:"Writes NAME.key, which stays secret, and NAME.pub."`
	output
}

func (c *packKeygen) Run(r *run) error {
	private, public, id, err := pack.NewKey()
	if err != nil {
		return err
	}
	name := strings.TrimSuffix(c.Name, ".key")
	privatePath, publicPath := name+".key", name+".pub"
	if err := writeFile(privatePath, 0o600, false, content(private)); err != nil {
		return err
	}
	if err := writeFile(publicPath, 0o644, false, content(public)); err != nil {
		return errors.Join(err, os.Remove(privatePath))
	}
	if c.JSON {
		return writeJSON(r.out, map[string]string{"key": id, "private": privatePath, "public": publicPath})
	}
	r.printf("Made key %s. Keep %s secret, and give %s to those who import your packs.\n", id, privatePath, publicPath)
	return nil
}

type packExport struct {
	Name      string   `arg:"" help:"The pack's name."`
	Out       string   `and:"sign" placeholder:"FILE" help:"Write the pack here. Without it, this is a preview."`
	Key       string   `and:"sign" placeholder:"FILE" help:"The private key that signs it."`
	Approve   []string `placeholder:"ID" help:"Export this rule, whose fragments you have read in a preview."`
	Except    []string `placeholder:"ID" help:"Leave this rule out."`
	Version   int64    `placeholder:"N" help:"The default is one above the last export's."`
	ExpiresIn string   `default:"90d" placeholder:"TIME" help:"How long it can be imported (default ${default})."`
	DryRun    bool     `help:"Only preview, even with --out."`
	output
}

func (c *packExport) Run(r *run) error {
	life, err := engine.ParsePeriod(c.ExpiresIn)
	if err != nil {
		return err
	}
	export := engine.Export{Name: c.Name, Version: c.Version, Life: life, Approve: c.Approve, Except: c.Except}
	return r.withEngine(changing, func(e *engine.Engine) error {
		var exported engine.Exported
		if c.Out == "" || c.DryRun {
			exported, err = e.ExportPack(r.ctx, export)
		} else if export.Key, err = readKey(c.Key, pack.ParsePrivateKey); err == nil {
			err = writeFile(c.Out, 0o644, mayReplace(c.Out, pack.Magic), func(w io.Writer) error {
				if exported, err = e.ExportPack(r.ctx, export); err != nil {
					return err
				}
				return content(exported.File)(w)
			})
		}
		if err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, exported)
		}
		c.print(r, exported)
		return nil
	})
}

func (c *packExport) print(r *run, exported engine.Exported) {
	count := 0
	for _, choice := range exported.Choices {
		verdict := "stays here"
		if choice.Exported {
			verdict, count = "is exported", count+1
		}
		printPackRule(r, "Rule "+choice.ID+" "+verdict+": "+choice.Reason, choice.Rule)
	}
	if exported.File == nil {
		r.printf("Version %d of pack %s would have %d of %s. Nothing was written.\n", exported.Version, exported.Name, count, plural(len(exported.Choices), "rule"))
		r.printf("Add a rule that you have read with --approve ID, and write the pack with --key and --out.\n")
		return
	}
	r.printf("Wrote version %d of pack %s to %s, with %d of %s. It expires at %s.\n",
		exported.Version, exported.Name, c.Out, count, plural(len(exported.Choices), "rule"), exported.Expires.Format(time.RFC3339))
}

// printPackRule prints a heading, and all of a rule's text.
func printPackRule(r *run, heading string, travelling pack.Rule) {
	if travelling.Source != "" {
		heading += " [" + travelling.Method + ", " + travelling.Kind.Noun() + "]"
	}
	r.printf("%s\n", heading)
	for line := range strings.Lines(travelling.Source) {
		r.printf("  | %s\n", text.Printable(line))
	}
}
