package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/engine"
)

// admin serves the admin API's operations.
type admin struct {
	engine *engine.Engine
	api    huma.API
	// maxBody limits a body that holds conversations. Any other has huma's 1 MiB.
	maxBody int64
	log     *slog.Logger
}

const (
	bearerScheme = "token"
	// roleExtension names, in the OpenAPI document, the role that an operation needs.
	roleExtension = "x-thymus-role"
)

// Admin returns what operators talk to. Nothing but /healthz answers without a token. A
// body may hold maxBody bytes of conversations, or dialect.DefaultMaxBody if that is 0.
func Admin(e *engine.Engine, maxBody int64, log *slog.Logger) http.Handler {
	config := huma.DefaultConfig("Thymus admin API", "1")
	// The docs page would load scripts from a CDN, and the hooks would add $schema to bodies.
	config.DocsPath, config.SchemasPath, config.OpenAPIPath, config.CreateHooks = "", "", "", nil
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{bearerScheme: {Type: "http", Scheme: "bearer"}}
	mux := http.NewServeMux()
	a := &admin{e, humago.New(mux, config), cmp.Or(maxBody, dialect.DefaultMaxBody), log}
	a.route()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, huma.Error404NotFound("there is no such operation: GET /openapi.json lists them"))
	})
	return a.authenticated(mux)
}

// authenticated stands before the router, so that no route can be left open by mistake.
func (a *admin) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			health(w, r)
			return
		}
		token, err := engine.Token{}, engine.ErrNotFound
		if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			token, err = a.engine.Authenticate(r.Context(), strings.TrimSpace(secret))
		}
		switch {
		case errors.Is(err, engine.ErrNotFound):
			w.Header().Set("WWW-Authenticate", `Bearer realm="thymus"`)
			writeProblem(w, huma.Error401Unauthorized("send a valid token as 'Authorization: Bearer TOKEN'; `thymus token add` makes one"))
		case err != nil:
			writeProblem(w, a.problem("authenticate", err))
		default:
			w.Header().Set("Cache-Control", "no-store")
			r = r.Clone(context.WithValue(r.Context(), tokenKey{}, token))
			r.Header.Set("Content-Type", "application/json") // whatever curl -d says
			next.ServeHTTP(w, r)
		}
	})
}

type tokenKey struct{}

func tokenOf(ctx context.Context) engine.Token {
	token, _ := ctx.Value(tokenKey{}).(engine.Token)
	return token
}

// operation describes a route.
type operation struct {
	id string
	// pattern is a method and a path.
	pattern string
	role    engine.TokenRole
	summary string
	maxBody int64
}

// reply is how huma takes a body.
type reply[T any] struct{ Body T }

// handle serves an operation to the tokens that cover its role. The others' bodies are not read.
func handle[In, Out any](a *admin, op operation, handler func(context.Context, *In) (Out, error)) {
	authorize := func(ctx huma.Context, next func(huma.Context)) {
		if token := tokenOf(ctx.Context()); !token.Role.Covers(op.role) {
			_, w := humago.Unwrap(ctx)
			writeProblem(w, huma.Error403Forbidden(fmt.Sprintf("this needs the role %s, and token %q has the role %s", op.role, token.Name, token.Role)))
			return
		}
		next(ctx)
	}
	method, path, _ := strings.Cut(op.pattern, " ")
	huma.Register(a.api, huma.Operation{
		OperationID: op.id, Method: method, Path: path, Summary: op.summary, MaxBodyBytes: op.maxBody,
		Security: []map[string][]string{{bearerScheme: {}}}, Extensions: map[string]any{roleExtension: op.role},
		Middlewares: huma.Middlewares{authorize},
	}, func(ctx context.Context, in *In) (*reply[Out], error) {
		out, err := handler(ctx, in)
		if err != nil {
			return nil, a.problem(op.id, err)
		}
		return &reply[Out]{out}, nil
	})
}

// problem returns what the client may know of an error, and logs the rest.
func (a *admin) problem(step string, err error) huma.StatusError {
	if public, ok := errors.AsType[huma.StatusError](err); ok {
		return public
	}
	if public, ok := errors.AsType[*dialect.Error](err); ok {
		return huma.NewError(public.Status, err.Error())
	}
	if status, ok := engine.StatusOf(err); ok {
		return huma.NewError(status, err.Error())
	}
	a.log.Error("the admin API failed", "operation", step, "error", err)
	return huma.Error500InternalServerError("Thymus could not do this; its log says why")
}

func writeProblem(w http.ResponseWriter, problem huma.StatusError) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.GetStatus())
	_ = json.NewEncoder(w).Encode(problem) // An error means that the client has left.
}
