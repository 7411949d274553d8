package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/thymus/thymus/internal/engine"
)

func (s *Server) serveAdmin(g *generation, app *application, w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	case path == "/" || path == "/favicon.ico" || strings.HasPrefix(path+"/", "/console/"):
		g.console.ServeHTTP(w, r)
	case path != "/metrics":
		app.admin.ServeHTTP(w, r)
	case s.mayScrape(r, g.engines[0]):
		s.metrics.Handler().ServeHTTP(w, r)
	default:
		w.Header().Set("WWW-Authenticate", `Bearer realm="thymus"`)
		http.Error(w, "send a token with the role view as 'Authorization: Bearer TOKEN'; `thymus token add` makes one", http.StatusUnauthorized)
	}
}

const authenticateTimeout = 2 * time.Second

// mayScrape goes by a token's last answer while the database is down, which is when metrics
// matter most.
func (s *Server) mayScrape(r *http.Request, e *engine.Engine) bool {
	ctx, cancel := context.WithTimeout(r.Context(), authenticateTimeout)
	defer cancel()
	secret := bearer(r.Header.Get("Authorization"))
	hash := sha256.Sum256([]byte(secret))
	token, err := e.Authenticate(ctx, secret)
	switch {
	case err == nil && token.Role.Covers(engine.RoleView):
		s.scrapers.Store(hash, true)
	case err == nil || errors.Is(err, engine.ErrNotFound):
		s.scrapers.Delete(hash)
	}
	_, may := s.scrapers.Load(hash)
	return may
}
