package console

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/cache"
	"github.com/thymus/thymus/internal/engine"
)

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

type signInForm struct{ Next, Problem string }

func showSignIn(v *visit) error {
	return v.render("sign-in", "Sign in", signInForm{Next: v.value("next")})
}

func signIn(v *visit) error {
	refuse := func(status int, why string) error {
		v.status = status
		return v.render("sign-in", "Sign in", signInForm{v.value("next"), why})
	}
	address, _, _ := net.SplitHostPort(v.r.RemoteAddr)
	if v.guesses.add(address, 1) > maxGuesses {
		v.w.Header().Set("Retry-After", "60")
		return refuse(http.StatusTooManyRequests, "Too many attempts have failed. Wait a minute.")
	}
	// Without the script, the whole link is pasted.
	pasted := strings.TrimSpace(v.r.PostFormValue("secret"))
	session, err := v.e.SignIn(v.ctx, pasted[strings.LastIndex(pasted, "#")+1:])
	if errors.Is(err, engine.ErrNotFound) {
		return refuse(http.StatusForbidden, "That link has been used or has expired, or that token may not read.")
	}
	v.guesses.add(address, -1)
	if err != nil {
		return err
	}
	v.setCookie(sessionCookie, session, engine.SessionLife)
	return v.redirect(within(v.value("next"), root))
}

func signOut(v *visit) error {
	if err := v.e.SignOut(v.ctx, v.cookie(sessionCookie)); err != nil {
		return err
	}
	v.setCookie(sessionCookie, "", -time.Second)
	return v.redirect(signInPath)
}

// within returns a target if it is one of the console's pages, and otherwise the fallback.
func within(target, fallback string) string {
	u, err := url.Parse(target)
	if err != nil || !strings.HasPrefix(target, root) || strings.Contains(u.Path, "..") || strings.Contains(u.Path, `\`) {
		return fallback
	}
	return target
}

// An address may fail to sign in maxGuesses times in a minute.
const (
	maxGuesses  = 10
	maxGuessers = 10_000
)

type guesses struct{ byAddress *cache.Cache[string, guessed] }

type guessed struct {
	count int
	since time.Time
}

func newGuesses() *guesses { return &guesses{cache.New[string, guessed](maxGuessers)} }

func (g *guesses) add(address string, n int) int {
	return g.byAddress.Update(address, func(record guessed, _ bool) guessed {
		if time.Since(record.since) >= time.Minute {
			record = guessed{since: time.Now()}
		}
		record.count += n
		return record
	}).count
}

const (
	sessionCookie = "thymus-session"
	noticeCookie  = "thymus-notice"
)

// cookieName holds the port, since browsers share cookies between the servers of one host.
func (v *visit) cookieName(name string) string {
	if port := (&url.URL{Host: v.r.Host}).Port(); port != "" {
		return name + "-" + port
	}
	return name
}

func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (v *visit) setCookie(name, value string, life time.Duration) {
	// Behind a proxy that ends TLS, a form's origin still shows what the browser uses.
	secure := v.r.TLS != nil || v.r.Header.Get("X-Forwarded-Proto") == "https" || strings.HasPrefix(v.r.Header.Get("Origin"), "https:")
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(name), Value: value, Path: root, MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode,
	})
}
