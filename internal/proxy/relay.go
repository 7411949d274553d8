package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/gemini"
)

// maxHeld limits how much of one reply is kept in memory to be read.
const maxHeld = 64 << 20

var errReplyTooLarge = badGateway("the upstream's reply is too large to check for secrets (over %d MiB)", maxHeld>>20)

// relay passes the body of the upstream's reply to the client.
func (x *exchange) relay(client *replyWriter, body io.Reader) error {
	reply := client.reply
	written, succeeded := x.route.kind >= fetched, reply.StatusCode/100 == 2
	held := x.decision.Review == chat.ReviewFirst
	if written && reply.StatusCode/100 == 3 && (x.constrained || held || !x.Secrets.Empty()) {
		return badGateway("the upstream redirects to where the client would be unguarded; give --upstream the final URL")
	}
	media, _, _ := strings.Cut(strings.ToLower(reply.Header.Get("Content-Type")), ";")
	media = strings.TrimSpace(media)
	_, isGemini := x.route.api.(gemini.Generate)
	// Without "alt=sse", Gemini streams one JSON array.
	stream := media == "text/event-stream" || media == "application/x-ndjson" ||
		x.streamed && succeeded && (media != "application/json" || isGemini)
	if held && succeeded {
		return x.hold(client, body, stream)
	}
	coding := dialect.ContentCoding(reply.Header)

	f := &filter{api: x.route.api, secrets: x.Secrets, leaked: x.leaked, relayed: func(string) {}, mayBeArray: isGemini}
	if written && succeeded {
		f.relayed, f.named = x.engine.Relayed, x.named
	}
	if x.decision.Review != "" && succeeded {
		f.transcript = new(transcript)
		f.ended = sync.OnceFunc(func() { x.review(f.transcript.String()) })
	}
	mayLeak := written || !succeeded || x.route.kind != passed && isText(media)
	if !x.Secrets.Empty() && mayLeak && reply.Body != http.NoBody {
		if !dialect.CanDecompress(coding) {
			return badGateway("the upstream's reply has a Content-Encoding that cannot be checked for secrets")
		}
		if stream {
			return withholdFromStream(client, f, coding, body)
		}
		return withholdFromDocument(client, f, coding, body)
	}

	if stream {
		if err := client.flush(); err != nil {
			return err
		}
	}
	t := &tap{upstream: body, client: client, document: written && succeeded && !stream}
	// A reply that cannot be read still passes. It is only not trusted when it returns.
	if t.document {
		_, _, _ = readDocument(f, coding, t, reply.ContentLength)
	} else if written && succeeded {
		_ = readStream(f, coding, t, func([]byte) error { return nil })
	}
	return t.finish()
}

func isText(media string) bool {
	return media == "" || strings.HasPrefix(media, "text/") || strings.Contains(media, "json") || strings.HasSuffix(media, "xml")
}

func withholdFromStream(client *replyWriter, f *filter, coding string, body io.Reader) error {
	// The headers go out before it is known whether the bytes will change.
	dropBodyHeaders(client.reply.Header)
	if err := client.flush(); err != nil {
		return err
	}
	return readStream(f, coding, body, client.send)
}

func withholdFromDocument(client *replyWriter, f *filter, coding string, body io.Reader) error {
	raw, filtered, err := readDocument(f, coding, body, client.reply.ContentLength)
	if err != nil {
		return err
	}
	if !f.withheld {
		return client.write(raw)
	}
	return client.writeRewritten(filtered)
}

// readDocument returns a whole reply as it came, and decompressed and filtered.
func readDocument(f *filter, coding string, body io.Reader, size int64) (raw, filtered []byte, err error) {
	if raw, err = readHeld(body, size); err != nil {
		// Nothing is delivered, but a secret in the part that came is still a leak.
		f.text(raw)
		return nil, nil, err
	}
	filtered, err = filterDocument(f, coding, raw)
	return raw, filtered, err
}

// filterDocument decompresses and filters a whole reply.
func filterDocument(f *filter, coding string, raw []byte) ([]byte, error) {
	if coding == "" || len(raw) == 0 {
		return f.whole(raw), nil
	}
	decompressor, err := dialect.Decompress(coding, bytes.NewReader(raw))
	if err != nil {
		return nil, err
	}
	defer decompressor.Close()
	decoded, err := readHeld(decompressor, 0)
	if err != nil {
		f.text(decoded) // As in readDocument.
		return nil, err
	}
	return f.whole(decoded), nil
}

func readHeld(r io.Reader, size int64) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(size, 0), maxHeld)+bytes.MinRead))
	read, err := buffer.ReadFrom(io.LimitReader(r, maxHeld+1))
	if read > maxHeld {
		return nil, errReplyTooLarge
	}
	return buffer.Bytes(), err
}

// chunkSize is small because each open stream holds a chunk while it waits.
const chunkSize = 4 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// readStream filters a stream, and calls send with what each read of it releases.
func readStream(f *filter, coding string, body io.Reader, send func([]byte) error) error {
	decompressor, err := dialect.Decompress(coding, body)
	if err != nil {
		return err
	}
	defer decompressor.Close()
	chunk := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)

	events := framer{filter: f}
	for err == nil {
		var n int
		n, err = decompressor.Read(chunk[:])
		if events.write(chunk[:n]); events.held() > maxHeld {
			err = errReplyTooLarge
		} else if err == nil {
			err = send(f.take())
		}
	}
	// This comes also when the client has left, since what is held may be a leak to report.
	events.end()
	if errors.Is(err, errReplyTooLarge) {
		return err
	}
	if unsent := send(f.take()); errors.Is(err, io.EOF) {
		return unsent
	}
	return err
}
