package rows

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// Format says how a file holds its rows.
type Format string

// The formats.
const (
	// Auto goes by the file's extension, or else by its content.
	Auto Format = "auto"
	// JSONL and JSON both read a series of rows, or an array of rows and strings, because
	// either is often saved under the other's extension.
	JSONL Format = "jsonl"
	JSON  Format = "json"
	// CSV is a table with commas, semicolons or tabs.
	CSV Format = "csv"
	// Text is the whole file as one prompt.
	Text Format = "text"
	// Lines is one prompt for each line that is not blank.
	Lines Format = "lines"
)

const (
	// headSize is how much of a file is looked at to tell its format.
	headSize = 64 << 10
	// maxGuessedTitle is how many bytes above a table's header may be skipped on a guess.
	maxGuessedTitle = 160
)

func formatOfName(name string) Format {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".jsonl", ".ndjson":
		return JSONL
	case ".json":
		return JSON
	case ".csv", ".tsv":
		return CSV
	case ".txt":
		return Text
	}
	return Auto
}

// formatOfContent consumes nothing. It tells JSON from the first bytes, so that a program
// can pipe in a row and wait for the answer.
func formatOfContent(input *bufio.Reader) (Format, error) {
	var marks []byte // the first characters that are not white space
	for n := 1; len(marks) < 2 && n <= headSize; n++ {
		head, err := input.Peek(n)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return "", err
		}
		marks = append(marks, bytes.TrimSpace(head[n-1:])...)
	}
	// Prompts often open with a bracket, as in "[SYSTEM]".
	if bytes.HasPrefix(marks, []byte("{")) || slices.Contains([]string{`[{`, `["`, `[]`}, string(marks)) {
		return JSON, nil
	}
	head, err := input.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	lines := strings.FieldsFunc(string(head), func(r rune) bool { return r == '\n' || r == '\r' })
	for i, line := range lines[:min(len(lines), maxTitleLines+1)] {
		if h, found := parseHeader(line); found && h.unmistakable() || i == 0 && (line == "text" || line == "prompt") {
			if len(strings.Join(lines[:i], "")) > maxGuessedTitle {
				return "", errors.New("this could be a table or one prompt that holds a table: use --format csv or --format text")
			}
			return CSV, nil
		}
	}
	return Text, nil
}
