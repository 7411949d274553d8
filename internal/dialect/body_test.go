package dialect

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func TestReadBody(t *testing.T) {
	const limit = 1000
	codings := []struct {
		name   string
		writer func(io.Writer) io.WriteCloser
	}{
		{"identity", func(w io.Writer) io.WriteCloser { return nopCloser{w} }},
		{"GZIP", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }},
		{"deflate", func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }},
		{"deflate", func(w io.Writer) io.WriteCloser { c, _ := flate.NewWriter(w, 5); return c }},
		{"zstd", func(w io.Writer) io.WriteCloser { c, _ := zstd.NewWriter(w); return c }},
	}
	for _, coding := range codings {
		read := func(size, cut int) (status int) {
			text := strings.Repeat("a", size)
			var sent bytes.Buffer
			w := coding.writer(&sent)
			fmt.Fprint(w, text)
			w.Close()
			// A MultiReader hides the size, as a chunked request does.
			r := httptest.NewRequest(http.MethodPost, "/", io.MultiReader(bytes.NewReader(sent.Bytes()[:sent.Len()-cut])))
			r.Header.Set("Content-Encoding", coding.name)
			raw, decoded, err := ReadBody(r, limit)
			if cause, ok := errors.AsType[*Error](err); ok {
				return cause.Status
			}
			if !bytes.Equal(raw, sent.Bytes()) || string(decoded) != text {
				t.Errorf("%s: got %d bytes that decode to %d, %v", coding.name, len(raw), len(decoded), err)
			}
			return http.StatusOK
		}
		if at, over := read(limit, 0), read(limit+1, 0); at != 200 || over != 413 {
			t.Errorf("%s: got %d at the limit and %d over it", coding.name, at, over)
		}
		if coding.name != "identity" && read(limit, 5) != 400 {
			t.Errorf("%s: a cut-off body is accepted", coding.name)
		}
	}
}
