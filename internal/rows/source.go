package rows

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

var (
	errTooLarge = fmt.Errorf("the row is larger than %d MiB", MaxRowSize>>20)
	errEncoding = errors.New("invalid UTF-8: save the file as UTF-8")
	errBinary   = errors.New("a NUL byte, so this is not a text file: save it as UTF-8")
)

// source hands a file to a parser with every line ending as "\n". No Read goes past the
// end of a line, so line says where the parser is, whatever it buffers.
type source struct {
	input *bufio.Reader
	// line is the number of the line that was last read from.
	line    int
	midLine bool
	afterCR bool
	// rowSize counts the bytes read since startRow.
	rowSize int
}

// startRow renews the limit on how much a parser can be made to hold.
func (s *source) startRow() { s.rowSize = 0 }

func (s *source) Read(p []byte) (int, error) {
	// The parser may be a little ahead of the row, so its caller checks the exact size.
	if s.rowSize > MaxRowSize+headSize {
		return 0, errTooLarge
	}
	next, err := s.input.Peek(1)
	if err != nil || len(p) == 0 {
		return 0, err
	}
	skip := s.afterCR && next[0] == '\n'
	s.afterCR = false
	if skip {
		_, _ = s.input.Discard(1) // it is buffered
		return s.Read(p)
	}
	chunk, _ := s.input.Peek(min(len(p), s.input.Buffered()))
	end := -1
	for _, ending := range []byte{'\n', '\r'} { // much faster than IndexAny on a long line
		if i := bytes.IndexByte(chunk, ending); i >= 0 {
			end, chunk = i, chunk[:i+1]
		}
	}
	n, err := s.input.Read(p[:len(chunk)])
	if !s.midLine {
		s.line++
	}
	if s.midLine = end < 0; !s.midLine {
		s.afterCR, p[end] = p[end] == '\r', '\n'
	}
	s.rowSize += n
	return n, err
}

// readLine returns the next line without its ending, or io.EOF. Errors name the line.
func (s *source) readLine() (string, error) {
	s.startRow()
	var line strings.Builder
	var chunk [4096]byte
	for {
		n, err := s.Read(chunk[:])
		line.Write(chunk[:n])
		switch {
		case errors.Is(err, io.EOF) && line.Len() == 0:
			return "", io.EOF
		case errors.Is(err, io.EOF), err == nil && !s.midLine:
			text := strings.TrimSuffix(line.String(), "\n")
			return text, checkText(text, s.line)
		case err != nil:
			return "", atLine(max(s.line, 1), err)
		}
	}
}

// checkText checks a row that starts on the given line.
func checkText(text string, line int) error {
	if len(text) > MaxRowSize {
		return atLine(line, errTooLarge)
	}
	for part := range strings.Lines(text) {
		if !utf8.ValidString(part) {
			return atLine(line, errEncoding)
		}
		if strings.ContainsRune(part, 0) {
			return atLine(line, errBinary)
		}
		line++
	}
	return nil
}
