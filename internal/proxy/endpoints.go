package proxy

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/anthropic"
	"github.com/thymus/thymus/internal/dialect/gemini"
	"github.com/thymus/thymus/internal/dialect/ollama"
	"github.com/thymus/thymus/internal/dialect/openai"
)

// treatment is what the proxy does with a route. The zero value is for one that only the operator
// can allow, whose requests go upstream unread.
type treatment int

const (
	// passed makes no model write anything.
	passed treatment = iota + 1
	// fetched returns what a model wrote for an earlier request.
	fetched
	// guarded is read and checked.
	guarded
)

// vendor tells apart the APIs' conventions for base URLs and keys.
type vendor int

const (
	// byOpenAI has its version in the base URL. The others have it in each path.
	byOpenAI vendor = iota
	byAzure
	byAnthropic
	byGoogle
	byOllama
)

// endpoint is a route that Thymus knows.
type endpoint struct {
	methods []string
	path    *regexp.Regexp
	kind    treatment
	api     dialect.Dialect
	vendor  vendor
}

var endpoints = func() (all []endpoint) {
	add := func(v vendor, api dialect.Dialect, kind treatment, methods, path string) {
		all = append(all, endpoint{strings.Fields(methods), regexp.MustCompile("^" + path + "$"), kind, api, v})
	}
	addOpenAI := func(v vendor, prefix string) {
		add(v, openai.Chat{}, guarded, "POST", prefix+`/chat/completions`)
		add(v, openai.Responses{}, guarded, "POST", prefix+`/responses(/compact)?`)
		add(v, openai.Completions{}, guarded, "POST", prefix+`/completions`)
		add(v, openai.Chat{}, passed, "POST", prefix+`/(embeddings|moderations|responses/input_tokens)`)
		add(v, openai.Chat{}, passed, "GET HEAD", prefix+`/models(/.+)?`)
		add(v, openai.Responses{}, fetched, "GET DELETE", prefix+`/responses/[^/]+(/input_items)?`)
		add(v, openai.Responses{}, fetched, "POST", prefix+`/responses/[^/]+/cancel`)
	}
	addOpenAI(byOpenAI, `(/v1)?`)
	addOpenAI(byAzure, `/(openai(/v1|/deployments/[^/]+)?|v1beta/openai)`)

	add(byAnthropic, anthropic.Messages{}, guarded, "POST", `/v1/messages`)
	add(byAnthropic, anthropic.Messages{}, passed, "POST", `/v1/messages/count_tokens`)

	const models = `(/v1[a-z0-9]*)?(/projects/[^/]+/locations/[^/]+)?(/publishers/[^/]+)?/(models|tunedModels|endpoints)`
	add(byGoogle, gemini.Generate{}, guarded, "POST", models+`/[^/:]+:(generateContent|streamGenerateContent)`)
	add(byGoogle, gemini.Generate{}, passed, "POST", models+`/[^/:]+:(countTokens|computeTokens|embedContent|batchEmbedContents)`)
	add(byGoogle, gemini.Generate{}, passed, "GET HEAD", models+`(/[^/:]+)?`)

	add(byOllama, ollama.Chat{}, guarded, "POST", `/api/chat`)
	add(byOllama, ollama.Generate{}, guarded, "POST", `/api/generate`)
	add(byOllama, ollama.Chat{}, passed, "POST", `/api/(show|embed|embeddings)`)
	add(byOllama, ollama.Chat{}, passed, "GET HEAD", `/(api/(version|tags|ps))?`)
	return all
}()

// findEndpoint returns the endpoint for a decoded, cleaned path, or nil.
func findEndpoint(r *http.Request, clean string) *endpoint {
	// Google takes any method for a verb when a header or the query says so.
	if r.Method != http.MethodPost && (hasBody(r) || isGeminiVerb(fold(clean))) {
		return nil
	}
	for i := range endpoints {
		if e := &endpoints[i]; slices.Contains(e.methods, r.Method) && e.path.MatchString(clean) {
			return e
		}
	}
	return nil
}

// alias is a guarded API under any prefix and in any case.
type alias struct {
	suffix string
	api    dialect.Dialect
	// signs, if there are any, says that other services use this suffix too, and lists the
	// keys of which a request to a model has at least one.
	signs []string
}

var aliases = []alias{
	{"/chat/completions", openai.Chat{}, nil},
	{":generatecontent", gemini.Generate{}, nil},
	{":streamgeneratecontent", gemini.Generate{}, nil},
	{"/completions", openai.Completions{}, []string{"model", "prompt", "prompt_embeds"}},
	{"/responses", openai.Responses{}, []string{"model", "input", "prompt"}},
	{"/responses/compact", openai.Responses{}, nil},
	{"/v1/messages", anthropic.Messages{}, []string{"model", "messages"}},
	{"/api/chat", ollama.Chat{}, []string{"model"}},
	{"/api/generate", ollama.Generate{}, []string{"model"}},
}

// findAlias returns the alias that a request to a folded path could prompt, or nil. Requests
// with no body list and delete what is stored.
func findAlias(r *http.Request, folded string) *alias {
	at := slices.IndexFunc(aliases, func(a alias) bool { return strings.HasSuffix(folded, a.suffix) })
	if at < 0 || !mayPrompt(r) && !isGeminiVerb(folded) {
		return nil
	}
	return &aliases[at]
}

// isClosed reports whether a request could reach a guarded API in a form that cannot be read.
func isClosed(r *http.Request, folded string) bool {
	const completions = "/chat/completions"
	return mayPrompt(r) && strings.Contains(folded, completions) && !strings.HasSuffix(folded, completions)
}

func isGeminiVerb(folded string) bool {
	return strings.HasSuffix(folded, ":generatecontent") || strings.HasSuffix(folded, ":streamgeneratecontent")
}

func fold(path string) string { return strings.ToLower(strings.ToUpper(path)) }

func mayPrompt(r *http.Request) bool { return r.Method == http.MethodPost || hasBody(r) }

// hasBody takes a client's request too, where a length of 0 may mean that it is unknown.
func hasBody(r *http.Request) bool {
	return r.ContentLength != 0 || r.RequestURI == "" && r.Body != nil && r.Body != http.NoBody
}

// speaker returns the vendor whose SDK a request comes from, as far as its headers tell.
func speaker(r *http.Request) vendor {
	switch {
	case r.Header.Get("Anthropic-Version") != "":
		return byAnthropic
	case r.Header.Get(googleHeader) != "" || strings.Contains("&"+r.URL.RawQuery, "&key="):
		return byGoogle
	}
	return byOpenAI
}

var googlePath = regexp.MustCompile(`/v1(alpha|beta1?)/(models|tunedmodels|projects|publishers|cachedcontents|files|batches)|:[a-z]+(content|contents|tokens|predict)$`)

// guessDialect returns the dialect whose errors the sender of any request would understand.
func guessDialect(r *http.Request) dialect.Dialect {
	folded := fold(r.URL.Path)
	if a := findAlias(r, folded); a != nil {
		return a.api
	}
	switch from := speaker(r); {
	case from == byAnthropic || strings.Contains(folded, "/v1/messages"):
		return anthropic.Messages{}
	case from == byGoogle || googlePath.MatchString(folded):
		return gemini.Generate{}
	case strings.HasPrefix(folded, "/api/") && !strings.HasPrefix(folded, "/api/v1/"):
		return ollama.Chat{}
	}
	return openai.Chat{}
}
