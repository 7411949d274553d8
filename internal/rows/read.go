package rows

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxRowSize is the limit on one row, in bytes of UTF-8.
const MaxRowSize = 32 << 20

// reader gives the rows of one format, then io.EOF.
type reader func() (Row, error)

// Read streams the rows of a file, and stops after the first error. name appears in errors,
// and its extension guides Auto. A file without rows is an error.
func Read(r io.Reader, name string, format Format) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
		next, err := newReader(&source{input: bufio.NewReaderSize(decoded, headSize)}, name, format)
		for number := 1; err == nil; number++ {
			var row Row
			row, err = next()
			switch {
			case err == nil:
				if row.ID == nil {
					row.ID = strconv.AppendInt(nil, int64(number), 10)
				}
				if !yield(row, nil) {
					return
				}
			case errors.Is(err, io.EOF) && number > 1:
				return
			}
		}
		if errors.Is(err, io.EOF) {
			err = errors.New("there are no rows")
		}
		yield(Row{}, fmt.Errorf("%s: %w", name, err))
	}
}

func newReader(src *source, name string, format Format) (reader, error) {
	guessed := false
	if format == Auto || format == "" {
		if format = formatOfName(name); format == Auto {
			var err error
			if format, err = formatOfContent(src.input); err != nil {
				return nil, err
			}
			guessed = true
		}
	}
	switch format {
	case JSONL, JSON:
		return newJSONReader(src, guessed), nil
	case CSV:
		return newCSVReader(src)
	case Text:
		return newTextReader(src, guessed), nil
	case Lines:
		return newLinesReader(src), nil
	default:
		return nil, fmt.Errorf("unknown format %q: use auto, jsonl, json, csv, text or lines", format)
	}
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
