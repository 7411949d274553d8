package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/thymus/thymus/internal/dialect"
)

// version is the prefix that stands for the upstream's base path.
const version = "/v1"

// router decides which requests may go upstream, and to what address.
type router struct {
	api dialect.Dialect
	// upstream is nil if there is none. Its path is clean and not empty.
	upstream *url.URL
	allowed  []allowance
}

// route is where one request goes. Its kind is Guarded, Passed, or Unknown if the operator
// allowed it.
type route struct {
	kind dialect.Route
	// path is decoded and cleaned, and safe to log.
	path   string
	target *url.URL
	// keyHeader is where the API expects its key, and is empty on a route that APIs share.
	keyHeader string
}

// allowance is a route that the operator opened.
type allowance struct {
	// method is empty for any.
	method, path string
	subtree      bool
}

func newRouter(api dialect.Dialect, upstream string, allowRoutes []string) (*router, error) {
	base, err := ParseUpstream(upstream)
	rt := &router{api: api, upstream: base}
	for _, text := range allowRoutes {
		allowed, mistake := parseAllowance(text)
		allowed.path = rt.withoutBase(allowed.path)
		rt.allowed, err = append(rt.allowed, allowed), errors.Join(err, mistake)
	}
	return rt, err
}

// ParseUpstream returns the base URL that requests go to, or nil for empty text. It never
// quotes the URL, which may hold a credential.
func ParseUpstream(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("--upstream must be an http or https URL, such as https://api.openai.com/v1")
	}
	if u.User != nil {
		return nil, errors.New("--upstream must not hold a user name or password: the client's own credentials are passed on")
	}
	base := cmp.Or(strings.TrimSuffix(path.Clean("/"+u.Path), "/"), version)
	if strings.HasSuffix(base, "/chat/completions") {
		return nil, errors.New("--upstream is a base URL: leave out /chat/completions")
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: base, RawQuery: u.RawQuery}, nil
}

func parseAllowance(text string) (allowance, error) {
	var a allowance
	switch fields := strings.Fields(text); len(fields) {
	case 1:
		a.path = fields[0]
	case 2:
		a.method, a.path = strings.ToUpper(fields[0]), fields[1]
	}
	rooted := strings.HasPrefix(a.path, "/")
	a.path, a.subtree = strings.CutSuffix(a.path, "/*")
	if !rooted || strings.Contains(a.path, "*") || isAmbiguous(a.path) || strings.TrimFunc(a.method, unicode.IsUpper) != "" {
		return a, fmt.Errorf(`--allow-route %q: write a route as "/v1/files", "POST /v1/audio/speech" or "/v1/files/*"`, text)
	}
	a.path = path.Clean("/" + a.path)
	return a, nil
}

func (rt *router) find(r *http.Request) (route, error) {
	if r.Method == http.MethodConnect || wantsUpgrade(r.Header) {
		return route{}, dialect.Errorf(http.StatusBadRequest, "upgrade_denied", "an upgraded connection, such as a WebSocket, cannot be guarded")
	}
	if isAmbiguous(r.URL.Path) {
		return route{}, dialect.Errorf(http.StatusBadRequest, "invalid_path", "the path holds a character that servers read in different ways")
	}
	clean := rt.withoutBase(path.Clean("/" + r.URL.Path))
	kind := rt.api.Route(r.Method, clean, r.ContentLength != 0)
	// A client whose base URL lacks the version leaves it out of every path.
	versioned := clean
	if !isWithin(clean, version) {
		versioned = version + clean
	}
	switch {
	case kind == dialect.Guarded || kind == dialect.Passed:
		clean = versioned
	case kind == dialect.Closed:
		return route{}, denied("%s %.200s could reach the model unguarded, so not even --allow-route opens it", r.Method, clean)
	case rt.allows(r.Method, clean):
	case rt.allows(r.Method, versioned):
		clean = versioned
	default:
		return route{}, denied(`%[1]s %.200[2]s is not guarded; to open it, start Thymus with --allow-route "%[1]s %.200[2]s"`, r.Method, clean)
	}
	if kind == dialect.Alias {
		kind = dialect.Guarded
	}
	if rt.upstream == nil {
		return route{}, dialect.Errorf(http.StatusServiceUnavailable, "no_upstream", "there is no model API to forward to; start Thymus with --upstream URL")
	}
	return route{kind: kind, path: clean, target: rt.target(clean, r.URL.RawQuery)}, nil
}

// findEmbedded is find for a request that keeps its address. It reports false for one that
// belongs to no model API.
func (rt *router) findEmbedded(r *http.Request) (route, bool, error) {
	clean := path.Clean("/" + r.URL.Path)
	switch rt.api.Route(r.Method, clean, r.ContentLength != 0) {
	case dialect.Guarded, dialect.Alias:
		return route{kind: dialect.Guarded, path: clean}, true, nil
	case dialect.Closed:
		return route{}, true, denied("%s %.200s could reach the model unguarded", r.Method, clean)
	}
	return route{}, false, nil
}

func denied(format string, args ...any) error {
	return dialect.Errorf(http.StatusForbidden, "route_denied", format, args...)
}

// isAmbiguous reports whether a decoded path holds something that an upstream might decode
// again or cut at, and so route differently from the proxy.
func isAmbiguous(decoded string) bool {
	return strings.ContainsFunc(decoded, func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsGraphic(r) || strings.ContainsRune("%\\;?#\uFFFD", r)
	})
}

// withoutBase serves a client that changed only the host in its base URL.
func (rt *router) withoutBase(clean string) string {
	if rt.upstream != nil && rt.upstream.Path != version && isWithin(clean, rt.upstream.Path) {
		return version + clean[len(rt.upstream.Path):]
	}
	return clean
}

func (rt *router) allows(method, clean string) bool {
	return slices.ContainsFunc(rt.allowed, func(a allowance) bool {
		return (a.method == "" || a.method == method) && (a.path == clean || a.subtree && isWithin(clean, a.path))
	})
}

func isWithin(clean, root string) bool {
	rest, ok := strings.CutPrefix(clean, root)
	return ok && (rest == "" || rest[0] == '/' || root == "/")
}

// target puts a versioned path under the upstream's base, and another beside its version.
func (rt *router) target(clean, query string) *url.URL {
	target := *rt.upstream
	if isWithin(clean, version) {
		target.Path += clean[len(version):]
	} else {
		target.Path = strings.TrimSuffix(target.Path, version) + clean
	}
	if target.RawQuery != "" && query != "" {
		target.RawQuery += "&"
	}
	target.RawQuery += query
	return &target
}
