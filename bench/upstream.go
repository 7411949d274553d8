package main

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

type object = map[string]any

func encode(value any) []byte {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	check(encoder.Encode(value))
	return []byte(strings.TrimSuffix(encoded.String(), "\n"))
}

// upstream is a fake model. It answers with a checksum of what it was asked.
type upstream struct {
	*httptest.Server
	// streams holds, by streamHeader, the channel from which a stream gets its chunks.
	streams sync.Map
}

func newUpstream() *upstream {
	u := new(upstream)
	u.Server = httptest.NewServer(u)
	return u
}

// checksum covers every long string of a JSON value, so that it survives a gateway's rewriting.
func checksum(value any) (sum uint32) {
	switch value := value.(type) {
	case string:
		if len(value) > 200 {
			return crc32.ChecksumIEEE([]byte(value))
		}
	case []any:
		for _, element := range value {
			sum += checksum(element)
		}
	case object:
		for _, member := range value {
			sum += checksum(member)
		}
	}
	return sum
}

func replyTo(request object) string {
	return fmt.Sprintf("Received %08x.%s", checksum(request), strings.Repeat(" The kettle is on, and the tea will be ready soon.", 8))
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.Method == http.MethodGet {
		_, _ = io.WriteString(w, `{"object":"list","data":[{"id":"gpt-4o-mini"}]}`) // The client notices an error.
		return
	}
	var request object
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &request) != nil {
		http.Error(w, "not a whole JSON object", http.StatusBadRequest)
		return
	}
	if chunks, ok := u.streams.LoadAndDelete(r.Header.Get(streamHeader)); ok {
		w.Header().Set("Content-Type", "text/event-stream")
		for chunk := range chunks.(chan string) {
			_, _ = io.WriteString(w, chunk)
			w.(http.Flusher).Flush()
		}
		return
	}
	for _, a := range apis {
		if a.reply != "" && strings.HasSuffix(r.URL.Path, strings.TrimPrefix(a.path, "/v1")) {
			_, _ = fmt.Fprintf(w, a.reply, replyTo(request))
			return
		}
	}
	http.NotFound(w, r)
}
