package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

// review gives the engine the reply's text, and reports whether it may be delivered.
func (x *exchange) review(text string) bool {
	if text == "" {
		return true
	}
	ctx := x.r.Context()
	if x.decision.Review == chat.ReviewAfter {
		// What the client got before it left is judged all the same.
		ctx = context.WithoutCancel(ctx)
	}
	return x.engine.CheckReply(ctx, x.request, x.decision, text)
}

// heldReply is a whole reply, none of which has been sent.
type heldReply struct {
	// raw is as it came, and filtered is decompressed, with secrets withheld.
	raw, filtered []byte
	withheld      bool
	// contents has the texts that can come back in an assistant turn.
	contents []string
	// objection says why the reply may not be delivered, and is empty if it may.
	objection string
}

// hold delivers a successful reply only once the judge has cleared it, and refuses otherwise.
func (x *exchange) hold(client *replyWriter, body io.Reader, stream bool) error {
	coding := dialect.ContentCoding(client.reply.Header)
	stop := func() {}
	if stream && x.streamed && x.wire.KeepAlive() != "" {
		stop = x.keepAlive(client)
	}
	held, err := x.judge(body, coding, client.reply.ContentLength)
	stop()
	if err != nil {
		return err
	}
	if held.objection != "" {
		x.Log.InfoContext(x.r.Context(), "refused a held reply", "decision", x.decision.ID, "why", held.objection)
		client.started = true // The upstream's headers describe another body.
		x.refuse()
		return nil
	}
	for _, content := range held.contents {
		x.engine.Relayed(content)
	}
	switch {
	case client.started:
		// After a keep-alive, a byte order mark would spoil the first event.
		return client.write(bytes.TrimPrefix(held.filtered, []byte("\uFEFF")))
	case held.withheld:
		return client.writeRewritten(held.filtered)
	}
	return client.write(held.raw)
}

// judge reads a reply to its end and asks the engine about it. It fails if the upstream
// breaks off or the client leaves.
func (x *exchange) judge(body io.Reader, coding string, size int64) (held heldReply, err error) {
	f := &filter{api: x.route.api, named: x.named, secrets: x.Secrets, leaked: x.leaked, transcript: new(transcript)}
	f.relayed = func(content string) { held.contents = append(held.contents, content) }
	if held.raw, err = readHeld(body, size); err != nil && !errors.Is(err, errReplyTooLarge) {
		// Nothing is delivered, but a secret in the part that came is still a leak.
		f.whole(held.raw)
		return held, err
	}
	if err == nil {
		held.filtered, err = filterDocument(f, coding, held.raw)
	}
	switch {
	case errors.Is(err, errReplyTooLarge):
		held.objection = "it is over " + strconv.Itoa(maxHeld>>20) + " MiB"
	case err != nil || f.unreadable:
		held.objection = "it cannot be read"
	case !x.review(f.transcript.String()):
		held.objection = "the judge did not clear it"
	}
	held.withheld = f.withheld
	return held, x.r.Context().Err()
}

// keepAlive writes to a stream at intervals until stop returns. The headers wait for the
// first interval, so that they can still name the action when the verdict is quick.
func (x *exchange) keepAlive(client *replyWriter) (stop func()) {
	stopped := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		ticker := time.NewTicker(x.KeepAlive)
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				dropBodyHeaders(client.reply.Header)
				if client.send([]byte(x.wire.KeepAlive())) != nil {
					return
				}
			}
		}
	})
	return func() {
		close(stopped)
		writer.Wait()
	}
}
