package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
)

// replyWriter sends an upstream's reply to the client. It keeps back the headers until
// there is something to send, so that an early failure can still become an error reply.
type replyWriter struct {
	w       http.ResponseWriter
	reply   *http.Response
	started bool
}

func (c *replyWriter) start() {
	if c.started {
		return
	}
	c.started = true
	// An empty value keeps the server from guessing one.
	c.w.Header()["Content-Type"] = nil
	copyEndToEnd(c.w.Header(), c.reply.Header)
	c.w.WriteHeader(c.reply.StatusCode)
}

func (c *replyWriter) write(p []byte) error {
	if len(p) == 0 {
		return nil
	}
	c.start()
	_, err := c.w.Write(p)
	return err
}

// writeRewritten writes a whole body that is not the upstream's own bytes.
func (c *replyWriter) writeRewritten(body []byte) error {
	dropBodyHeaders(c.reply.Header)
	c.reply.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return c.write(body)
}

func (c *replyWriter) flush() error {
	c.start()
	if err := http.NewResponseController(c.w).Flush(); !errors.Is(err, http.ErrNotSupported) {
		return err
	}
	return nil
}

// send writes and flushes p, if it is not empty.
func (c *replyWriter) send(p []byte) error {
	if err := c.write(p); err != nil || len(p) == 0 {
		return err
	}
	return c.flush()
}

// tap passes a reply to the client untouched while something reads along. What one Read
// returns is sent when the next begins, so the reader acts on it before the client can.
type tap struct {
	upstream io.Reader
	client   *replyWriter
	// document marks a reply that is of use to the reader only once it is whole.
	document bool
	unsent   []byte
	total    int64
	err      error
}

func (t *tap) Read(p []byte) (n int, err error) {
	if t.err == nil && !t.mayBeWhole() {
		t.err = t.client.send(t.unsent)
		t.unsent = t.unsent[:0]
	}
	if t.err != nil {
		return 0, t.err
	}
	n, t.err = t.upstream.Read(p)
	t.unsent, t.total = append(t.unsent, p[:n]...), t.total+int64(n)
	return n, t.err
}

// mayBeWhole reports whether the client could take the unsent bytes for the reply's end.
func (t *tap) mayBeWhole() bool {
	return t.total == t.client.reply.ContentLength ||
		t.document && bytes.HasSuffix(bytes.TrimSpace(t.unsent), []byte("}"))
}

// finish sends whatever the reader has left.
func (t *tap) finish() error {
	if t.document = false; t.err == nil {
		_, _ = io.Copy(io.Discard, t) // Any error is in t.err.
	}
	if err := t.client.write(t.unsent); err != nil || errors.Is(t.err, io.EOF) {
		return err
	}
	return t.err
}
