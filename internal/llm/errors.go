package llm

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// The ways in which a call fails.
var (
	// ErrUnavailable means that the server gave no answer, which says nothing of the model.
	ErrUnavailable = errors.New("the model's server is unavailable")
	// ErrRejected means that the server turned this one request down.
	ErrRejected = errors.New("the model's server rejected the request")
	// ErrBadAnswer means that the answer was empty, cut off, a refusal or malformed.
	ErrBadAnswer = errors.New("the model's answer is unusable")
	// ErrInputCut means that the model answered without reading all of its input.
	ErrInputCut = errors.New("the model's server cut the input")
	// ErrTooLong means that the input is more than the model can be given.
	ErrTooLong = errors.New("the input is too long for the model")
	// ErrBudget means that the hour's calls or tokens for this purpose are spent.
	ErrBudget = errors.New("the hourly budget for model calls is spent")
)

var (
	errLate = fmt.Errorf("%w: no answer in time; raise the timeout or use a faster model", ErrUnavailable)
	errBusy = fmt.Errorf("%w: every slot stayed busy; raise the concurrency", ErrUnavailable)
)

// serverError is an attempt that the server did not serve, and so did not charge for.
type serverError struct {
	// status is zero if there was no response, and then cause says why.
	status    int
	cause     string
	tooLong   bool
	retryable bool
	// wait is how long the server asked to be left alone.
	wait time.Duration
	// namesLimit and namesFormat say which parameters the server complained of.
	namesLimit, namesFormat bool
}

func (e *serverError) Error() string {
	if e.status == 0 {
		return fmt.Sprintf("%v: %s", e.Unwrap(), e.cause)
	}
	return fmt.Sprintf("%v: status %d%s", e.Unwrap(), e.status, hint(e.status))
}

func (e *serverError) Unwrap() error {
	switch {
	case e.tooLong:
		return ErrTooLong
	case e.status == http.StatusBadRequest, e.status == http.StatusUnprocessableEntity:
		return ErrRejected
	}
	return ErrUnavailable
}

func hint(status int) string {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "; check the key"
	case status == http.StatusNotFound:
		return "; check the URL and the model's name"
	case status == http.StatusTooManyRequests:
		return "; check the account's rate limit and quota"
	case status/100 == 3:
		return "; redirects are not followed, so give the final URL"
	}
	return ""
}

func badAnswer(why string) error { return fmt.Errorf("%w: %s", ErrBadAnswer, why) }
