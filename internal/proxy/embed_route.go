package proxy

import (
	"bufio"
	"bytes"
	"io"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/openai"
)

var (
	// unguardable matches the folded paths, under any prefix, through which a prompt reaches a
	// model in a form that Thymus cannot read.
	unguardable = regexp.MustCompile(strings.Join([]string{
		`/(v1|openai)/(batches|realtime|threads|assistants|conversations|chatkit|messages/batches)(/|$)`,
		`:(batchgeneratecontent|predict|predictlongrunning|rawpredict|streamrawpredict)$`,
		`/cachedcontents$|/v1(alpha|beta)/interactions$|bidigeneratecontent`,
		`/model/.+/(converse|converse-stream|invoke|invoke-with-response-stream)$`,
	}, "|"))
	// unguardableIfPrompt matches such paths that other services use too.
	unguardableIfPrompt = regexp.MustCompile(`/(v1/complete|api/create|completion|infill|invocations|v1/generate)$`)
	promptSigns         = []string{"model", "prompt", "messages", "input_prefix", "token_ids"}

	responsesSocket = regexp.MustCompile(`/(v1|openai)/responses$`)
	storedResponse  = regexp.MustCompile(`/(v1|openai)/responses/resp_[^/]+(/cancel|/input_items)?$`)
	pathNoise       = regexp.MustCompile(`;[^/]*|[?#].*|[\s\x00]`)
)

// findEmbedded finds the route of a request that keeps its address. It reports false for one
// that is to pass untouched.
func (x *exchange) findEmbedded() (ours bool, err error) {
	r := x.r
	clean := laxPath(r.URL.Path)
	folded, upgrade := fold(clean), wantsUpgrade(r.Header)
	alias := findAlias(r, folded)
	x.route = route{path: clean, api: guessDialect(r), allowed: x.routes.allowsEnd(r.Method, clean)}
	switch {
	case upgrade && (responsesSocket.MatchString(folded) || unguardable.MatchString(folded) && !x.route.allowed):
		return true, errUpgrade
	case isClosed(r, folded) || alias == nil && isClosed(r, fold(r.URL.Path)):
		return true, closed(r.Method, clean)
	case alias != nil:
		if ours, err = x.hasAny(alias.signs); ours {
			x.route.kind, x.route.api = guarded, alias.api
		}
		return ours, err
	case storedResponse.MatchString(folded):
		x.route.kind, x.route.api = fetched, openai.Responses{}
		return true, nil
	case x.route.allowed || !mayPrompt(r):
		return false, nil
	case unguardable.MatchString(folded):
		ours = true
	case unguardableIfPrompt.MatchString(folded):
		ours, err = x.hasAny(promptSigns)
	}
	if ours && err == nil {
		err = denied(`%[1]s %.200[2]s is not guarded; to open it, add "%[1]s %.200[2]s" to the allowed routes`, r.Method, clean)
	}
	return ours, err
}

// laxPath returns a path as the laxest server would route it.
func laxPath(decoded string) string {
	if isAmbiguous(decoded) {
		if again, err := url.PathUnescape(decoded); err == nil {
			decoded = again
		}
		decoded = pathNoise.ReplaceAllString(strings.ReplaceAll(decoded, `\`, "/"), "")
	}
	return path.Clean("/" + decoded)
}

// allowsEnd is allows for a route under any prefix.
func (rt *router) allowsEnd(method, clean string) bool {
	return slices.ContainsFunc(rt.allowed, func(a allowance) bool {
		return (a.method == "" || a.method == method) &&
			(strings.HasSuffix(clean, a.path) || a.subtree && (a.path == "/" || strings.Contains(clean, a.path+"/")))
	})
}

// hasAny reports whether the request's body may be a JSON object with one of the keys, or true if
// there are none. What it reads of the body can be read again.
func (x *exchange) hasAny(keys []string) (bool, error) {
	if len(keys) == 0 || dialect.ContentCoding(x.r.Header) != "" {
		return true, nil
	}
	if !hasBody(x.r) {
		return false, nil
	}
	body := x.r.Body
	buffered := bufio.NewReader(body)
	replaced := *x.r
	x.r, replaced.Body = &replaced, readCloser{buffered, body}
	// An error shows again when the body is read.
	start, _ := buffered.Peek(buffered.Size())
	// Python reads JSON in UTF-16 and UTF-32 too.
	if first := bytes.TrimLeft(start, " \t\r\n\x00\uFEFF\xFF"); len(start) == 0 || len(first) > 0 && first[0] != '{' {
		return false, nil
	}
	data, err := dialect.ReadAll(buffered, x.r.ContentLength, x.MaxBody)
	if err != nil {
		return true, err
	}
	replaced.Body = readCloser{bytes.NewReader(data), body}
	root, err := dialect.Parse(data)
	for key := range root.Members() {
		if slices.ContainsFunc(keys, func(sign string) bool { return bytes.EqualFold(key.Bytes(), []byte(sign)) }) {
			return true, nil
		}
	}
	// A server may make sense of JSON that Thymus rejects.
	return err != nil, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}
