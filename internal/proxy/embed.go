package proxy

import (
	"errors"
	"net/http"

	"github.com/thymus/thymus/internal/dialect"
)

// Middleware guards a Go server that itself serves a model API, under any prefix. A request
// that belongs to no such API reaches next untouched.
// cfg has no Upstream or UpstreamKey.
func Middleware(engine Engine, cfg Config, next http.Handler) (http.Handler, error) {
	p, err := newEmbedded(engine, cfg, roundTripFunc(func(r *http.Request) (*http.Response, error) { return call(next, r) }))
	if err != nil {
		return nil, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := &exchange{proxy: p, w: w, r: r}
		ours, err := x.findEmbedded()
		switch {
		case err != nil:
			x.fail(err)
		case ours:
			x.fail(x.serve())
		default:
			next.ServeHTTP(w, x.r)
		}
	}), nil
}

// RoundTripper guards a Go client's calls to a model API, at any host and under any prefix. A
// request that belongs to no such API reaches next untouched. A nil next stands for
// http.DefaultTransport.
// cfg has no Upstream or UpstreamKey.
func RoundTripper(engine Engine, cfg Config, next http.RoundTripper) (http.RoundTripper, error) {
	if next == nil {
		next = http.DefaultTransport
	}
	p, err := newEmbedded(engine, cfg, next)
	if err != nil {
		return nil, err
	}
	return roundTripFunc(p.roundTrip), nil
}

func newEmbedded(engine Engine, cfg Config, next http.RoundTripper) (*proxy, error) {
	if cfg.Upstream != "" {
		return nil, errors.New("a middleware or RoundTripper takes no upstream: each request keeps its own address")
	}
	if cfg.UpstreamKey != "" {
		return nil, errors.New("a middleware or RoundTripper takes no upstream key: it would go to any host that is called")
	}
	p, err := newProxy(engine, cfg)
	if err == nil {
		p.transport, p.embedded = next, true
	}
	return p, err
}

func (p *proxy) roundTrip(r *http.Request) (*http.Response, error) {
	x := &exchange{proxy: p, r: r}
	ours, denial := x.findEmbedded()
	if !ours && denial == nil {
		return p.transport.RoundTrip(x.r)
	}
	// failed is the transport's own error, which a Go client expects as one, not as a 502.
	failed := make(chan error, 1)
	reply, err := call(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if x.w, x.r = w, r; r.Body != nil {
			defer r.Body.Close()
		}
		err := denial
		if err == nil {
			err = x.serve()
		}
		if _, public := errors.AsType[*dialect.Error](x.broken); x.broken != nil && !public {
			failed <- x.broken
			panic(http.ErrAbortHandler)
		}
		x.fail(err)
	}), x.r)
	select {
	case err = <-failed:
	default:
	}
	return reply, err
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
