// Package console serves the pages with which an operator watches and teaches Thymus.
package console

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/thymus/thymus/internal/engine"
)

// Config holds the console's settings, all of them optional.
type Config struct {
	Log *slog.Logger
	// ProxyURL is where applications reach the proxy, such as http://127.0.0.1:8787.
	ProxyURL string
	// Demo makes every page say that the traffic is made up.
	Demo bool
}

const (
	root       = "/console/"
	signInPath = root + "sign-in"
)

// New serves "/" and everything under "/console/". The engines share one database, and
// the first is the default.
func New(_ []*engine.Engine, _ Config) http.Handler { return http.NotFoundHandler() }

// SignInLink returns the link that a server prints when it starts. baseURL is the admin
// address, with its scheme.
func SignInLink(ctx context.Context, e *engine.Engine, baseURL string, role engine.TokenRole) (string, error) {
	return NamedLink(ctx, e, baseURL, "start-up", role)
}

// NamedLink is SignInLink for someone whom the audit trail is to name. The secret is the
// link's fragment, which browsers send to no server and put in no Referer.
func NamedLink(ctx context.Context, e *engine.Engine, baseURL, name string, role engine.TokenRole) (string, error) {
	secret, err := e.NewLink(ctx, name, role)
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(baseURL, "/") + signInPath + "#" + secret, nil
}
