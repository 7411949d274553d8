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
	// upstream is nil if there is none. Its path is clean and not empty.
	upstream *url.URL
	allowed  []allowance
}

// route is where one request goes.
type route struct {
	kind treatment
	api  dialect.Dialect
	// allowed says that the operator opened the route.
	allowed bool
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

func newRouter(upstream string, allowRoutes []string) (*router, error) {
	base, err := ParseUpstream(upstream)
	rt := &router{upstream: base}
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
	for _, suffix := range []string{"/chat/completions", "/v1/completions", "/v1/responses", "/v1/messages", "/api/chat", "/api/generate"} {
		if strings.HasSuffix(base, suffix) {
			return nil, errors.New("--upstream is a base URL: leave out " + suffix)
		}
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
		return a, fmt.Errorf(`allowed route %q: write a route as "/v1/files", "POST /v1/audio/speech" or "/v1/files/*"`, text)
	}
	a.path = path.Clean("/" + a.path)
	return a, nil
}

var errUpgrade = dialect.Errorf(http.StatusBadRequest, "upgrade_denied", "an upgraded connection, such as a WebSocket, cannot be guarded")

// find returns a route that has its api even with an error.
func (rt *router) find(r *http.Request) (route, error) {
	given := path.Clean("/" + r.URL.Path)
	clean := rt.withoutBase(given)
	// A client whose base URL lacks the version leaves it out of every path.
	versioned := clean
	if !isWithin(clean, version) {
		versioned = version + clean
	}
	found := route{path: given, allowed: rt.allows(r.Method, clean) || rt.allows(r.Method, versioned)}
	e, hasBase := rt.endpoint(r, given)
	if e != nil {
		found.kind, found.api = e.kind, e.api
	}
	if e == nil || e.kind == passed && e.vendor == byOpenAI {
		found.api = guessDialect(r)
	}
	var place string
	switch {
	case r.Method == http.MethodConnect || wantsUpgrade(r.Header):
		return found, errUpgrade
	case isAmbiguous(r.URL.Path):
		return found, dialect.Errorf(http.StatusBadRequest, "invalid_path", "the path holds a character that servers read in different ways")
	case isClosed(r, fold(given)):
		return found, closed(r.Method, given)
	case e == nil && !found.allowed:
		return found, denied(`%[1]s %.200[2]s is not guarded; to open it, start Thymus with --allow-route "%[1]s %.200[2]s"`, r.Method, clean)
	case rt.upstream == nil:
		return found, dialect.Errorf(http.StatusServiceUnavailable, "no_upstream", "there is no model API to forward to; start Thymus with --upstream URL")
	case hasBase:
		place = given
	case e != nil:
		place = rt.place(given, e.baseHasVersion(r, given))
	case isWithin(given, version) && speaker(r) != byOpenAI:
		place = rt.place(given, false)
	case rt.allows(r.Method, clean):
		place = rt.place(clean, isWithin(clean, version))
	default:
		place = rt.place(versioned, true)
	}
	if e == nil {
		if alias := findAlias(r, fold(place)); alias != nil {
			found.kind, found.api = guarded, alias.api
		}
	}
	found.target = rt.target(place, r.URL.RawQuery)
	found.keyHeader = keyHeader(r, e, found.target)
	return found, nil
}

// endpoint finds a path's endpoint, and reports whether the path has the upstream's base before
// it: the client then changed only the host in its base URL.
func (rt *router) endpoint(r *http.Request, clean string) (e *endpoint, hasBase bool) {
	if rt.upstream != nil && rt.upstream.Path != version {
		for _, base := range []string{rt.upstream.Path, strings.TrimSuffix(rt.upstream.Path, version)} {
			if !isWithin(clean, base) {
				continue
			}
			if e := findEndpoint(r, cmp.Or(clean[len(base):], "/")); e != nil {
				return e, true
			}
		}
	}
	return findEndpoint(r, clean), false
}

// baseHasVersion reports whether the request's SDK keeps the API's version in its base URL.
func (e *endpoint) baseHasVersion(r *http.Request, clean string) bool {
	if e.vendor == byGoogle {
		return !strings.HasPrefix(clean, version)
	}
	// Anthropic and Google list their models at OpenAI's path.
	return e.vendor == byOpenAI && (e.kind != passed || speaker(r) == byOpenAI || !isWithin(clean, version))
}

func closed(method, clean string) error {
	return denied("%s %.200s could reach the model unguarded, so not even --allow-route opens it", method, clean)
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

// place returns a path's address at the upstream. For an API whose base URL has the version, that
// is under the base. For another it is beside the base's version.
func (rt *router) place(clean string, baseHasVersion bool) string {
	if baseHasVersion && isWithin(clean, version) {
		return rt.upstream.Path + clean[len(version):]
	}
	if baseHasVersion {
		return rt.upstream.Path + clean
	}
	// Some SDKs keep the "/api", "/v1beta" or "/openai" in their base URL.
	first, _, _ := strings.Cut(clean[1:], "/")
	return strings.TrimSuffix(strings.TrimSuffix(rt.upstream.Path, version), "/"+first) + clean
}

func (rt *router) target(path, query string) *url.URL {
	target := *rt.upstream
	target.Path = path
	if target.RawQuery != "" && query != "" {
		target.RawQuery += "&"
	}
	target.RawQuery += query
	return &target
}
