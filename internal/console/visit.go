package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/engine"
)

// visit is one request, with who made it and for which application.
type visit struct {
	*console
	ctx    context.Context
	w      http.ResponseWriter
	r      *http.Request
	e      *engine.Engine
	who    engine.Visitor
	status int
}

// The limits on a form, as a browser encodes it.
const (
	maxOpenForm = 8 << 10
	maxForm     = 4 << 20
)

// open serves anyone.
func (c *console) open(serve func(*visit) error) http.Handler {
	return c.handler(func(v *visit) error {
		if err := v.readForm(maxOpenForm); err != nil {
			return err
		}
		return serve(v)
	})
}

// signedIn serves those whose role covers the given one. The others' forms are not read.
func (c *console) signedIn(role engine.TokenRole, serve func(*visit) error) http.Handler {
	return c.handler(func(v *visit) (err error) {
		v.who, err = v.e.Visitor(v.ctx, v.cookie(sessionCookie))
		switch {
		case errors.Is(err, engine.ErrNotFound) && v.r.Method == http.MethodGet:
			return v.redirect(signInPath + "?next=" + url.QueryEscape(v.r.URL.RequestURI()))
		case errors.Is(err, engine.ErrNotFound):
			return problem{http.StatusForbidden, "You are not signed in, so nothing was changed."}
		case err != nil:
			return err
		case !v.who.Role.Covers(role):
			return problem{http.StatusForbidden, "You are signed in as a viewer, who can change nothing."}
		}
		if name := v.r.PathValue("app"); name != "" {
			i := slices.IndexFunc(c.apps, func(e *engine.Engine) bool { return e.App() == name })
			if i < 0 {
				return problem{http.StatusNotFound, "This server has no such application."}
			}
			v.e = c.apps[i]
		}
		if err := v.readForm(maxForm); err != nil {
			return err
		}
		return serve(v)
	})
}

func (c *console) handler(serve func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{console: c, ctx: r.Context(), w: w, r: r, e: c.apps[0], status: http.StatusOK}
		err := serve(v)
		if err == nil || v.ctx.Err() != nil {
			return
		}
		p, known := problemOf(err)
		if !known {
			c.Log.Error("the console failed", "route", r.Pattern, "error", err)
		}
		if v.status = p.Status; v.render("problem", http.StatusText(p.Status), p) != nil {
			http.Error(w, p.Message, p.Status)
		}
	})
}

func (v *visit) readForm(limit int64) error {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, limit)
	err := v.r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return problem{http.StatusRequestEntityTooLarge, fmt.Sprintf("The form is larger than %d KiB.", limit>>10)}
	} else if err != nil {
		return problem{http.StatusBadRequest, "The form or the address is malformed."}
	}
	return nil
}

// value returns a field of the form or the query, with the line ends that it was typed with.
func (v *visit) value(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(v.r.Form.Get(name), "\r\n", "\n"))
}

// number returns 0 for a field that is not a count.
func (v *visit) number(name string) int {
	n, err := strconv.ParseUint(v.value(name), 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

// base is the path under which the application's pages lie.
func (v *visit) base() string { return appsPath + v.e.App() + "/" }

// with returns the page's address with other values for some of its query. An empty one is left out.
func (v *visit) with(pairs ...string) string {
	u, query := url.URL{Path: v.r.URL.Path}, v.r.URL.Query()
	for pair := range slices.Chunk(pairs, 2) {
		if query.Set(pair[0], pair[1]); pair[1] == "" {
			query.Del(pair[0])
		}
	}
	u.RawQuery = query.Encode()
	return u.String()
}

func (v *visit) redirect(target string) error {
	http.Redirect(v.w, v.r, target, http.StatusSeeOther)
	return nil
}

// notice says what an action did, on the page that follows it.
type notice struct {
	Text string
	// Revision is 0 if the policy did not change.
	Revision int64
}

// maxNotice keeps a notice's cookie under the 4 KB that browsers take.
const maxNotice = 400

// done ends an action. before is the revision that was in force when it began.
func (v *visit) done(target, text string, before, after int64) error {
	if after == before {
		after = 0
	}
	v.setCookie(noticeCookie, fmt.Sprintf("%d:%s", after, url.QueryEscape(clip(text, maxNotice))), time.Minute)
	return v.redirect(target)
}

func (v *visit) takeNotice() *notice {
	revision, escaped, found := strings.Cut(v.cookie(noticeCookie), ":")
	// The script's refresh of a list, in any tab, must leave it for the page that it is for.
	if !found || v.r.Header.Get("X-Thymus-Refresh") != "" {
		return nil
	}
	v.setCookie(noticeCookie, "", -time.Second)
	n := new(notice)
	n.Text, _ = url.QueryUnescape(escaped) // A damaged cookie gives an empty notice.
	n.Revision, _ = strconv.ParseInt(revision, 10, 64)
	return n
}

// problem is an error that the visitor may read.
type problem struct {
	Status  int
	Message string
}

func (p problem) Error() string { return p.Message }

func problemOf(err error) (p problem, known bool) {
	if p, ok := errors.AsType[problem](err); ok {
		return p, true
	}
	if status, ok := engine.StatusOf(err); ok {
		return problem{status, sentence(err.Error())}, true
	}
	if public, ok := errors.AsType[*dialect.Error](err); ok {
		return problem{public.Status, sentence(err.Error())}, true
	}
	return problem{http.StatusInternalServerError, "Thymus could not do this. Its log says why."}, false
}

// complaint is for a form that is shown again. It returns what the visitor got wrong, or
// else the error.
func (v *visit) complaint(err error) (string, error) {
	if p, known := problemOf(err); err != nil && known {
		v.status = p.Status
		return p.Message, nil
	}
	return "", err
}
