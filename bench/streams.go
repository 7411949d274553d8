package main

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

// streamHeader tells the upstream which stream a request is.
const streamHeader = "X-Bench-Stream"

// chunkPatience is how long a chunk may take before it counts as held back.
const chunkPatience = 20 * time.Second

var streamIDs atomic.Int64

// stream is a reply whose upstream sends a chunk only when told to.
type stream struct {
	via    string
	chunks chan string
	body   io.ReadCloser
}

func chunk(delta object, finish any) string {
	return "data: " + string(encode(object{
		"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": model,
		"choices": []any{object{"index": 0, "delta": delta, "finish_reason": finish}},
	})) + "\n\n"
}

var firstChunk, lastChunks = chunk(object{"role": "assistant"}, nil), chunk(object{}, "stop") + "data: [DONE]\n\n"

// open returns nil if the server did not simply allow the text.
func (b *bench) open(s *server, text string) *stream {
	id, chunks := strconv.FormatInt(streamIDs.Add(1), 10), make(chan string, 1)
	b.upstream.streams.Store(id, chunks)
	chunks <- firstChunk
	request := withMessages(text)
	request["stream"] = true
	response, err := client.Do(newRequest(http.MethodPost, s.url+chatAPI.path, map[string]string{streamHeader: id}, encode(request))) //nolint:bodyclose // close does.
	if err != nil {
		close(chunks)
		s.fail(err)
	}
	opened := &stream{s.name, chunks, response.Body}
	if action := response.Header.Get("X-Thymus-Action"); action != "" && action != "allow" {
		opened.close()
		return nil
	}
	if err := attempt(func() { opened.expect(firstChunk) }); err != nil {
		opened.close()
		s.fail(err)
	}
	return opened
}

func (s *stream) expect(chunk string) {
	defer time.AfterFunc(chunkPatience, func() { s.body.Close() }).Stop()
	got := make([]byte, len(chunk))
	if n, err := io.ReadFull(s.body, got); err != nil || string(got) != chunk {
		failf("%s held a chunk back, or changed it: got %q, and %v", s.via, got[:n], err)
	}
}

// relay returns once the chunk has come through. As no other follows it until then, a proxy
// that buffers fails.
func (s *stream) relay(chunk string) {
	s.chunks <- chunk
	s.expect(chunk)
}

func (s *stream) close() {
	close(s.chunks)
	_, _ = io.Copy(io.Discard, s.body) // What matters has been read.
	s.body.Close()
}

// withStreams runs use while so many streams are open.
func (b *bench) withStreams(s *server, count int, use func([]*stream)) {
	var streams []*stream
	for len(streams) < count {
		if opened := b.open(s, s.text.take(kb)); opened != nil {
			defer opened.close()
			streams = append(streams, opened)
		}
	}
	use(streams)
}

// chunkCost leaves the requests out, and takes the end of each reply in.
func (b *bench) chunkCost(s *server) (cost float64) {
	chunks := repeat(connections, func() []string {
		return repeat(b.scaled(300), func() string { return chunk(object{"content": s.text.take(5)}, nil) })
	})
	var before time.Duration
	b.withStreams(s, connections, func(streams []*stream) {
		before = s.cpu()
		inParallel(connections, connections, func(i int) {
			for _, next := range append(chunks[i], lastChunks) {
				streams[i].relay(next)
			}
		})
	})
	return micros(s.cpu()-before) / float64(connections*(len(chunks[0])+1))
}

func (b *bench) streams() []table {
	bare := b.startBare()
	defer bare.stop()
	fewer := b.startThymus(b.database(b.rules/10), "")
	defer fewer.stop()
	ours := b.startThymus(b.database(b.rules), "streams")
	defer ours.stop()
	servers := []*server{bare, fewer, ours}
	tallies := repeat(len(servers), func() *tally { return new(tally) })
	must(io.WriteString(ours.stdin, "start the profile\n"))
	for range b.rounds {
		for i, s := range servers {
			tallies[i].costs = append(tallies[i].costs, b.chunkCost(s))
		}
	}
	open := b.scaled(1000)
	costs := table{{"Server", "CPU µs per chunk", "Resident MB", fmt.Sprintf("With %s open streams", count(open))}}
	var resident float64
	for i, name := range []string{bare.name, "Thymus, " + count(b.rules/10) + " rules", "Thymus, " + count(b.rules) + " rules"} {
		idle := servers[i].residentMB()
		b.withStreams(servers[i], open, func([]*stream) { resident = servers[i].residentMB() })
		costs.add(name, figure(median(tallies[i].costs)), figure(idle), figure(resident))
	}
	targets := newTargets()
	targets.atMost("Thymus / bare proxy, per chunk", 1.2, tallies[2].over(tallies[0]), "x")
	targets.atMost("Resident with open streams", 100, resident, " MB")
	return []table{costs, targets}
}
