package rows

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

const plainTextHint = "if the file is one plain prompt, use --format text"

// newJSONReader reads a series of JSON values, each a row or an array of rows.
func newJSONReader(src *source, guessed bool) reader {
	// This decoder only finds where rows start and end. Parse is the strict one.
	dec := jsontext.NewDecoder(src, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	fail := func(line int, err error) error {
		err = reword(err, line, src.line)
		if guessed {
			err = fmt.Errorf("%w (%s)", err, plainTextHint)
		}
		return atLine(max(line, 1), err)
	}
	return func() (Row, error) {
		src.startRow()
		for kind := dec.PeekKind(); kind == '[' && dec.StackDepth() == 0 || kind == ']'; kind = dec.PeekKind() {
			if _, err := dec.ReadToken(); err != nil {
				return Row{}, fail(src.line, err)
			}
		}
		line := src.line
		value, err := dec.ReadValue()
		if errors.Is(err, io.EOF) {
			return Row{}, io.EOF
		}
		if err != nil {
			return Row{}, fail(line, err)
		}
		guessed = false
		row, err := parseValue(value, dec.StackDepth() > 0)
		if err != nil {
			if _, item := dec.StackIndex(dec.StackDepth()); dec.StackDepth() > 0 {
				err = fmt.Errorf("item %d: %w", item, err) // an array may be all on one line
			}
			return Row{}, fail(line, err)
		}
		row.Line = line
		return row, nil
	}
}

func parseValue(value jsontext.Value, inArray bool) (Row, error) {
	switch {
	case len(value) > MaxRowSize:
		return Row{}, errTooLarge
	case !utf8.Valid(value):
		return Row{}, errEncoding
	case inArray && value.Kind() == '"':
		text, err := dialect.Parse(value)
		return Row{Conversation: chat.FromText(text.Text())}, err
	}
	return Parse(value)
}

// reword replaces the decoder's errors, which quote the input. The row began on line
// start, and the decoder had reached line end.
func reword(err error, start, end int) error {
	_, syntactic := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errTooLarge):
		return errTooLarge
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("invalid JSON: the file ends before a string, object or array is closed")
	case syntactic && end > start:
		return fmt.Errorf("invalid JSON: the row that starts here is not closed, or has a syntax error on line %d", end)
	case syntactic:
		return errors.New("invalid JSON: syntax error; look for a stray comma, quote, comment or code fence")
	}
	return err
}
