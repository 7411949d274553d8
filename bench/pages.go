package main

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"
)

// pagePaths are the console's pages, and the admin API's. RULE and DECISION stand for ids.
var pagePaths = []string{
	"/console/", "connect", "decisions", "decisions/DECISION", "reviews", "rules", "rules/RULE",
	"revisions", "revisions/2", "revisions/1/rollback", "playground",
	"/v1/rules", "/v1/revisions", "/v1/revisions/2/diff", "/v1/reviews", "/v1/report", "/metrics",
}

func (b *bench) pages() []table {
	usual, tenfold := b.visit(b.install(1)), b.visit(b.install(10))
	costs := table{{"Page", "Wall ms", "At ten times", "Growth", "KB", "At ten times"}}
	for i, path := range pagePaths {
		if !strings.HasPrefix(path, "/") {
			path = "/console/…/" + path
		}
		costs.add(append(growthRow("`"+path+"`", usual[i].wall, tenfold[i].wall), figure(usual[i].kb), figure(tenfold[i].kb))...)
	}
	return []table{costs}
}

type pageCost struct{ wall, kb float64 }

func (b *bench) visit(in installation) (costs []pageCost) {
	token := b.token(in.db, "operate")
	s := b.startThymus(in.db, "")
	defer s.stop()
	browser := &http.Client{Jar: must(cookiejar.New(nil)), Timeout: client.Timeout}
	signedIn, err := browser.PostForm(s.adminURL+"/console/sign-in", url.Values{"secret": {strings.TrimPrefix(token["Authorization"], "Bearer ")}})
	check(err)
	check(signedIn.Body.Close())
	home := signedIn.Request.URL
	if signedIn.StatusCode != http.StatusOK || strings.Contains(home.Path, "sign-in") {
		failf("signing in ended at %s, with status %d", home.Path, signedIn.StatusCode)
	}
	for _, path := range pagePaths {
		address := must(home.Parse(strings.NewReplacer("RULE", in.rule, "DECISION", in.decision).Replace(path)))
		var cost pageCost
		cost.wall = b.medianOf(func() float64 {
			began := time.Now()
			cost.kb = float64(len(exchange(browser, newRequest(http.MethodGet, address.String(), token, nil)).succeeded().body)) / kb
			return millis(time.Since(began))
		})
		costs = append(costs, cost)
	}
	return costs
}
