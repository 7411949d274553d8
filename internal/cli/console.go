package cli

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/console"
	"github.com/thymus/thymus/internal/engine"
)

type consoleCommand struct {
	Role       engine.TokenRole `default:"operate" enum:"view,operate" help:"view reads, operate does everything."`
	Name       string           `help:"Whom the link is for. The audit trail shows link:NAME. The default is your user name."`
	URL        string           `placeholder:"URL" help:"Where browsers reach the admin address, if not at --admin-listen."`
	SignOutAll bool             `help:"End every link and session, and make no link."`
	// These two are the server's settings, so its variables and its file give them.
	AdminListen string `env:"THYMUS_ADMIN_LISTEN" default:"127.0.0.1:8788" placeholder:"ADDR" help:"The server's admin address (default ${default})."`
	TLSCert     string `env:"THYMUS_TLS_CERT" hidden:""`
	output
}

// notInName matches what a user's name may hold and a link's may not, such as DOMAIN\.
var notInName = regexp.MustCompile(`^[^A-Za-z0-9]+|[^A-Za-z0-9._@-]`)

func (c *consoleCommand) Run(r *run) error {
	return r.withEngine(changing, func(e *engine.Engine) error {
		if c.SignOutAll {
			return c.signOutAll(r, e)
		}
		base, err := c.baseURL()
		if err != nil {
			return err
		}
		name := c.Name
		if name == "" {
			if name = notInName.ReplaceAllString(strings.TrimPrefix(actor(), "cli:"), ""); name == "" {
				name = "cli"
			}
		}
		link, err := console.NamedLink(r.ctx, e, base, name, c.Role)
		if err != nil {
			return err
		}
		if c.JSON {
			return writeJSON(r.out, map[string]any{"link": link, "role": c.Role, "expires": e.Now().Add(engine.LinkLife).UTC().Truncate(time.Second)})
		}
		r.printf("%s\n", link)
		r.note("It works once, within %.0f minutes, with the role %s.", engine.LinkLife.Minutes(), c.Role)
		return nil
	})
}

func (c *consoleCommand) signOutAll(r *run, e *engine.Engine) error {
	ended, err := e.SignOutAll(r.ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		return writeJSON(r.out, map[string]any{"ended": ended})
	}
	r.printf("Ended every link and session: %d in all.\n", ended)
	return nil
}

func (c *consoleCommand) baseURL() (string, error) {
	if c.URL != "" {
		u, err := url.Parse(c.URL)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.TrimSuffix(c.URL, "/") != u.Scheme+"://"+u.Host {
			return "", errors.New("--url is a scheme and a host, such as https://thymus.example.com")
		}
		return c.URL, nil
	}
	host, port, err := net.SplitHostPort(c.AdminListen)
	if err != nil || port == "0" {
		return "", fmt.Errorf("the admin address %q does not say where the console is: give --url", c.AdminListen)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if c.TLSCert != "" {
		return "https://" + net.JoinHostPort(host, port), nil
	}
	return "http://" + net.JoinHostPort(host, port), nil
}
