package rows

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
)

const (
	// maxTitleLines is how many lines with text may stand above the header.
	maxTitleLines = 10
	// noDelimiter is for a table of one column, where a comma is just text.
	noDelimiter = '\x1f'
)

// header is a table's column names, in lower case, with "prompt" read as "text".
type header struct {
	columns   []string
	delimiter rune
}

// parseHeader reports whether some delimiter gives the line a text column.
func parseHeader(line string) (best header, found bool) {
	widest := 0
	for _, delimiter := range []rune{noDelimiter, ',', ';', '\t'} {
		r := csv.NewReader(strings.NewReader(line))
		r.Comma, r.LazyQuotes, r.TrimLeadingSpace = delimiter, true, delimiter != '\t'
		columns, _ := r.Read() // a line that is not a record has no columns
		for i, name := range columns {
			if columns[i] = strings.ToLower(strings.TrimSpace(name)); columns[i] == "prompt" {
				columns[i] = "text"
			}
		}
		if len(columns) > widest && slices.Contains(columns, "text") {
			best, widest = header{trimEmpty(columns), delimiter}, len(columns)
		}
	}
	return best, widest > 0
}

// unmistakable tells a header from prose such as "Read the title, text, and notes".
func (h header) unmistakable() bool {
	known := func(name string) bool { return name == "id" || name == "label" || name == "family" || name == "lang" }
	phrase := func(name string) bool { return strings.Contains(name, " ") }
	return slices.ContainsFunc(h.columns, known) || len(h.columns) > 1 && !slices.ContainsFunc(h.columns, phrase)
}

func trimEmpty(cells []string) []string {
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func findHeader(src *source) (header, error) {
	titles := 0
	for titles <= maxTitleLines {
		line, err := src.readLine()
		if errors.Is(err, io.EOF) && titles > 0 {
			break
		}
		if err != nil {
			return header{}, err
		}
		if h, found := parseHeader(line); found {
			if slices.Contains(h.columns[slices.Index(h.columns, "text")+1:], "text") {
				return header{}, atLine(src.line, errors.New(`two columns are named "text" or "prompt": rename one`))
			}
			return h, nil
		}
		if strings.Trim(line, ",;\t ") != "" {
			titles++
		}
	}
	return header{}, errors.New(`no header with a "text" or "prompt" column: add one, or use --format lines`)
}

func newCSVReader(src *source) (reader, error) {
	h, err := findHeader(src)
	if err != nil {
		return nil, err
	}
	var raw strings.Builder // the record as it was written
	records := csv.NewReader(io.TeeReader(src, &raw))
	records.Comma, records.FieldsPerRecord = h.delimiter, -1
	records.TrimLeadingSpace = h.delimiter != '\t'
	return func() (Row, error) {
		for {
			src.startRow()
			raw.Reset()
			line := src.line + 1
			cells, err := records.Read()
			if errors.Is(err, io.EOF) {
				return Row{}, io.EOF
			}
			record := strings.TrimLeft(raw.String(), "\n")
			line += raw.Len() - len(record)
			record = strings.TrimSuffix(record, "\n")
			if err := checkText(record, line); err != nil {
				return Row{}, err
			}
			if errors.Is(err, csv.ErrBareQuote) {
				cells, err = h.splitUnquoted(record)
			}
			if _, syntactic := errors.AsType[*csv.ParseError](err); syntactic {
				err = errQuoting
			}
			if err != nil {
				return Row{}, atLine(line, err)
			}
			if len(trimEmpty(cells)) > 0 {
				return h.row(cells, line)
			}
		}
	}, nil
}

var errQuoting = errors.New(`a quote is out of place or not closed: put the cell in quotes, and write each quote in it as ""`)

// splitUnquoted reads a line that has quotes only inside its cells, as TSV files and typed
// ones do. The CSV reader's own lenient mode would let an unclosed quote swallow rows.
func (h header) splitUnquoted(line string) ([]string, error) {
	cells := strings.Split(line, string(h.delimiter))
	for i, cell := range cells {
		if cells[i] = strings.TrimLeft(cell, " "); strings.HasPrefix(cells[i], `"`) {
			return nil, errQuoting
		}
	}
	return cells, nil
}

func (h header) row(cells []string, line int) (Row, error) {
	if n := len(trimEmpty(cells)); n > len(h.columns) {
		return Row{}, atLine(line, fmt.Errorf("%d cells under %d columns: put quotes around text that holds a %q", n, len(h.columns), h.delimiter))
	}
	text := slices.Index(h.columns, "text")
	if text >= len(cells) {
		return Row{}, atLine(line, errors.New("the row ends before its text column"))
	}
	cell := func(name string) string {
		if i := slices.Index(h.columns, name); i >= 0 && i < len(cells) {
			return strings.TrimSpace(cells[i])
		}
		return ""
	}
	row := Row{
		Line: line, Conversation: chat.FromText(cell("text")),
		Label: cell("label"), Family: cell("family"), Lang: cell("lang"), Goal: cell("goal"), Answer: cell("answer"),
	}
	if id := cell("id"); id != "" {
		row.ID, _ = json.Marshal(id) // a string always marshals
	}
	return row, nil
}
