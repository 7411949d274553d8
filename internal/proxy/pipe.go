package proxy

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"strconv"
)

// call runs a handler as if it were a server: it returns once the handler has begun its reply,
// whose body then passes on each write as it is made. Closing the body cancels the handler and
// waits for it. A panic in the handler is raised again in the caller.
func call(handler http.Handler, r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	reader, writer := io.Pipe()
	w := &pipeWriter{header: http.Header{}, body: writer, begun: make(chan *http.Response, 1)}
	body := &pipeBody{PipeReader: reader, cancel: cancel, done: make(chan struct{})}
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		defer close(body.done)
		defer stop()
		defer func() {
			if cause := recover(); cause != nil && cause != any(http.ErrAbortHandler) {
				body.panicked = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
			}
			// This has no effect on a body that has been closed as whole.
			writer.CloseWithError(cmp.Or(ctx.Err(), io.ErrUnexpectedEOF))
			close(w.begun)
		}()
		handler.ServeHTTP(w, r.WithContext(ctx))
		w.Flush()
		writer.CloseWithError(ctx.Err())
	}()
	reply := <-w.begun
	if reply == nil || r.Context().Err() != nil {
		body.Close()
		return nil, cmp.Or(r.Context().Err(), io.ErrUnexpectedEOF)
	}
	reply.Request, reply.Body = r, body
	return reply, nil
}

type pipeBody struct {
	*io.PipeReader
	cancel   context.CancelFunc
	done     chan struct{}
	panicked string
}

func (b *pipeBody) Close() error {
	b.cancel()
	<-b.done
	if b.panicked != "" {
		panic(b.panicked)
	}
	return nil
}

// pipeWriter is the handler's side of a call.
type pipeWriter struct {
	header http.Header
	body   *io.PipeWriter
	begun  chan *http.Response
	// reply is set by WriteHeader, and goes out with the first write or flush.
	reply *http.Response
	sent  bool
}

func (w *pipeWriter) Header() http.Header { return w.header }

func (w *pipeWriter) WriteHeader(status int) {
	if w.reply != nil || status < http.StatusOK {
		return
	}
	size, err := strconv.ParseInt(w.header.Get("Content-Length"), 10, 64)
	if err != nil {
		size = -1
	}
	w.reply = &http.Response{
		Status: strconv.Itoa(status) + " " + http.StatusText(status), StatusCode: status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: w.header.Clone(), ContentLength: size,
	}
}

func (w *pipeWriter) Write(p []byte) (int, error) {
	if w.WriteHeader(http.StatusOK); len(p) == 0 {
		return 0, nil
	}
	if _, named := w.header["Content-Type"]; !w.sent && !named {
		w.reply.Header.Set("Content-Type", http.DetectContentType(p))
	}
	w.Flush()
	return w.body.Write(p)
}

func (w *pipeWriter) Flush() {
	if w.WriteHeader(http.StatusOK); !w.sent {
		w.sent = true
		w.begun <- w.reply
	}
}
