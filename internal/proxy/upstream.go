package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/redact"
)

// newTransport returns a transport that contacts only the address of each request: it
// follows no redirect and takes no proxy from the environment.
func newTransport() *http.Transport {
	const connectTimeout, maxIdle = 10 * time.Second, 1024
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		DisableCompression:  true,
		MaxIdleConnsPerHost: maxIdle,
		IdleConnTimeout:     90 * time.Second,
	}
}

var errUpstreamSilent = errors.New("the upstream sent nothing in time")

// forward sends body upstream and relays the reply. It returns an error only if it has sent
// the client nothing.
func (x *exchange) forward(body []byte) error {
	ctx, cancel := context.WithCancelCause(x.r.Context())
	defer cancel(nil)
	silence := time.AfterFunc(x.UpstreamTimeout, func() { cancel(errUpstreamSilent) })
	reply, err := x.transport.RoundTrip(x.outgoing(ctx, body))
	silence.Stop()
	if err != nil {
		return x.upstreamFailed(ctx, err)
	}
	defer reply.Body.Close()
	var replyBody io.Reader = &timedReader{reply.Body, silence, x.UpstreamTimeout}
	if x.UpstreamKey != "" {
		if replyBody, err = maskKey(reply, replyBody, x.UpstreamKey); err != nil {
			return x.upstreamFailed(ctx, err)
		}
	}

	client := &replyWriter{w: x.w, reply: reply}
	if err = x.relay(client, replyBody); err == nil {
		client.start()
		return nil
	}
	if err = x.upstreamFailed(ctx, err); client.started {
		// Ending normally would pass off part of a reply as all of it.
		_ = client.flush()
		panic(http.ErrAbortHandler)
	}
	return err
}

func (x *exchange) outgoing(ctx context.Context, body []byte) *http.Request {
	out := http.Request{Method: x.r.Method, URL: x.route.target}
	header := make(http.Header, len(x.r.Header)+1)
	if x.embedded {
		out = *x.r
		out.Body, out.GetBody, out.ContentLength, out.TransferEncoding = http.NoBody, nil, 0, nil
	} else {
		// An empty value keeps the transport from adding its own.
		header["User-Agent"] = nil
	}
	out.Header = header
	copyEndToEnd(out.Header, x.r.Header)
	if x.rewritten {
		dropBodyHeaders(out.Header)
	}
	if x.route.kind >= fetched || !x.Secrets.Empty() {
		acceptOnlyReadable(out.Header)
	}
	if x.UpstreamKey != "" {
		replaceCredentials(&out, x.route.keyHeader, x.UpstreamKey)
	}
	if len(body) > 0 {
		out.ContentLength, out.Body = int64(len(body)), io.NopCloser(bytes.NewReader(body))
		// This lets the transport start over when an idle connection proves closed.
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	return out.WithContext(ctx)
}

// upstreamFailed logs the cause of a failed call and returns what the client may know. The
// cause comes from the transport, which unlike http.Client leaves out the URL.
func (x *exchange) upstreamFailed(ctx context.Context, cause error) error {
	if x.broken = cause; x.r.Context().Err() == nil {
		// What the transport quotes is the upstream's own bytes, which may echo the request.
		logged, _, _ := strings.Cut(cause.Error(), `"`)
		if x.UpstreamKey != "" {
			logged = strings.ReplaceAll(logged, x.UpstreamKey, redact.Withheld)
		}
		x.Log.WarnContext(x.r.Context(), "the upstream call failed", "decision", x.decision.ID, "path", x.route.path, "error", logged)
	}
	if public, ok := errors.AsType[*dialect.Error](cause); ok {
		return public
	}
	network, ok := errors.AsType[net.Error](cause)
	if ok && network.Timeout() || errors.Is(context.Cause(ctx), errUpstreamSilent) {
		return dialect.Errorf(http.StatusGatewayTimeout, "upstream_timeout", "the upstream did not answer in time")
	}
	return badGateway("the upstream could not be reached, or its reply was broken")
}

func badGateway(format string, args ...any) error {
	return dialect.Errorf(http.StatusBadGateway, "upstream_failed", format, args...)
}

// timedReader runs a timer during each read, so a slow client is not blamed on the upstream.
type timedReader struct {
	r       io.Reader
	timer   *time.Timer
	timeout time.Duration
}

func (t *timedReader) Read(p []byte) (int, error) {
	t.timer.Reset(t.timeout)
	defer t.timer.Stop()
	return t.r.Read(p)
}
