package server

import (
	"io"
	"net/http"
	"sync/atomic"

	"github.com/thymus/thymus/internal/dialect"
)

const (
	// perRequest stands for a request's connections and buffers, so that streams are bounded too.
	perRequest = 32 << 10
	// A request is large from largeRequest bytes.
	largeRequest = 1 << 20
)

// shareOfLarge is what large requests may fill. The rest is kept for normal traffic.
func shareOfLarge(limit int64) int64 { return limit / 4 * 3 }

var errOverloaded = dialect.Errorf(http.StatusServiceUnavailable, "overloaded", "too many bytes are in flight; try again in a moment")

// load counts the bytes of the requests that are being served.
type load struct {
	limit, inFlight atomic.Int64
	// shed counts the requests that were turned away.
	shed atomic.Int64
}

func (l *load) limitFor(size int64) int64 {
	if size > largeRequest {
		return shareOfLarge(l.limit.Load())
	}
	return l.limit.Load()
}

// meteredBody charges for bytes as they come, so that a size that is only claimed, or is
// sent slowly, takes no room from others.
type meteredBody struct {
	io.ReadCloser
	load    *load
	header  http.Header // of the reply
	charged int64
}

// admit returns r's body, metered, or nil if there is no room for it. The caller releases it.
func (l *load) admit(w http.ResponseWriter, r *http.Request) *meteredBody {
	body := &meteredBody{ReadCloser: r.Body, load: l, header: w.Header()}
	// A body that could never fit is left to be refused as too large.
	if limit := l.limitFor(r.ContentLength); r.ContentLength < limit && l.inFlight.Load()+r.ContentLength > limit {
		_ = body.shed()
		return nil
	}
	if body.Charge(perRequest) != nil {
		return nil
	}
	return body
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if refused := b.Charge(n); refused != nil {
		return 0, refused
	}
	return n, err
}

// Charge counts bytes that the request holds. Its reader calls it for what it decompresses.
func (b *meteredBody) Charge(n int) error {
	if n > 0 && b.load.inFlight.Add(int64(n)) > b.load.limitFor(b.charged+int64(n)) {
		b.load.inFlight.Add(-int64(n))
		return b.shed()
	}
	b.charged += int64(n)
	return nil
}

func (b *meteredBody) shed() error {
	b.load.shed.Add(1)
	b.header.Set("Retry-After", "1")
	return errOverloaded
}

func (b *meteredBody) release() { b.load.inFlight.Add(-b.charged) }
