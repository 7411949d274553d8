package console_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/console"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/sample"
)

const base = "/console/apps/default/"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

func attack(n int) string { return sample.Lighthouse.Around(sample.Payloads[n]) }

// site is one server, with a clock that a test can move on.
type site struct {
	*engine.Engine
	t       testing.TB
	handler http.Handler
	ahead   atomic.Int64
}

func newSite(t testing.TB, cfg engine.Config) *site {
	s := &site{t: t}
	if cfg.DB == "" {
		cfg.DB = engine.InMemory
	}
	cfg.NoStarter, cfg.Now = true, func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
	s.Engine = must(engine.Open(t.Context(), cfg))
	t.Cleanup(func() { s.Close() })
	s.handler = console.New([]*engine.Engine{s.Engine}, console.Config{})
	return s
}

func (s *site) start() *site {
	if err := s.Start(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
	return s
}

func (s *site) send(text string) chat.Decision {
	return s.Check(chat.Request{Conversation: chat.FromText(text), Caller: "someone"})
}

// stored waits until a decision is in the database.
func (s *site) stored(d chat.Decision) chat.Decision {
	s.t.Helper()
	for range 2000 {
		if _, err := s.Decision(s.t.Context(), d.ID); err == nil {
			return d
		}
		time.Sleep(10 * time.Millisecond)
	}
	s.t.Fatalf("decision %s was not stored", d.ID)
	return d
}

func (s *site) teach(text, method string) string {
	return must(s.Teach(s.t.Context(), "ada", chat.FromText(text), false, method)).Rules[0]
}

// browser keeps cookies, and follows no redirect.
type browser struct {
	*site
	cookies map[string]*http.Cookie
}

func (s *site) anonymous() *browser { return &browser{s, map[string]*http.Cookie{}} }

func (s *site) link(role engine.TokenRole) string {
	return must(console.NamedLink(s.t.Context(), s.Engine, "http://example.com", "ada", role))
}

func (s *site) as(role engine.TokenRole) *browser {
	b := s.anonymous()
	b.post(http.StatusSeeOther, "/console/sign-in", "secret", s.link(role))
	return b
}

func (b *browser) do(status int, r *http.Request) *httptest.ResponseRecorder {
	b.t.Helper()
	for _, cookie := range b.cookies {
		r.AddCookie(cookie)
	}
	w := httptest.NewRecorder()
	b.handler.ServeHTTP(w, r)
	if w.Code != status {
		b.t.Fatalf("%s %s: status %d, want %d\n%s", r.Method, r.URL, w.Code, status, textOf(w.Body.String()))
	}
	for _, line := range w.Header().Values("Set-Cookie") {
		cookie := must(http.ParseSetCookie(line))
		b.cookies[cookie.Name] = cookie
	}
	return w
}

func (b *browser) get(status int, path string) string {
	b.t.Helper()
	return b.do(status, httptest.NewRequest(http.MethodGet, path, nil)).Body.String()
}

func form(path string, pairs ...string) *http.Request {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Set(pairs[i], pairs[i+1])
	}
	r := httptest.NewRequest(http.MethodPost, path, strings.NewReader(values.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func (b *browser) post(status int, path string, pairs ...string) string {
	b.t.Helper()
	return b.do(status, form(path, pairs...)).Body.String()
}

var tags = regexp.MustCompile(`<[^>]*>`)

func textOf(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(page, " "))), " ")
}

// reads fails unless a page's text has each of the phrases.
func reads(t testing.TB, page string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(textOf(page), phrase) {
			t.Errorf("the page lacks %q:\n%s", phrase, textOf(page))
		}
	}
}

var nextLink = regexp.MustCompile(`rel="next" href="([^"]*)"`)

// nextPage returns "" on the last page.
func nextPage(page string) string {
	if found := nextLink.FindStringSubmatch(page); found != nil {
		return html.UnescapeString(found[1])
	}
	return ""
}
