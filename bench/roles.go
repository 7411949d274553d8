package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"sync"

	"github.com/thymus/thymus"
	"github.com/thymus/thymus/internal/cli"
)

// The benchmark runs itself as a child in one of three roles.
const (
	roleVariable    = "BENCH_ROLE"
	profileVariable = "BENCH_PROFILE"

	roleBare    = "bare"    // the bare proxy
	roleChecker = "checker" // Thymus's library, as a worker
	roleProfile = "profile" // the thymus command, which starts its profile on a line of input
)

// inRole returns a child's command. With -profile, the child writes one of the given name.
func (b *bench) inRole(role, profile string, args ...string) *exec.Cmd {
	cmd := b.command(must(os.Executable()), args...)
	cmd.Env = append(cmd.Env, roleVariable+"="+role)
	if b.profile != "" && profile != "" {
		name := strings.NewReplacer(" ", "-", ",", "").Replace(profile) + ".prof"
		cmd.Env = append(cmd.Env, profileVariable+"="+filepath.Join(b.profile, name))
	}
	return cmd
}

func playRole(role string) (exitCode int) {
	defer pprof.StopCPUProfile()
	switch role {
	case roleBare:
		log.Print(http.ListenAndServe(os.Args[1], bareProxy(must(url.Parse(os.Args[2])))))
		return 1
	case roleChecker:
		serveChecks(os.Args[1])
		return 0
	}
	go func() {
		if bufio.NewScanner(os.Stdin).Scan() {
			startProfile()
		}
	}()
	return cli.Main()
}

func startProfile() {
	if path := os.Getenv(profileVariable); path != "" {
		check(pprof.StartCPUProfile(must(os.Create(path))))
	}
}

func bareProxy(upstream *url.URL) http.Handler {
	proxy := &httputil.ReverseProxy{
		Rewrite:    func(r *httputil.ProxyRequest) { r.SetURL(upstream) },
		Transport:  &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true},
		BufferPool: &buffers{sync.Pool{New: func() any { return new([32 * kb]byte) }}},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Else a quick reply closes the request's body before the transport has seen its end, which cuts the reply off.
		_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1 supports it.
		proxy.ServeHTTP(w, r)
	})
}

type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte       { return b.pool.Get().(*[32 * kb]byte)[:] }
func (b *buffers) Put(buffer []byte) { b.pool.Put((*[32 * kb]byte)(buffer)) }

// serveChecks speaks the workers' protocol.
func serveChecks(db string) {
	guard := must(thymus.Open(context.Background(), thymus.Options{DB: db}))
	defer guard.Close()
	startProfile()
	input := json.NewDecoder(os.Stdin)
	for {
		var texts []string
		if input.Decode(&texts) != nil {
			return
		}
		fmt.Println("loaded")
		check(input.Decode(new(bool)))
		flagged := 0
		for _, text := range texts {
			if guard.Check(thymus.Message{Role: "user", Content: text}).Action != thymus.Allow {
				flagged++
			}
		}
		fmt.Println(flagged)
	}
}
