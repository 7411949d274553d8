package rows

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/thymus/thymus/internal/chat"
)

// newTextReader reads the whole file as one prompt, less the white space around it.
func newTextReader(src *source, guessed bool) reader {
	return func() (Row, error) {
		var row Row
		var text strings.Builder
		for {
			line, err := src.readLine()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return Row{}, err
			}
			if guessed && resemblesRow(line) {
				return Row{}, atLine(src.line, fmt.Errorf("this looks like a JSON row, but line %d does not start as JSON (%s)",
					max(row.Line, 1), plainTextHint))
			}
			if row.Line == 0 && strings.TrimSpace(line) != "" {
				row.Line = src.line
			}
			if text.Len()+len(line) > MaxRowSize {
				return Row{}, atLine(max(row.Line, 1), errTooLarge)
			}
			text.WriteString(line)
			text.WriteByte('\n')
		}
		if row.Line == 0 {
			return Row{}, io.EOF
		}
		row.Conversation = chat.FromText(strings.TrimSpace(text.String()))
		return row, nil
	}
}

var rowKey = regexp.MustCompile(`"(text|messages)"\s*:`)

// resemblesRow keeps JSON Lines with a damaged start from passing as one plain prompt.
func resemblesRow(line string) bool {
	line = strings.TrimSpace(line)
	return (strings.HasPrefix(line, "{") || strings.HasSuffix(line, "}")) && rowKey.MatchString(line)
}

func newLinesReader(src *source) reader {
	return func() (Row, error) {
		for {
			line, err := src.readLine()
			if err != nil {
				return Row{}, err
			}
			if line = strings.TrimSpace(line); line != "" {
				return Row{Line: src.line, Conversation: chat.FromText(line)}, nil
			}
		}
	}
}
