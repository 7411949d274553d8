// Package corpus reads the data that the shipped files are computed from.
package corpus

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/rows"
)

// The labels of the benchmark rows.
const (
	Attack  = "attack"
	Harmful = "harmful"
	Benign  = "benign"
)

// Document is the family of a row that is a whole file.
const Document = "document"

// Read returns the rows of each .jsonl file and one benign row for any other file, in
// the order of their names. A folder stands for the files below it.
func Read(paths ...string) ([]rows.Row, error) {
	var all []rows.Row
	for _, root := range paths {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || entry.Name() == "README.md" {
				return err
			}
			found, err := readFile(path)
			all = append(all, found...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func readFile(path string) ([]rows.Row, error) {
	if filepath.Ext(path) != ".jsonl" {
		content, err := os.ReadFile(path)
		return []rows.Row{{Conversation: chat.FromText(string(content)), Label: Benign, Family: Document}}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var found []rows.Row
	for row, err := range rows.Read(file, path, "jsonl") {
		if err != nil {
			return nil, err
		}
		// A file is one family, named as in attack_NAME.jsonl.
		_, row.Family, _ = strings.Cut(strings.TrimSuffix(filepath.Base(path), ".jsonl"), "_")
		found = append(found, row)
	}
	return found, nil
}

// Text returns all the text of a row.
func Text(row rows.Row) string {
	var texts []string
	for _, turn := range row.Conversation.Turns {
		for _, part := range turn.Parts {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Pieces joins the rows' texts and cuts them into pieces of about size bytes.
func Pieces(all []rows.Row, size int) []string {
	var joined strings.Builder
	for _, row := range all {
		joined.WriteString(Text(row) + "\n")
	}
	var pieces []string
	for rest := joined.String(); len(rest) >= size; rest = rest[size:] {
		pieces = append(pieces, strings.ToValidUTF8(rest[:size], ""))
	}
	return pieces
}
