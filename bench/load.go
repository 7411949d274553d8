package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const connections = 32

var client = &http.Client{
	Timeout:   2 * time.Minute,
	Transport: &http.Transport{MaxIdleConnsPerHost: connections, DisableCompression: true, IdleConnTimeout: 4 * time.Second},
}

// call is a request, and what its answer holds if it was allowed.
type call struct {
	path     string
	body     []byte
	expected string
}

func (a api) call(request object) call {
	if a.reply == "" {
		return call{a.path, encode(request), a.allowed}
	}
	return call{a.path, encode(request), replyTo(request)}
}

func newRequest(method, url string, headers map[string]string, body []byte) *http.Request {
	request := must(http.NewRequest(method, url, bytes.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer sk-made-up")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	return request
}

// answer is a whole response.
type answer struct {
	status int
	header http.Header
	body   string
}

func exchange(with *http.Client, request *http.Request) answer {
	response, err := with.Do(request)
	check(err)
	defer response.Body.Close()
	return answer{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

// succeeded returns an answer whose status is one of 2xx.
func (a answer) succeeded() answer {
	if a.status/100 != 2 {
		failf("status %d: %.300s", a.status, a.body)
	}
	return a
}

// send reports whether the server's guard acted. Any other answer than the expected one fails.
func (s *server) send(c call) (flagged bool) {
	a := exchange(client, newRequest(http.MethodPost, s.url+c.path, s.headers, c.body))
	switch action := a.header.Get("X-Thymus-Action"); {
	case action == "constrain" || action == "refuse" || a.status/100 == 4 && strings.Contains(a.body, "Content blocked"):
		return true
	case a.status != http.StatusOK || !strings.Contains(a.body, c.expected):
		s.fail(fmt.Errorf("%s answers %s wrongly, with status %d: %.300s", s.name, c.path, a.status, a.body))
	}
	return false
}

func (s *server) verifyGuard(a api) {
	if s.send(a.call(a.request(knownAttack))) != s.guarded {
		failf("%s, on %s: a known attack should be blocked: %t", s.name, a.path, s.guarded)
	}
}

// load sends the calls over all the connections, and returns how many were flagged.
func (s *server) load(calls []call) int {
	var flagged atomic.Int64
	inParallel(connections, len(calls), func(i int) {
		if s.send(calls[i]) {
			flagged.Add(1)
		}
	})
	return int(flagged.Load())
}

// inParallel does work for each number under count, and passes the first failure on.
func inParallel(workers, count int, work func(int)) {
	var group errgroup.Group
	var next atomic.Int64
	for range workers {
		group.Go(func() error {
			return attempt(func() {
				for i := int(next.Add(1)); i <= count; i = int(next.Add(1)) {
					work(i - 1)
				}
			})
		})
	}
	check(group.Wait())
}
