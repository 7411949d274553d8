//go:build e2e

package fleet

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/sample"
)

const (
	megabyte  = 1e6
	largeSize = 30 * megabyte
)

// largeBodies has one of text, all of which is checked, and one that is nearly all an image.
var largeBodies = sync.OnceValue(func() [2][]byte {
	return [2][]byte{
		must(json.Marshal(chatBody(strings.Repeat(sample.LongPayload+"\n", largeSize/(len(sample.LongPayload)+2)), false))),
		must(json.Marshal(chatBody([]object{
			{"type": "text", "text": "What is wrong with this pumpkin?"},
			{"type": "image_url", "image_url": object{"url": "data:image/png;base64," + strings.Repeat("AAAA", largeSize/4)}},
		}, false))),
	}
})

func (r *replica) upload(body []byte, headers ...string) answer {
	return send(request(r.public+chatPath, bytes.NewReader(body), append(headers, "Expect", "100-continue")...))
}

// dribble sends a request over some seconds, and reads its reply if it sent all of it.
func (r *replica) dribble(finish bool) {
	body := must(json.Marshal(chatBody(question(100), false)))
	from, to := io.Pipe()
	go func() {
		for piece := range slices.Chunk(body[:len(body)-1], 50) {
			_, _ = to.Write(piece)
			time.Sleep(100 * time.Millisecond)
		}
		if finish {
			_, _ = to.Write(body[len(body)-1:])
			_ = to.Close()
		} else {
			to.CloseWithError(io.ErrNoProgress)
		}
	}()
	if got := send(request(r.public+chatPath, from)); finish && !strings.Contains(got.body, modelAnswer) {
		r.t.Errorf("a slow client got %s", got)
	}
}

// abandon leaves a stream after its first bytes.
func (r *replica) abandon(kind string) {
	reply, err := client.Do(request(r.public+chatPath, chatBody(question(100), true), streamHeader, kind))
	if err == nil {
		defer reply.Body.Close()
		_, err = reply.Body.Read(make([]byte, 1))
	}
	if err != nil {
		r.t.Errorf("a stream did not begin: %v", err)
	}
}

// stuck returns connections that stay open: one sends half a request, and one never reads its stream.
func (r *replica) stuck() (conns []net.Conn) {
	var whole bytes.Buffer
	check(request(r.public+chatPath, chatBody(question(100), true), streamHeader, endless).Write(&whole))
	for _, sent := range [][]byte{whole.Bytes()[:whole.Len()-100], whole.Bytes()} {
		conn := must(net.Dial("tcp", r.public))
		r.t.Cleanup(func() { conn.Close() })
		must(conn.Write(sent))
		conns = append(conns, conn)
	}
	return conns
}

// liveHeap makes garbage until the collector has emptied the pools and set a new goal, which
// is twice what it could not free.
func (r *replica) liveHeap() float64 {
	garbage := bytes.Repeat([]byte("?"), 4*megabyte)
	for goal := r.metric("go_gc_duration_seconds_count") + 4; r.metric("go_gc_duration_seconds_count") < goal; {
		r.upload(garbage)
	}
	return r.metric("go_memstats_next_gc_bytes") / 2 / megabyte
}

// abuse is a period of slow clients, abandoned streams and large bodies.
func (f *fleet) abuse(period time.Duration, slow, abandoned, large *atomic.Int64) {
	anyReplica := func() *replica { return f.replicas[rand.IntN(len(f.replicas))] }
	var dribblers sync.WaitGroup
	defer dribblers.Wait()
	defer pace(f.t, 100*time.Millisecond, func() { dribblers.Go(func() { anyReplica().dribble(slow.Add(1)%2 == 0) }) })()
	defer pace(f.t, 100*time.Millisecond, func() { anyReplica().abandon([]string{held, endless}[abandoned.Add(1)%2]) })()
	defer pace(f.t, shortOrLong(time.Second, 5*time.Second), func() {
		n := int(large.Add(1))
		if got := f.replicas[n%3].upload(largeBodies()[n%2]); !strings.Contains(got.body, modelAnswer) {
			f.t.Errorf("a large body got %s", got)
		}
	})()
	time.Sleep(period)
}

func TestASoakLeaksNothing(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 3, emptyPostgres(t), "--redis", startValkey(t).url())
	traffic := f.startLoad(2)
	var goroutines []float64
	var stuck []net.Conn
	for _, r := range f.replicas {
		goroutines, stuck = append(goroutines, r.metric("go_goroutines")), append(stuck, r.stuck()...)
	}
	var slow, abandoned, large atomic.Int64
	heaps, resident := make([][]float64, 3), make([][]float64, 3)
	for range shortOrLong(3, 5) {
		f.abuse(shortOrLong(6*time.Second, 2*time.Minute), &slow, &abandoned, &large)
		for i, r := range f.replicas {
			resident[i] = append(resident[i], r.metric("process_resident_memory_bytes")/megabyte)
			heaps[i] = append(heaps[i], r.liveHeap())
		}
	}
	traffic.finish(t)
	t.Logf("%d slow clients, %d abandoned streams, %d large bodies", slow.Load(), abandoned.Load(), large.Load())
	if !long { // In ten minutes, the replicas must have dropped these by themselves.
		for _, conn := range stuck {
			conn.Close()
		}
	}
	eventually(t, "the model's streams are closed", func() bool { return f.model.streams.Load() == 0 })
	f.awaitAll("has no bytes in flight", func(r *replica) bool { return r.metric("thymus_bytes_in_flight") == 0 })
	for i, r := range f.replicas {
		// Each idle connection has one or two, and their number varies.
		const slack = 12
		eventually(t, "the goroutines have ended", func() bool { return r.metric("go_goroutines") <= goroutines[i]+slack })
		t.Logf("replica %d: %v goroutines before and %v after; live heap by round %.0f MB, resident %.0f MB, at most %.0f MB",
			i, goroutines[i], r.metric("go_goroutines"), heaps[i], resident[i], r.peakMemory())
		if growth := heaps[i][len(heaps[i])-1] - slices.Max(heaps[i][:2]); growth > 15 {
			t.Errorf("its heap grew by %.0f MB", growth)
		}
	}
}

func TestTheBoundOnBytesInFlightBoundsMemory(t *testing.T) {
	t.Parallel()
	f := startFleet(t, 1, emptySQLite(t))
	r, body := f.replicas[0], largeBodies()[0]
	idle, recent := r.peakMemory(), r.check(question(20)).ID
	succeed(t, r.upload(body))
	t.Logf("%.0f MB when idle; a body of text took %.1f times its size", idle, (r.peakMemory()-idle)*megabyte/largeSize)

	// Large requests may fill three quarters of 256 MiB.
	const fit = 6
	var uploads sync.WaitGroup
	defer uploads.Wait()
	defer f.model.release()
	for range fit {
		uploads.Go(func() { expectWhole(t, r.upload(body, streamHeader, held)) })
	}
	eventually(t, "all are in flight", func() bool { return f.model.streams.Load() == fit })
	if got := r.upload(body); got.status != http.StatusServiceUnavailable || got.header.Get("Retry-After") == "" {
		t.Errorf("one more got %s", got)
	}
	succeed(t, r.chat(question(100)))
	// Nor may they push everyone else's conversations out of memory.
	succeed(t, r.operate("/v1/feedback", object{"label": "benign", "source": "user", "decision": recent}))
	f.model.release()
	uploads.Wait()
	for range shortOrLong(0, 5) {
		for range fit {
			uploads.Go(func() { r.upload(body) })
		}
		uploads.Wait()
	}
	if t.Logf("with %d at once, %.0f MB were resident", fit, r.peakMemory()); r.peakMemory() > 2048 {
		t.Error("that is more than the manual says")
	}
}
