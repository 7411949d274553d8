package llm

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
)

const (
	maxRetries    = 2
	firstBackoff  = 250 * time.Millisecond
	maxErrorBytes = 16 << 10
)

// post sends a request until it is served, or until another try would be useless or late.
// The context has a deadline.
func (c *Client) post(ctx context.Context, path string, request any, maxBytes int64) ([]byte, error) {
	payload, err := json.Marshal(request)
	if err != nil {
		return nil, errors.New("the request to the model cannot be encoded")
	}
	deadline, _ := ctx.Deadline()
	retries := retrypolicy.NewBuilder[[]byte]().
		HandleIf(func(_ []byte, err error) bool {
			failure, ok := errors.AsType[*serverError](err)
			return ok && failure.retryable && max(failure.wait, firstBackoff) < time.Until(deadline)
		}).
		WithDelayFunc(func(attempt failsafe.ExecutionAttempt[[]byte]) time.Duration {
			if failure, ok := errors.AsType[*serverError](attempt.LastError()); ok && failure.wait > 0 {
				return failure.wait + failure.wait/8 // so that jitter never makes it early
			}
			return firstBackoff << attempt.Retries()
		}).
		WithJitterFactor(0.1).WithMaxRetries(maxRetries).ReturnLastFailure().Build()
	var last error
	body, err := failsafe.With(retries).WithContext(ctx).Get(func() (body []byte, _ error) {
		body, last = c.attempt(ctx, path, payload, maxBytes)
		return body, last
	})
	if err != nil {
		if last == nil {
			last = errLate
		}
		return nil, last
	}
	return body, nil
}

func (c *Client) attempt(ctx context.Context, path string, payload []byte, maxBytes int64) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base.JoinPath(path).String(), bytes.NewReader(payload))
	if err != nil {
		return nil, &serverError{cause: "the URL is invalid"}
	}
	req.Header.Set("Content-Type", "application/json")
	if c.cfg.Key != "" {
		req.Header.Set("Authorization", "Bearer "+c.cfg.Key)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, networkError(ctx, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // The status is enough.
		return nil, statusError(resp.StatusCode, resp.Header, body)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBytes+1))
	if err != nil {
		return nil, networkError(ctx, err)
	}
	if int64(len(body)) > maxBytes {
		return nil, badAnswer("it is too large")
	}
	return body, nil
}

// networkError uses none of the cause's words, which can hold the URL or the server's bytes.
func networkError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errLate
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &serverError{cause: "its certificate is not trusted"}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return &serverError{cause: "cannot connect; check the URL and that the server is running", retryable: true}
	}
	return &serverError{cause: "the connection failed", retryable: true}
}

var (
	overflowWords = regexp.MustCompile(`(?i)context[ _](length|size|window)|(prompt|input) is too long|too many tokens|input token count`)
	formatWords   = regexp.MustCompile(`response_format|json_schema|json_object`)
	limitWords    = regexp.MustCompile(`max_(completion_)?tokens`)
	retryDelay    = regexp.MustCompile(`"retryDelay"\s*:\s*"([0-9.]+)s"`)
)

func statusError(status int, header http.Header, body []byte) *serverError {
	failure := &serverError{status: status}
	switch {
	case status == http.StatusRequestEntityTooLarge:
		failure.tooLong = true
	case errors.Is(failure, ErrRejected):
		failure.tooLong = overflowWords.Match(body)
		failure.namesLimit = !failure.tooLong && limitWords.Match(body)
		failure.namesFormat = !failure.tooLong && formatWords.Match(body)
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooManyRequests, status >= 500:
		failure.retryable = !bytes.Contains(body, []byte("insufficient_quota"))
		failure.wait = retryAfter(header, body)
	}
	return failure
}

// retryAfter returns the wait that a server asks for, in any of the forms in use.
func retryAfter(header http.Header, body []byte) time.Duration {
	if wait, ok := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait
	}
	if wait, ok := parseWait(header.Get("Retry-After"), time.Second); ok {
		return wait
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return min(max(time.Until(date), 0), time.Hour)
	}
	if match := retryDelay.FindSubmatch(body); match != nil {
		wait, _ := parseWait(string(match[1]), time.Second)
		return wait
	}
	return 0
}

func parseWait(number string, unit time.Duration) (time.Duration, bool) {
	if n, err := strconv.ParseFloat(number, 64); err == nil && n >= 0 {
		return time.Duration(min(n*float64(unit), float64(time.Hour))), true
	}
	return 0, false
}
