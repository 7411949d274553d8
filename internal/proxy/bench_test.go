package proxy

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/thymus/thymus/internal/chat"
)

type allowAll struct{}

func (allowAll) Resolve(context.Context, chat.Request) chat.Decision {
	return chat.Decision{ID: "d1", Action: chat.Allow}
}

func (allowAll) CheckReply(context.Context, chat.Request, chat.Decision, string) bool { return true }

func (allowAll) Relayed(string) {}

func (allowAll) ReportLeak(context.Context, chat.Request, string) error { return nil }

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get() []byte  { return p.pool.Get().(*[32 << 10]byte)[:] }
func (p *bufferPool) Put(b []byte) { p.pool.Put((*[32 << 10]byte)(b)) }

// BenchmarkProxy times a whole exchange on loopback, client and upstream included, beside a
// bare ReverseProxy with the same transport and pooled buffers. A stream has 100 chunks, and
// the upstream sends each only once the client has the one before, so none are batched.
func BenchmarkProxy(b *testing.B) {
	const sentence = "The harbour was still before sunrise, and the boats lay side by side. "
	turn := `{"role":"user","content":"` + strings.Repeat(sentence, 7) + `"}`
	request := `{"model":"m","messages":[` + strings.Repeat(turn+",", 7) + turn + `]}`
	chunk := `data: {"id":"chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT","object":"chat.completion.chunk","created":1741569952,"model":"m",` +
		`"system_fingerprint":"fp_44709d6fcb","choices":[{"index":0,"delta":{"content":" sunrise"},"logprobs":null,"finish_reason":null}]}` + "\n\n"

	for _, kind := range []string{"plain", "stream"} {
		parts := make(chan string)
		reply := answers(200, completion(strings.Repeat(sentence, 14)))
		if kind == "stream" {
			reply = func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				for part := ""; part != done; _, _ = io.WriteString(w, part) {
					w.(http.Flusher).Flush()
					part = <-parts
				}
			}
		}
		upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			reply(w, r)
		}))
		defer upstream.Close()

		for _, name := range []string{"bare", "thymus", "thymus+secret"} {
			b.Run(kind+"/"+name, func(b *testing.B) {
				front := httptest.NewServer(benchHandler(b, name, upstream.URL))
				defer front.Close()
				got := make([]byte, len(chunk))
				b.ReportAllocs()
				for b.Loop() {
					reply, err := front.Client().Post(front.URL+completions, "application/json", strings.NewReader(request))
					if err != nil || reply.StatusCode != http.StatusOK {
						b.Fatal(reply, err)
					}
					if kind == "stream" {
						for range 100 {
							parts <- chunk
							if _, err := io.ReadFull(reply.Body, got); err != nil {
								b.Error(err)
								break
							}
						}
						parts <- done
					}
					_, _ = io.Copy(io.Discard, reply.Body)
					reply.Body.Close()
				}
			})
		}
	}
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
