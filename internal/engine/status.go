package engine

import (
	"errors"
	"net/http"
)

var statuses = []struct {
	err    error
	status int
}{
	{ErrInvalid, http.StatusUnprocessableEntity},
	{ErrNotFound, http.StatusNotFound},
	{ErrNoReview, http.StatusNotFound},
	{ErrPruned, http.StatusGone},
	{ErrGone, http.StatusGone},
	{ErrQuota, http.StatusTooManyRequests},
	{ErrUnavailable, http.StatusServiceUnavailable},
}

// StatusOf returns the HTTP status of an error whose words the request's sender may read.
func StatusOf(err error) (int, bool) {
	for _, known := range statuses {
		if errors.Is(err, known.err) {
			return known.status, true
		}
	}
	return 0, false
}
