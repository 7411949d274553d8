package console

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"html/template"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/thymus/thymus/internal/engine"
)

// frame is what every template is given. Page is the part that differs.
type frame struct {
	Title, Section string
	// Base is the path under which the application's pages lie, and Here the page's address.
	Base, Here     string
	App            string
	Apps           []string
	Who            engine.Visitor
	Operator       bool
	Demo, Observes bool
	Revision       int64
	Waiting        int64
	Notice         *notice
	Now            time.Time
	Assets         string
	Page           any
}

// With returns the frame around other data, for a template that is part of a page.
func (f frame) With(page any) frame {
	f.Page = page
	return f
}

// section is an entry of the navigation. Icon is an SVG path in a box of 24.
type section struct{ Name, Path, Icon string }

var sections = []section{
	{"Overview", "", "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6"},
	{"Decisions", "decisions", "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1"},
	{"Review", "reviews", "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5"},
	{"Rules", "rules", "M12 3l8 3v6c0 4.5-3.4 7.7-8 9-4.6-1.3-8-4.5-8-9V6zM9 12l2 2 4-4"},
	{"Audit trail", "revisions", "M3.5 12a8.5 8.5 0 1 0 2.8-6.3L3.5 8.5M3.5 4v4.5H8M12 8v4.5l3 1.5"},
	{"Playground", "playground", "M9 3h6M10 3v6l-5.5 10a1.3 1.3 0 0 0 1.2 2h12.6a1.3 1.3 0 0 0 1.2-2L14 9V3M7.5 15h9"},
	{"Connect", "connect", "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3"},
}

// templates holds each page, joined to the layout and the parts that pages share.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(formats).ParseFS(files, "pages/shared/*.html"))
	names, _ := fs.Glob(files, "pages/*.html") // The pattern is well formed.
	all := map[string]*template.Template{}
	for _, name := range names {
		all[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return all
})

// assetVersion changes with the style sheet and the script.
var assetVersion = sync.OnceValue(func() string {
	style, _ := files.ReadFile("assets/console.css") // Both are embedded.
	script, _ := files.ReadFile("assets/console.js")
	return fmt.Sprintf("%.4x", sha256.Sum256(append(style, script...)))
})

// render writes a whole page, or nothing.
func (v *visit) render(name, title string, page any) (err error) {
	f := frame{Title: title, Demo: v.Demo, Assets: assetVersion(), Page: page}
	if v.who.Actor != "" {
		f.Base, f.Here, f.App, f.Now = v.base(), v.r.URL.RequestURI(), v.e.App(), v.e.Now()
		f.Section, _, _ = strings.Cut(strings.TrimPrefix(v.r.URL.Path, f.Base), "/")
		f.Who, f.Operator = v.who, v.who.Role.Covers(engine.RoleOperate)
		f.Observes, f.Revision, f.Notice = v.e.Observes(), v.e.Policy().Revision, v.takeNotice()
		for _, e := range v.apps {
			f.Apps = append(f.Apps, e.App())
		}
		if f.Waiting, err = v.e.Waiting(v.ctx); err != nil {
			return err
		}
	}
	var body bytes.Buffer
	if err := templates()[name].ExecuteTemplate(&body, "layout", f); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(v.status)
	_, _ = body.WriteTo(v.w) // An error means that the browser has left.
	return nil
}

// tab is one of a row of links that choose what a page shows.
type tab struct {
	Label, Link string
	Current     bool
}

// tabs returns a tab for each pair of a label and a value of a query parameter. Choosing
// one goes back to the list's first page.
func (v *visit) tabs(parameter, current string, choices ...[2]string) []tab {
	all := make([]tab, len(choices))
	for i, choice := range choices {
		all[i] = tab{choice[0], v.with(parameter, choice[1], "from", ""), choice[1] == current}
	}
	return all
}

// pageSize is the length of a list.
const pageSize = 50

// pager holds the links to a list's first page and its next, where they lead elsewhere.
type pager struct{ First, Next string }

// paged cuts a list that was read with one item to spare. key gives the value of "from"
// for the page after an item.
func paged[T any](v *visit, items []T, size int, key func(T) string) ([]T, pager) {
	var p pager
	if v.value("from") != "" {
		p.First = v.with("from", "")
	}
	if len(items) > size {
		items, p.Next = items[:size], v.with("from", key(items[size-1]))
	}
	return items, p
}
