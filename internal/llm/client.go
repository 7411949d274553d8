// Package llm is a client for OpenAI-compatible chat and embeddings servers. Every answer
// that cannot be relied on is an error, and no error holds a key, a prompt or a model's words.
package llm

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// The defaults of Config.
const (
	DefaultTimeout     = 20 * time.Second
	DefaultConcurrency = 8
	DefaultCooldown    = 10 * time.Second
	// DefaultMaxTokens leaves room for a model that reasons before it answers.
	DefaultMaxTokens = 2048
)

// Config describes one server.
type Config struct {
	// URL is the API's base. A URL without a path gets /v1.
	URL string
	Key string
	// Timeout bounds a call with its retries and, unless it is a background call, its
	// wait for a slot.
	Timeout     time.Duration
	Concurrency int
	// Cooldown is how long a model is left alone after its server has kept failing.
	Cooldown time.Duration
	// MaxTokens bounds an answer.
	MaxTokens int
	// Budget, if set, pays for every call.
	Budget *Budget
}

// Message is one message of a chat.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Schema is the JSON Schema of an answer.
type Schema struct {
	Name string
	JSON string
}

// Request is one question to a model.
type Request struct {
	Model    string
	Messages []Message
	// Schema is zero for free text. Some servers ignore it, so set Validate too.
	Schema  Schema
	Purpose Purpose
	// Validate, if set, rejects an answer before it can be cached.
	Validate func(text string) error
	// Window is the number of input tokens at which the server is known to cut, or zero.
	Window int
	// Timeout and MaxTokens, if set, replace the client's.
	Timeout   time.Duration
	MaxTokens int

	// lenient accepts a refusal, and an answer that reached the token limit.
	lenient bool
}

// Reply is a model's answer, without its reasoning.
type Reply struct {
	Text string
	// Model is the name that the server gave, which may not be the one asked for.
	Model string
	Usage Usage
}

// Usage is what a call took, as the server reports it. It is zero if the server does not.
type Usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
}

// Client calls one server. It is safe for concurrent use.
type Client struct {
	cfg     Config
	base    *url.URL
	http    *http.Client
	slots   *slots
	answers *answers

	mu     sync.Mutex
	models map[string]*model
}

// New returns a client, and contacts nothing.
func New(cfg Config) (*Client, error) {
	base, err := url.Parse(cfg.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the model's URL must look like http://localhost:11434/v1")
	}
	if cfg.Timeout < 0 || cfg.Concurrency < 0 || cfg.Cooldown < 0 || cfg.MaxTokens < 0 {
		return nil, errors.New("the model's timeout and limits cannot be negative")
	}
	if base.Path = strings.TrimRight(base.Path, "/"); base.Path == "" {
		base.Path = "/v1"
	}
	cfg.Key = strings.TrimSpace(cfg.Key)
	cfg.Timeout = cmp.Or(cfg.Timeout, DefaultTimeout)
	cfg.Concurrency = cmp.Or(cfg.Concurrency, DefaultConcurrency)
	cfg.Cooldown = cmp.Or(cfg.Cooldown, DefaultCooldown)
	cfg.MaxTokens = cmp.Or(cfg.MaxTokens, DefaultMaxTokens)
	return &Client{
		cfg:  cfg,
		base: base,
		http: &http.Client{
			Transport: &http.Transport{
				Proxy:               http.ProxyFromEnvironment,
				ForceAttemptHTTP2:   true,
				MaxIdleConnsPerHost: cfg.Concurrency,
				IdleConnTimeout:     time.Minute,
			},
			// A redirect would take the prompt to an address that no one configured.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		slots:   newSlots(cfg.Concurrency),
		answers: newAnswers(),
		models:  map[string]*model{},
	}, nil
}

// Close releases the client's connections and cache.
func (c *Client) Close() {
	c.answers.close()
	c.http.CloseIdleConnections()
}

// Ask returns a whole and valid answer. Equal requests share one call and, for a while,
// its answer; trials do not.
func (c *Client) Ask(ctx context.Context, req Request) (Reply, error) {
	if req.Purpose == Trial {
		return c.complete(ctx, req)
	}
	return c.answers.get(ctx, req, c.complete)
}

// Forget empties the cache.
func (c *Client) Forget() { c.answers.replies.Clear() }

// Chat returns what a user of the model would read, which may be a refusal, empty, or
// stopped by the token limit. It is never cached. Input that the server cut is an error.
func (c *Client) Chat(ctx context.Context, model string, messages []Message) (string, Usage, error) {
	reply, err := c.complete(ctx, Request{Model: model, Messages: messages, Purpose: Screen, lenient: true})
	return reply.Text, reply.Usage, err
}

// complete makes one call. With a bad answer it still returns the model's name and usage.
func (c *Client) complete(ctx context.Context, req Request) (reply Reply, err error) {
	req.MaxTokens = cmp.Or(req.MaxTokens, c.cfg.MaxTokens)
	cost := Usage{PromptTokens: EstimateMessages(req.Messages), CompletionTokens: req.MaxTokens}
	err = c.call(ctx, call{req.Model, req.Purpose, cost, req.Timeout}, func(ctx context.Context, m *model) (Usage, error) {
		body, err := c.negotiate(ctx, m, req)
		if err != nil {
			return Usage{}, err
		}
		reply, err = readCompletion(body, req)
		return reply.Usage, err
	})
	if err == nil && req.Validate != nil {
		err = req.Validate(reply.Text)
	}
	if err != nil {
		reply.Text = ""
	}
	return reply, err
}
