package dialect

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// DefaultMaxBody is the default limit on a request body, before and after decompression.
const DefaultMaxBody = 32 << 20

// Metered is a request body whose server limits the bytes that all requests hold. Its Read
// and Charge fail with an *Error when there is no room.
type Metered interface {
	// Charge counts bytes that were made of the body.
	Charge(n int) error
}

type chargedReader struct {
	io.Reader
	meter Metered
}

func (c chargedReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	return n, cmp.Or(c.meter.Charge(n), err)
}

// ReadBody returns the body of r as it was sent and as it is once its Content-Encoding is
// undone. Neither may exceed limit bytes. Errors are of type *Error.
func ReadBody(r *http.Request, limit int64) (raw, decoded []byte, err error) {
	coding := ContentCoding(r.Header)
	if !CanDecompress(coding) {
		return nil, nil, Errorf(http.StatusUnsupportedMediaType, "unsupported_encoding",
			"the Content-Encoding is not supported: use gzip, deflate, zstd or none")
	}
	if raw, err = ReadAll(r.Body, r.ContentLength, limit); err != nil || coding == "" {
		return raw, raw, err
	}
	decompressor, err := Decompress(coding, bytes.NewReader(raw))
	if err == nil {
		defer decompressor.Close()
		var plain io.Reader = decompressor
		if meter, ok := r.Body.(Metered); ok {
			plain = chargedReader{plain, meter}
		}
		decoded, err = readAll(plain, 0, limit)
	}
	if err != nil {
		return nil, nil, orElse(err, Errorf(http.StatusBadRequest, "invalid_encoding", "the body is not valid %s data", coding))
	}
	return raw, decoded, nil
}

// orElse returns err if a client may see it, and otherwise its stand-in.
func orElse(err error, standIn *Error) *Error {
	public, _ := errors.AsType[*Error](err)
	return cmp.Or(public, standIn)
}

// ReadAll reads a request body of at most limit bytes without decoding it. Its declared
// size is negative if unknown. Errors are of type *Error.
func ReadAll(body io.Reader, size, limit int64) ([]byte, error) {
	if body == nil || body == http.NoBody {
		return nil, nil
	}
	data, err := readAll(body, size, limit)
	if err != nil {
		return nil, orElse(err, Errorf(http.StatusBadRequest, "incomplete_body", "the request body ended early or could not be read"))
	}
	return data, nil
}

func readAll(r io.Reader, size, limit int64) ([]byte, error) {
	if size > limit {
		return nil, tooLarge(limit)
	}
	// A declared size is only a claim, so it reserves little memory until the bytes come.
	const firstReserved, growth = 256 << 10, 16
	data := make([]byte, 0, min(max(size, bytes.MinRead), firstReserved)+1)
	for {
		n, err := r.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch have := int64(len(data)); {
		case have > limit:
			return nil, tooLarge(limit)
		case errors.Is(err, io.EOF):
			return data, nil
		case err != nil:
			return nil, err
		case len(data) == cap(data) && have <= size:
			data = append(make([]byte, 0, min(size, have*growth)+1), data...)
		case len(data) == cap(data):
			data = append(make([]byte, 0, min(limit, have*2)+1), data...)
		}
	}
}

func tooLarge(limit int64) *Error {
	return Errorf(http.StatusRequestEntityTooLarge, "body_too_large", "the request body is over the limit of %d bytes", limit)
}

// ContentCoding returns the Content-Encoding in header, in lower case, or "" for none.
func ContentCoding(header http.Header) string {
	coding := strings.ToLower(strings.TrimSpace(strings.Join(header["Content-Encoding"], ",")))
	if coding == "identity" {
		return ""
	}
	return coding
}

// CanDecompress reports whether Decompress knows a coding.
func CanDecompress(coding string) bool {
	switch coding {
	case "", "gzip", "x-gzip", "deflate", "zstd":
		return true
	}
	return false
}

// Decompress undoes a content coding. It reads r only from within its own calls.
func Decompress(coding string, r io.Reader) (io.ReadCloser, error) {
	switch coding {
	case "":
		return io.NopCloser(r), nil
	case "gzip", "x-gzip":
		return gzip.NewReader(r)
	case "deflate":
		// The name means zlib, but some senders leave out zlib's header.
		buffered := bufio.NewReader(r)
		if head, _ := buffered.Peek(2); len(head) == 2 && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
			return zlib.NewReader(buffered)
		}
		return flate.NewReader(buffered), nil
	case "zstd":
		// The window is allocated up front, so it is kept to the size that HTTP allows.
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, errors.New("unsupported content encoding")
}
