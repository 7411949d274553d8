//go:build unix

package proxy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/dialect/dialecttest"
)

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get() []byte  { return p.pool.Get().(*[32 << 10]byte)[:] }
func (p *bufferPool) Put(b []byte) { p.pool.Put((*[32 << 10]byte)(b)) }

const sentence = "The harbour was still before sunrise, and the boats lay side by side. "

// eachProxy runs a benchmark with no proxy, with a bare ReverseProxy that has the same transport and
// pooled buffers, and with Thymus. A proxy's own cost is what it adds to the first.
func eachProxy(b *testing.B, name string, model http.HandlerFunc, run func(b *testing.B, front *httptest.Server)) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		model(w, r)
	}))
	defer upstream.Close()
	for _, proxy := range []string{"none", "bare", "thymus", "thymus+secret"} {
		b.Run(name+"/"+proxy, func(b *testing.B) {
			front := upstream
			if proxy != "none" {
				front = httptest.NewServer(benchHandler(b, proxy, upstream.URL))
				defer front.Close()
			}
			b.ReportAllocs()
			before := cpuTime()
			run(b, front)
			b.ReportMetric(float64(cpuTime()-before)/float64(b.N), "cpu-ns/op")
		})
	}
}

func post(b *testing.B, front *httptest.Server, path, body string) io.ReadCloser {
	reply, err := front.Client().Post(front.URL+path, "application/json", strings.NewReader(body))
	if err != nil || reply.StatusCode != http.StatusOK {
		b.Fatal(reply, err)
	}
	return reply.Body
}

func drain(body io.ReadCloser) {
	_, _ = io.Copy(io.Discard, body)
	body.Close()
}

// BenchmarkPlain times a whole exchange on loopback, client and upstream included, with a request
// and a reply of the named size.
func BenchmarkPlain(b *testing.B) {
	for _, api := range dialecttest.All {
		for _, size := range []int{1, 10} {
			text := strings.Repeat(sentence, 14*size)
			path, body := api.Ask(text, false, "")
			eachProxy(b, fmt.Sprintf("%s/%dKB", api.Name, size), answers(200, api.Reply.Fill("text", text)), func(b *testing.B, front *httptest.Server) {
				for b.Loop() {
					drain(post(b, front, path, body))
				}
			})
		}
	}
}

// BenchmarkStream is BenchmarkPlain for a stream. The upstream sends each chunk only once the
// client has the one before, so none are batched.
func BenchmarkStream(b *testing.B) {
	for _, api := range dialecttest.All {
		for _, chunks := range []int{100, 1000} {
			events, parts := api.Events("text", slices.Repeat([]string{" sunrise"}, chunks)...), make(chan string)
			path, body := api.Ask(strings.Repeat(sentence, 14), true, "")
			model := func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", api.StreamType)
				for range events {
					w.(http.Flusher).Flush()
					_, _ = io.WriteString(w, <-parts)
				}
			}
			eachProxy(b, fmt.Sprintf("%s/%dchunks", api.Name, chunks), model, func(b *testing.B, front *httptest.Server) {
				got := make([]byte, 4<<10)
				for b.Loop() {
					reply := post(b, front, path, body)
					for i, event := range events {
						if parts <- event; 0 < i && i <= chunks {
							_, _ = io.ReadAtLeast(reply, got, len(event)-len("\n,")) // A failure shows in the next post.
						} else if i == 0 && len(event) > 1 {
							_, _ = io.ReadFull(reply, got[:len(event)])
						}
					}
					drain(reply)
				}
			})
		}
	}
}

// BenchmarkOpenStreams reports the heap and stacks of 1,000 open streams, client and upstream included.
func BenchmarkOpenStreams(b *testing.B) {
	api := dialecttest.All[0]
	start := strings.Join(api.Events("text", slices.Repeat([]string{sentence}, 14)...)[:15], "")
	path, body := api.Ask(strings.Repeat(sentence, 14*4), true, "")
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapInuse+stats.StackInuse) / 1e6
	}
	eachProxy(b, api.Name, func(w http.ResponseWriter, r *http.Request) {
		answers(200, start, "Content-Type", sse)(w, r)
		feeds(sse, nil)(w, r)
	}, func(b *testing.B, front *httptest.Server) {
		var most float64
		for b.Loop() {
			before, replies := inUse(), make([]io.ReadCloser, 1000)
			for i := range replies {
				replies[i] = post(b, front, path, body)
				_, _ = io.CopyN(io.Discard, replies[i], int64(len(start)))
			}
			most = max(most, inUse()-before)
			for _, reply := range replies {
				reply.Close()
			}
		}
		b.ReportMetric(most, "MB")
	})
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It cannot fail for the process itself.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func benchHandler(b *testing.B, name, upstream string) http.Handler {
	cfg := Config{Upstream: upstream}
	switch name {
	case "bare":
		target, _ := url.Parse(upstream)
		bare := &httputil.ReverseProxy{
			Rewrite:    func(r *httputil.ProxyRequest) { r.SetURL(target) },
			Transport:  newTransport(),
			BufferPool: &bufferPool{sync.Pool{New: func() any { return new([32 << 10]byte) }}},
		}
		// Without full duplex, a reply that starts at once can close the request's body early.
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex()
			bare.ServeHTTP(w, r)
		})
	case "thymus+secret":
		cfg.Secrets = swordfish(b)
	}
	handler, err := New(allowAll{}, cfg)
	if err != nil {
		b.Fatal(err)
	}
	return handler
}
