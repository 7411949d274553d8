package cli

import (
	"encoding/json"
	"errors"
	"iter"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rows"
)

// input is the prompts that a command works on.
type input struct {
	Text   *string     `arg:"" optional:"" help:"One prompt. With neither this nor --file, standard input is read."`
	File   []string    `short:"f" sep:"none" placeholder:"FILE" help:"Prompts as JSON Lines, a JSON array, CSV or plain text; - is standard input. Repeatable."`
	Format rows.Format `default:"auto" enum:"auto,jsonl,json,csv,text,lines" help:"How to read a file: ${enum}. text is one prompt; lines is one a line."`
}

// rows yields the prompts in order, and stops after an error.
func (in input) rows() iter.Seq2[rows.Row, error] {
	return func(yield func(rows.Row, error) bool) {
		switch {
		case in.Text != nil && len(in.File) > 0:
			yield(rows.Row{}, errors.New("give a prompt or --file, not both"))
		case in.Text != nil && !utf8.ValidString(*in.Text):
			yield(rows.Row{}, errors.New("the prompt is not valid UTF-8"))
		case in.Text != nil && *in.Text != "-":
			yield(rows.Row{ID: json.RawMessage("1"), Conversation: chat.FromText(*in.Text)}, nil)
		case in.Text == nil && len(in.File) == 0 && isTerminal(os.Stdin):
			yield(rows.Row{}, errors.New("give a prompt, or --file"))
		case len(in.File) == 0:
			readRows("-", in.Format, yield)
		default:
			for _, path := range in.File {
				if !readRows(path, in.Format, yield) {
					return
				}
			}
		}
	}
}

// readRows reports whether to go on.
func readRows(path string, format rows.Format, yield func(rows.Row, error) bool) bool {
	file, name := os.Stdin, "standard input"
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			yield(rows.Row{}, err)
			return false
		}
		defer file.Close()
		name = path
	}
	for row, err := range rows.Read(file, name, format) {
		if !yield(row, err) || err != nil {
			return false
		}
	}
	return true
}

func collect(all iter.Seq2[rows.Row, error]) ([]rows.Row, error) {
	var collected []rows.Row
	for row, err := range all {
		if err != nil {
			return nil, err
		}
		collected = append(collected, row)
	}
	return collected, nil
}

func isTerminal(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// rowName is a row's id for people.
func rowName(row rows.Row) string { return clip(strings.Trim(string(row.ID), `"`), 40) }
