package api

import (
	"io"
	"net/http"
)

// Public returns what applications talk to: the check API and /healthz, with every other
// path left to the proxy. It is not a ServeMux, which would redirect an unclean path
// that the proxy must judge itself.
func Public(engine Checker, maxBody int64, proxy http.Handler) http.Handler {
	check := Check(engine, maxBody)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/check":
			check.ServeHTTP(w, r)
		case "/healthz":
			health(w, r)
		default:
			proxy.ServeHTTP(w, r)
		}
	})
}

func health(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"status":"ok"}`+"\n") // An error means that the client has left.
}
