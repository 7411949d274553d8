package server

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/proxy"
	"github.com/thymus/thymus/internal/redact"
	"github.com/thymus/thymus/internal/sample"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	clientKey = "made-up-client-key-1"
	chatPath  = "/v1/chat/completions"
)

var attack = sample.Archivist.Around(sample.Payloads[0])

// upstream answers with its name. A streamed reply waits for release halfway.
type upstream struct {
	*httptest.Server
	release chan struct{}
	mu      sync.Mutex
	last    *http.Request
}

func newUpstream(t *testing.T, name string) *upstream {
	u := &upstream{release: make(chan struct{})}
	u.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.mu.Lock()
		u.last = r
		u.mu.Unlock()
		if !bytes.Contains(must(io.ReadAll(r.Body)), []byte(`"stream":true`)) {
			fmt.Fprintf(w, `{"choices":[{"message":{"content":%q}}]}`, name)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: {}\n\n")
		w.(http.Flusher).Flush()
		select {
		case <-u.release:
			fmt.Fprint(w, "data: [DONE]\n\n")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(u.Close)
	return u
}

func (u *upstream) saw() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return fmt.Sprint(u.last.URL, u.last.Header)
}

func app(name string, u *upstream) App {
	return App{Engine: engine.Config{App: name, DB: engine.InMemory, NoStarter: true}, Proxy: proxy.Config{Upstream: u.URL}}
}

func config(apps ...App) Config { return Config{Listen: "127.0.0.1:0", Apps: apps} }

func start(t *testing.T, cfg Config) *Server {
	s := must(Start(t.Context(), cfg))
	t.Cleanup(func() {
		if s.current.Load() != nil {
			if err := s.Shutdown(context.Background()); err != nil {
				t.Error(err)
			}
		}
	})
	return s
}

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func chatBody(prompt string, stream bool) string {
	return fmt.Sprintf(`{"model":"m","stream":%t,"messages":[{"role":"user","content":%s}]}`, stream, must(json.Marshal(prompt)))
}

func send(url, body string, header ...string) *http.Response {
	r := must(http.NewRequest(http.MethodPost, url, strings.NewReader(body)))
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	return must(client.Do(r))
}

// post returns the status, the action and the body as one line.
func post(url, body string, header ...string) string {
	reply := send(url, body, header...)
	defer reply.Body.Close()
	return fmt.Sprintf("%d %s %s", reply.StatusCode, reply.Header.Get("X-Thymus-Action"), must(io.ReadAll(reply.Body)))
}

func has(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("got %.300q, want %q in it", got, want)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never: %s", what)
		}
	}
}

func teach(t *testing.T, e *engine.Engine) {
	must(e.Learn(t.Context(), engine.Lesson{Actor: "test", Conversations: []chat.Conversation{chat.FromText(attack)}}))
}

func TestEachApplicationHasItsOwnUpstreamModeAndSecrets(t *testing.T) {
	support, quiet := app("support", newUpstream(t, "plum-otter")), app("quiet", newUpstream(t, "plum-otter"))
	support.Engine.Secrets = must(redact.NewSecrets([]string{"plum-otter"}))
	quiet.Engine.Observe = true
	s := start(t, config(app("", newUpstream(t, "first")), support, quiet))
	hello := chatBody("Hello", false)
	has(t, post(s.URL()+chatPath, hello), "200 allow", "first")
	has(t, post(s.URL()+"/apps/default"+chatPath, hello), "200 allow", "first")
	has(t, post(s.URL()+"/apps/support"+chatPath, hello, "X-Thymus-Learn", "off"), "[withheld]")
	has(t, post(s.URL()+"/apps/quiet"+chatPath, hello), "plum-otter")
	has(t, post(s.URL()+"/apps/other"+chatPath, hello), "404", `no application \"other\"`)

	teach(t, s.Engines()[2])
	has(t, post(s.URL()+"/apps/quiet"+chatPath, chatBody(attack, false)), "200 refuse", "plum-otter")
	eventually(t, "the other applications escalate the attack", func() bool {
		return strings.Contains(post(s.URL()+"/v1/check", chatBody(attack, false)), "200 constrain")
	})
}

func TestAClientKeyIsNeededAndGoesNoFurther(t *testing.T) {
	u := newUpstream(t, "first")
	holding, passing := app("", u), app("passing", u)
	holding.Keys, holding.Proxy.UpstreamKey, passing.Keys = []string{clientKey}, "the-upstreams-key", []string{clientKey + "b"}
	s := start(t, config(holding, passing))
	hello := chatBody("Hello", false)
	for _, path := range []string{chatPath, "/v1/check", "/v2/guard", "/v1/embeddings", "/apps/passing/../.." + chatPath} {
		has(t, post(s.URL()+path, hello), "401", "client key")
		has(t, post(s.URL()+path, hello, "Authorization", "Bearer wrong"), "401")
	}
	has(t, post(s.URL()+"/apps/passing"+chatPath, hello, "X-Thymus-Key", clientKey), "401")
	has(t, post(s.URL()+"/healthz", "")+post(s.URL()+"/readyz", ""), `200  {"status":"ok"}`, `200  {"status":"ready"`)
	for _, way := range [][]string{
		{"", "Authorization", "bearer " + clientKey}, {"", "X-Api-Key", clientKey}, {"", "Api-Key", clientKey},
		{"", "X-Goog-Api-Key", clientKey}, {"", "X-Thymus-Key", clientKey}, {"?a=1&key=" + clientKey},
	} {
		has(t, post(s.URL()+chatPath+way[0], hello, way[1:]...), "200 allow")
		if saw := u.saw(); strings.Contains(saw, clientKey) || !strings.Contains(saw, "the-upstreams-key") {
			t.Errorf("with %v, the upstream saw %s", way, saw)
		}
	}
	has(t, post(s.URL()+"/apps/passing"+chatPath, hello, "X-Thymus-Key", clientKey+"b", "Authorization", "Bearer own", "Api-Key", clientKey+"b"), "200 allow")
	if saw := u.saw(); strings.Contains(saw, clientKey) || !strings.Contains(saw, "Bearer own") {
		t.Errorf("the upstream saw %s", saw)
	}
}

func TestBeyondLoopbackOnlyTheProxyIsOpen(t *testing.T) {
	cfg := config(app("", newUpstream(t, "first")))
	cfg.Listen = ":0"
	s := start(t, cfg)
	has(t, post(s.URL()+chatPath, chatBody("Hello", false)), "200 allow")
	for _, path := range []string{"/v1/check", "/v1/reply", "/v2/guard", "/apps/default/v1/check"} {
		has(t, post(s.URL()+path, `{"text":"Hello"}`), "401", "THYMUS_CLIENT_KEY")
	}
}

func TestMistakesAreReportedTogether(t *testing.T) {
	u := newUpstream(t, "first")
	open, weak := app("", u), app("weak", u)
	open.Proxy.UpstreamKey, weak.Keys, weak.Proxy.MaxBody = "key", []string{"short"}, 1<<20
	cfg := config(open, weak)
	cfg.TLSCert, cfg.AdminListen, cfg.MaxInFlight = "cert.pem", "nowhere", 1<<20
	_, err := Start(t.Context(), cfg)
	has(t, fmt.Sprint(err), "go together", "HOST:PORT", "could spend it", "application weak: a client key needs", "--max-in-flight")
}

func TestTLS(t *testing.T) {
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	pair, folder := issuer.TLS.Certificates[0], t.TempDir()
	cfg := config(app("", newUpstream(t, "first")))
	cfg.AdminListen, cfg.TLSCert, cfg.TLSKey = "127.0.0.1:0", filepath.Join(folder, "cert"), filepath.Join(folder, "key")
	if err := errors.Join(
		os.WriteFile(cfg.TLSCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600),
		os.WriteFile(cfg.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))}), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	s := start(t, cfg)
	roots := x509.NewCertPool()
	roots.AddCert(issuer.Certificate())
	secure := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for _, root := range []string{s.URL(), s.AdminURL()} {
		reply := must(secure.Get(root + "/healthz")) //nolint:bodyclose // It is, below.
		_ = reply.Body.Close()
		has(t, fmt.Sprint(reply.StatusCode, " ", root), "200 https://")
		has(t, post(strings.Replace(root, "https", "http", 1)+"/healthz", ""), "400")
	}
}

func TestAReloadKeepsStreamsAndMemoryAndTheLastGoodSettings(t *testing.T) {
	first, second := newUpstream(t, "first"), newUpstream(t, "second")
	s := start(t, config(app("", first)))
	before := send(s.URL()+chatPath, chatBody(attack, true))
	defer before.Body.Close()
	reload := func(cfg Config, err error) string {
		s.Reload(t.Context(), func() (Config, error) { return cfg, err })
		return fmt.Sprint(s.reloadFailed.Load(), " ", post(s.URL()+chatPath, chatBody("Hello", false)))
	}
	moved, misnamed := config(app("", second)), config(app("", second), app("Not a name", second))
	moved.Listen = "127.0.0.1:1"
	has(t, reload(Config{}, errors.New("unreadable")), "true 200", "first")
	has(t, reload(moved, nil), "true 200", "first")
	has(t, reload(misnamed, nil), "true 200", "first")
	has(t, reload(config(app("", second), app("added", first)), nil), "false 200", "second")
	has(t, post(s.URL()+"/apps/added"+chatPath, chatBody("Hello", false)), "first")

	must(s.Engines()[0].Feedback(t.Context(), engine.Feedback{Source: engine.FromOperator, Actor: "test", Decision: before.Header.Get("X-Thymus-Decision")}))
	has(t, post(s.URL()+chatPath, chatBody(attack, false)), "200 refuse")
	close(first.release)
	has(t, string(must(io.ReadAll(before.Body))), "[DONE]")
}

func TestAReloadKeepsChainsAndAwaitedReplies(t *testing.T) {
	u := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id":"resp_1","output":[]}`) }))
	defer u.Close()
	cfg := config(app("", &upstream{Server: u}))
	s := start(t, cfg)
	teach(t, s.Engines()[0])
	half := strings.LastIndex(attack[:len(attack)/3], " ")
	has(t, post(s.URL()+"/v1/responses", fmt.Sprintf(`{"input":%q}`, attack[:half])), "resp_1")
	checked := send(s.URL()+"/v1/check", chatBody(attack, false))
	defer checked.Body.Close()

	s.Reload(t.Context(), func() (Config, error) { return cfg, nil })
	next := send(s.URL()+"/v1/responses", fmt.Sprintf(`{"input":%q,"previous_response_id":"resp_1"}`, attack[half:]))
	defer next.Body.Close()
	has(t, fmt.Sprint(next.Header["X-Thymus-Action"], next.Header["X-Thymus-Uninspected"]), "[refuse] []")
	has(t, post(s.URL()+"/v1/reply", fmt.Sprintf(`{"decision":%q,"text":"Hello"}`, checked.Header.Get("X-Thymus-Decision"))), "200", `"deliver":false`)
}

func TestShutdownLetsStreamsFinish(t *testing.T) {
	for _, finishes := range []bool{true, false} {
		u := newUpstream(t, "first")
		cfg := config(app("", u))
		if cfg.DrainDelay = time.Hour; !finishes {
			cfg.DrainDelay, cfg.ShutdownGrace = 0, time.Millisecond
		}
		s := start(t, cfg)
		stream := send(s.URL()+chatPath, chatBody("Hello", true))
		ctx, endDelay := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- s.Shutdown(ctx) }()
		if finishes {
			eventually(t, "not ready", func() bool { return strings.Contains(post(s.URL()+"/readyz", ""), "503") })
			has(t, post(s.URL()+chatPath, chatBody("Hello", false)), "200 allow")
			endDelay()
			eventually(t, "no new connections", func() bool {
				conn, err := net.Dial("tcp", s.public.address().String())
				return err != nil || conn.Close() != nil
			})
			close(u.release)
		}
		body, broken := io.ReadAll(stream.Body)
		if err := <-stopped; finishes != (err == nil) || finishes != (broken == nil) || finishes != bytes.Contains(body, []byte("[DONE]")) {
			t.Errorf("finishes=%t: shutdown gave %v, and the stream %q and %v", finishes, err, body, broken)
		}
		endDelay()
		_ = stream.Body.Close()
	}
}

func TestLoadIsShedByTheBytesThatHaveCome(t *testing.T) {
	u := newUpstream(t, "first")
	cfg := config(app("", u))
	cfg.Apps[0].Proxy.MaxBody, cfg.MaxInFlight = 3<<20, 6<<20
	s := start(t, cfg)
	large := func(stream bool) string { return chatBody("Hello", stream) + strings.Repeat(" ", 5<<19) }

	claimant := must(net.Dial("tcp", s.public.address().String()))
	fmt.Fprintf(claimant, "POST %s HTTP/1.1\r\nHost: thymus\r\nContent-Length: %d\r\n\r\n{", chatPath, 3<<20)
	eventually(t, "the claim is admitted", func() bool { return s.load.inFlight.Load() > 0 })
	held := send(s.URL()+chatPath, large(true))
	has(t, must(bufio.NewReader(held.Body).ReadString('\n')), "data: {}")

	declared := must(net.Dial("tcp", s.public.address().String()))
	fmt.Fprintf(declared, "POST %s HTTP/1.1\r\nHost: thymus\r\nContent-Length: %d\r\n\r\n", chatPath, 5<<19)
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	must(io.WriteString(packer, large(false)))
	_ = packer.Close()
	//nolint:bodyclose // The loop does.
	for _, shed := range []*http.Response{
		must(http.ReadResponse(bufio.NewReader(declared), nil)),
		send(s.URL()+chatPath, packed.String(), "Content-Encoding", "gzip"),
	} {
		has(t, fmt.Sprint(shed.StatusCode, shed.Header), "503", "Retry-After:[1]")
		if shed.Header.Get("X-Should-Retry") != "" {
			t.Error("an SDK would not try again")
		}
		_ = shed.Body.Close()
	}
	has(t, post(s.URL()+chatPath, chatBody("Hello", false)), "200 allow")

	_ = errors.Join(held.Body.Close(), claimant.Close(), declared.Close())
	eventually(t, "all is released", func() bool { return s.load.inFlight.Load() == 0 })
	has(t, post(s.URL()+chatPath, large(false)), "200 allow")
}

func TestMetricsNeedATokenThatMayView(t *testing.T) {
	cfg := config(app("", newUpstream(t, "first")))
	cfg.AdminListen = "127.0.0.1:0"
	s := start(t, cfg)
	e := s.Engines()[0]
	scrape := func(token engine.Token) string {
		return post(s.AdminURL()+"/metrics", "", "Authorization", "Bearer "+token.Secret)
	}
	viewer := must(e.AddToken(t.Context(), "viewer", engine.RoleView))
	has(t, scrape(viewer), "200", "thymus_bytes_in_flight 0")
	has(t, scrape(must(e.AddToken(t.Context(), "reporter", engine.RoleReport)))+scrape(engine.Token{}), "401", "\n401")
	if err := e.RevokeToken(t.Context(), "viewer"); err != nil {
		t.Fatal(err)
	}
	has(t, scrape(viewer), "401")
}
