package proxy

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/dialect"
)

// The headers in which the APIs take a key.
const (
	bearerHeader    = "Authorization"
	anthropicHeader = "X-Api-Key"
	azureHeader     = "Api-Key"
	googleHeader    = "X-Goog-Api-Key"
)

// keyHeader returns where an endpoint, which may be nil, expects its key, or "" if APIs share it.
func keyHeader(r *http.Request, e *endpoint, target *url.URL) string {
	mayBeAzure := strings.Contains(target.Path, "/openai/")
	switch {
	case mayBeAzure && (strings.Contains(target.Path, "/openai/deployments/") || target.Query().Has("api-version")):
		return azureHeader
	case e == nil || e.vendor == byOpenAI && r.Method != http.MethodPost && e.kind == passed:
		return ""
	case e.vendor == byAnthropic:
		return anthropicHeader
	case e.vendor == byGoogle:
		return googleHeader
	case mayBeAzure && r.Header.Get(azureHeader) != "":
		// Others than Azure have such paths, and take only a bearer token.
		return azureHeader
	}
	return bearerHeader
}

// replaceCredentials drops the client's credentials and puts key in the named header or, with
// no name, where the client put its own.
func replaceCredentials(out *http.Request, name, key string) {
	used := bearerHeader
	if out.Header.Get("Anthropic-Version") != "" {
		used = anthropicHeader
	}
	if query, had := withoutKey(out.URL.RawQuery); had {
		target := *out.URL
		target.RawQuery = query
		out.URL, used = &target, googleHeader
	}
	for _, header := range []string{bearerHeader, azureHeader, googleHeader, anthropicHeader} {
		if out.Header.Get(header) != "" {
			used = header
		}
		out.Header.Del(header)
	}
	if name = cmp.Or(name, used); name == bearerHeader {
		key = "Bearer " + key
	}
	out.Header.Set(name, key)
	// The reply is searched for the key.
	out.Header.Set("Accept-Encoding", "identity")
}

func withoutKey(query string) (rest string, had bool) {
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name) // A name that does not decode is not "key".
		had = had || name == "key"
		return name == "key"
	})
	return strings.Join(pairs, "&"), had
}

// minRandomKey is the length below which a key may be a placeholder, such as "ollama", that an
// honest reply holds by chance.
const minRandomKey = 16

// maskKey hides key in a reply's headers, and returns its body with the key hidden too.
func maskKey(reply *http.Response, body io.Reader, key string) (io.Reader, error) {
	if reply.StatusCode/100 == 2 && len(key) < minRandomKey {
		return body, nil
	}
	m := &masker{source: body}
	for _, spelling := range slices.Compact([]string{key, strings.ReplaceAll(dialect.Escape(key), "/", `\/`), url.QueryEscape(key)}) {
		m.spellings = append(m.spellings, []byte(spelling))
	}
	for _, values := range reply.Header {
		for i, value := range values {
			text := []byte(value)
			m.mask(text)
			values[i] = string(text)
		}
	}
	if coding := dialect.ContentCoding(reply.Header); coding != "" && reply.Body != http.NoBody {
		plain, err := dialect.Decompress(coding, body)
		if err != nil {
			return nil, badGateway("the upstream's reply has a Content-Encoding that cannot be checked for its key")
		}
		dropBodyHeaders(reply.Header)
		m.source, reply.ContentLength = plain, -1
	}
	return m, nil
}

// masker overwrites a key with as many asterisks, so that a reply keeps its length. It holds
// back only bytes that could begin the key.
type masker struct {
	source    io.Reader
	spellings [][]byte
	// pending has been read from source, and its first ready bytes may go out.
	pending []byte
	ready   int
	err     error
}

func (m *masker) Read(p []byte) (n int, err error) {
	for m.ready == 0 && m.err == nil && len(p) > 0 {
		n, m.err = m.source.Read(p)
		m.pending = append(m.pending, p[:n]...)
		if m.ready = m.mask(m.pending); m.err != nil {
			m.ready = len(m.pending)
		}
	}
	n = copy(p, m.pending[:m.ready])
	m.pending, m.ready = m.pending[:copy(m.pending, m.pending[n:])], m.ready-n
	if m.ready == 0 {
		err = m.err
	}
	return n, err
}

// mask hides the key in text, and returns how much of text cannot begin another.
func (m *masker) mask(text []byte) (settled int) {
	settled = len(text)
	for _, key := range m.spellings {
		for at := bytes.Index(text, key); at >= 0; {
			end := at + copy(text[at:], bytes.Repeat([]byte("*"), len(key)))
			if at = bytes.Index(text[end:], key); at >= 0 {
				at += end
			}
		}
		for start := max(len(text)-len(key)+1, 0); start < settled; start++ {
			if text[start] == key[0] && bytes.HasPrefix(key, text[start:]) {
				settled = start
			}
		}
	}
	return settled
}
