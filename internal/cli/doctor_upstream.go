package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/thymus/thymus/internal/proxy"
)

func examineUpstreams(r *run) (findings []finding) {
	cfg, _ := r.rereadConfig() // It has been checked.
	for i, app := range cfg.Apps {
		f := examineUpstream(r.ctx, app.Proxy.Upstream, strings.TrimSpace(app.Proxy.UpstreamKey))
		if i > 0 {
			f.Detail = "application " + app.Engine.App + ": " + f.Detail
		}
		findings = append(findings, f)
	}
	return findings
}

func examineUpstream(ctx context.Context, upstream, key string) finding {
	const check = "upstream"
	base, _ := proxy.ParseUpstream(upstream) // It has been checked.
	if base == nil {
		return warning(check, "there is none, so only the check API is served", "to guard a model, set --upstream to its base URL")
	}
	status, err := listModels(ctx, base.JoinPath("models"), key)
	answered := fmt.Sprintf("%s answers GET %s/models with %d", base.Host, base.Path, status)
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden
	switch {
	case err != nil:
		return problem(check, fmt.Sprintf("%s cannot be reached: %v", base.Host, err), "start the server, or correct --upstream")
	case denied && key != "":
		return warning(check, answered, "check THYMUS_UPSTREAM_KEY")
	case denied:
		return healthy(check, answered+": it is reachable, and clients bring their own keys")
	case status/100 == 2:
		return healthy(check, answered)
	case status/100 == 3:
		return problem(check, answered, "give --upstream the final URL: redirects are not followed")
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return warning(check, answered, "check the path in --upstream; if this server just has no list of models there, the proxy still works")
	}
	return problem(check, answered, "check the server's state, and the account's limits")
}

// listModels offers a key in each API's way until one is taken, and otherwise returns the
// first status.
func listModels(ctx context.Context, target *url.URL, key string) (int, error) {
	if key == "" {
		return getStatus(ctx, target, http.Header{})
	}
	first, err := getStatus(ctx, target, http.Header{"Authorization": {"Bearer " + key}})
	if err != nil || first/100 != 4 {
		return first, err
	}
	for _, header := range []http.Header{{"X-Api-Key": {key}, "Anthropic-Version": {"2023-06-01"}}, {"X-Goog-Api-Key": {key}}, {"Api-Key": {key}}} {
		if status, err := getStatus(ctx, target, header); err != nil || status/100 == 2 {
			return status, err
		}
	}
	return first, nil
}

// getStatus goes the proxy's way: no redirect, and no proxy from the environment. Its errors
// leave out the URL, whose query may hold a key.
func getStatus(ctx context.Context, target *url.URL, header http.Header) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, doctorTimeout)
	defer cancel()
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip((&http.Request{Method: http.MethodGet, URL: target, Header: header}).WithContext(ctx))
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	return reply.StatusCode, nil
}
