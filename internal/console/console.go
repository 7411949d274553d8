// Package console serves the pages with which an operator watches and teaches Thymus. They
// are rendered here, and work without the one script.
package console

import (
	"embed"
	"log/slog"
	"net/http"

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
	appsPath   = root + "apps/"
)

//go:embed pages assets
var files embed.FS

type console struct {
	Config
	apps    []*engine.Engine
	guesses *guesses
}

// route is a page or an action of one application.
type route struct {
	method, path string
	role         engine.TokenRole
	serve        func(*visit) error
}

var routes = []route{
	{http.MethodGet, "{$}", engine.RoleView, showOverview},
	{http.MethodGet, "connect", engine.RoleView, showConnect},
	{http.MethodGet, "decisions", engine.RoleView, listDecisions},
	{http.MethodGet, "decisions/{id}", engine.RoleView, showDecision},
	{http.MethodPost, "decisions/{id}", engine.RoleOperate, markDecision},
	{http.MethodGet, "reviews", engine.RoleView, listReviews},
	{http.MethodPost, "reviews/{id}", engine.RoleOperate, answerReview},
	{http.MethodGet, "rules", engine.RoleView, listRules},
	{http.MethodPost, "rules", engine.RoleOperate, addRule},
	{http.MethodGet, "rules/{id}", engine.RoleView, showRule},
	{http.MethodPost, "rules/{id}", engine.RoleOperate, editRule},
	{http.MethodPost, "rules/{id}/stage", engine.RoleOperate, stageRule},
	{http.MethodGet, "revisions", engine.RoleView, listRevisions},
	{http.MethodGet, "revisions/{number}", engine.RoleView, showRevision},
	{http.MethodGet, "revisions/{number}/rollback", engine.RoleView, planRollback},
	{http.MethodPost, "revisions/{number}/rollback", engine.RoleOperate, rollBack},
	{http.MethodGet, "playground", engine.RoleView, showPlayground},
	{http.MethodPost, "playground", engine.RoleView, tryConversation},
	{http.MethodPost, "playground/teach", engine.RoleOperate, teachConversation},
}

// New serves "/" and everything under "/console/". The engines share one database, and
// the first is the default.
func New(apps []*engine.Engine, cfg Config) http.Handler {
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	c := &console{cfg, apps, newGuesses()}
	mux := http.NewServeMux()
	for _, r := range routes {
		mux.Handle(r.method+" "+appsPath+"{app}/"+r.path, c.signedIn(r.role, r.serve))
	}
	home := http.RedirectHandler(appsPath+apps[0].App()+"/", http.StatusSeeOther)
	mux.Handle("GET /{$}", home)
	mux.Handle("GET "+root+"{$}", home)
	mux.Handle("GET "+root+"decisions/{id}", c.signedIn(engine.RoleView, findDecision))
	mux.Handle("GET "+signInPath, c.open(showSignIn))
	mux.Handle("POST "+signInPath, c.open(signIn))
	mux.Handle("POST "+root+"sign-out", c.open(signOut))
	mux.HandleFunc("GET "+root+"assets/{name}", serveAsset)
	mux.Handle(root, c.signedIn(engine.RoleView, func(*visit) error { return problem{http.StatusNotFound, "There is no such page."} }))
	return secured(http.NewCrossOriginProtection().Handler(mux))
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func secured(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		// With no-referrer, forms would send "Origin: null", which is refused over plain HTTP.
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// serveAsset lets browsers keep a file, since pages name it with assetVersion.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "max-age=86400")
	http.ServeFileFS(w, r, files, "assets/"+r.PathValue("name"))
}
