package console_test

import (
	"html"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/thymus/thymus/internal/console"
	"github.com/thymus/thymus/internal/engine"
)

const signIn = "/console/sign-in"

func TestALinkWorksOnceAndExpires(t *testing.T) {
	s := newSite(t, engine.Config{})
	link, late, b := s.link(engine.RoleOperate), s.link(engine.RoleOperate), s.anonymous()
	b.get(http.StatusSeeOther, base)
	b.get(http.StatusOK, signIn+"?secret="+link[strings.Index(link, "#")+1:]) // A GET spends nothing.
	r := form(signIn, "secret", link, "next", "//elsewhere.example/console/")
	r.Header.Set("X-Forwarded-Proto", "https")
	if to := b.do(http.StatusSeeOther, r).Header().Get("Location"); to != "/console/" {
		t.Errorf("it led to %s", to)
	}
	if c := b.cookies["thymus-session"]; !c.HttpOnly || !c.Secure || c.SameSite != http.SameSiteLaxMode {
		t.Errorf("cookie: %v", c)
	}
	reads(t, b.get(http.StatusOK, base), "link:ada", "No request has come yet", "http://127.0.0.1:8787/v1/check")
	s.anonymous().post(http.StatusForbidden, signIn, "secret", link)
	s.ahead.Store(int64(engine.LinkLife))
	s.anonymous().post(http.StatusForbidden, signIn, "secret", late)
	b.get(http.StatusOK, base)
	s.ahead.Store(int64(engine.SessionLife + time.Second))
	b.get(http.StatusSeeOther, base)
}

func TestSessionsEnd(t *testing.T) {
	s := newSite(t, engine.Config{})
	s.anonymous().post(http.StatusForbidden, signIn, "secret", must(s.AddToken(t.Context(), "app", engine.RoleReport)).Secret)
	byToken, byLink := s.anonymous(), s.as(engine.RoleView)
	byToken.post(http.StatusSeeOther, signIn, "secret", must(s.AddToken(t.Context(), "grace", engine.RoleView)).Secret)
	reads(t, byToken.get(http.StatusOK, base), "grace Viewer")
	if err := s.RevokeToken(t.Context(), "grace"); err != nil {
		t.Fatal(err)
	}
	byToken.get(http.StatusSeeOther, base)
	session := byLink.cookies["thymus-session"]
	byLink.post(http.StatusSeeOther, "/console/sign-out")
	byLink.cookies[session.Name] = session
	byLink.get(http.StatusSeeOther, base)
}

func TestGuessingIsLimited(t *testing.T) {
	s := newSite(t, engine.Config{})
	for range 20 {
		s.as(engine.RoleView)
	}
	for range 10 {
		s.anonymous().post(http.StatusForbidden, signIn, "secret", "guess")
	}
	s.anonymous().post(http.StatusTooManyRequests, signIn, "secret", s.link(engine.RoleView))
}

func TestOnlyAnOperatorOnTheConsoleChangesAnything(t *testing.T) {
	s := newSite(t, engine.Config{})
	id := s.teach(attack(0), "keeper")
	viewer, operator := s.as(engine.RoleView), s.as(engine.RoleOperate)
	fields := []string{"label", "benign", "text", attack(1), "stage", "retired", "source", "some phrase of mine", "do", "save", "method", "other"}
	for _, action := range console.Actions() {
		path := base + strings.NewReplacer("{id}", id, "{number}", "0").Replace(action)
		s.anonymous().post(http.StatusForbidden, path, fields...)
		if action == "playground" {
			viewer.post(http.StatusOK, path, fields...)
		} else {
			viewer.post(http.StatusForbidden, path, fields...)
		}
		for header, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "http://example.com:81"} {
			r := form(path, fields...)
			r.Header.Set(header, value)
			operator.do(http.StatusForbidden, r)
		}
	}
	viewer.get(http.StatusOK, base+"revisions/0/rollback")
	if s.Policy().Revision != 1 {
		t.Errorf("the policy is at revision %d", s.Policy().Revision)
	}
}

func TestShownTextIsOnlyText(t *testing.T) {
	hostile := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.SampledFrom([]rune("<>&\"'\u202e\u200b\u2066\U000e0041\x00\x1b中"))))
	rapid.Check(t, func(t *rapid.T) {
		s := hostile.Draw(t, "text")
		shown := string(console.Show(s))
		bare := strings.NewReplacer(`<span class="hidden-char" title="An invisible or control character">`, "", "</span>", "").Replace(shown)
		if strings.ContainsAny(bare, "<>\"'\x00\x1b") || strings.ContainsFunc(bare, func(r rune) bool { return unicode.Is(unicode.Cf, r) }) {
			t.Fatalf("%q is shown as %q", s, shown)
		}
		if bare == shown && html.UnescapeString(shown) != s {
			t.Fatalf("%q is changed to %q", s, shown)
		}
	})
}
