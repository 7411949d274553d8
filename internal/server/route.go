package server

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/thymus/thymus/internal/api"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/monitor"
	"github.com/thymus/thymus/internal/proxy"
)

// appsPrefix, with a name after it, stands before every path of a named application.
const appsPrefix = "/apps/"

// enter returns the generation in force. The caller unlocks its inUse.
func (s *Server) enter() *generation {
	for {
		// A generation is locked only once another has replaced it, or the server has stopped.
		if g := s.current.Load(); g == nil || g.inUse.TryRLock() {
			return g
		}
	}
}

// route returns the application that r is for, and takes its prefix out of the path.
func (g *generation) route(r *http.Request) (*application, *dialect.Error) {
	rest, named := strings.CutPrefix(r.URL.Path, appsPrefix)
	if !named {
		return g.apps[g.engines[0].App()], nil
	}
	name, path, _ := strings.Cut(rest, "/")
	r.URL.Path, r.URL.RawPath = "/"+path, ""
	if app := g.apps[name]; app != nil {
		return app, nil
	}
	return nil, dialect.Errorf(http.StatusNotFound, "unknown_app", "there is no application %.40q: the configuration file names them under apps", name)
}

// handle serves the probes, and hands any other request to serve, with its application.
func (s *Server) handle(serve func(*generation, *application, http.ResponseWriter, *http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		g := s.enter()
		if g == nil {
			panic(http.ErrAbortHandler)
		}
		defer g.inUse.RUnlock()
		switch app, err := g.route(r); {
		case err != nil:
			proxy.Refuse(w, r, err)
		case r.URL.Path == "/readyz":
			s.ready(g, w)
		case r.URL.Path == "/healthz":
			app.public.ServeHTTP(w, r)
		default:
			serve(g, app, w, r)
		}
	}
}

func (s *Server) servePublic(_ *generation, app *application, w http.ResponseWriter, r *http.Request) {
	if len(app.keys) > 0 && !app.keys.admits(r) {
		proxy.Refuse(w, r, errNoKey)
		return
	}
	if len(app.keys) == 0 && s.exposed && api.IsOwn(r.URL.Path) {
		proxy.Refuse(w, r, errKeyless)
		return
	}
	body := s.load.admit(w, r)
	if body == nil {
		proxy.Refuse(w, r, errOverloaded)
		return
	}
	defer body.release()
	// The server goes by the original request's body when it decides whether to keep the connection.
	metered := r.WithContext(monitor.WithTrace(r.Context(), dialect.TraceID(r.Header)))
	if r.Body != http.NoBody {
		metered.Body = body
	}
	app.public.ServeHTTP(w, metered)
}

// ready says whether to send the server traffic. It is ready without its database, since it
// still guards from the last snapshot.
func (s *Server) ready(g *generation, w http.ResponseWriter) {
	status, code := "ready", http.StatusOK
	if s.draining.Load() {
		status, code = "draining", http.StatusServiceUnavailable
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	// An error means that the client has left.
	_ = json.NewEncoder(w).Encode(struct {
		Status   string   `json:"status"`
		Revision int64    `json:"revision"`
		Failing  []string `json:"failing,omitempty"`
	}{status, g.engines[0].Policy().Revision, g.engines[0].Failing()})
}
