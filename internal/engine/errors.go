package engine

import (
	"errors"
	"fmt"

	"github.com/thymus/thymus/internal/store"
)

// The ways in which an operator's request can be at fault, for errors.Is.
var (
	ErrNotFound = store.ErrNotFound
	ErrPruned   = store.ErrPruned
	ErrInvalid  = errors.New("invalid request")
)

// ErrUnavailable means that the database is down or full. Requests are still checked.
var ErrUnavailable = store.ErrUnavailable

// mistake is an error of one of those kinds, in words of its own.
type mistake struct{ kind, cause error }

func (m mistake) Error() string   { return m.cause.Error() }
func (m mistake) Unwrap() []error { return []error{m.kind, m.cause} }

func mistakef(kind error, format string, args ...any) error {
	return mistake{kind, fmt.Errorf(format, args...)}
}

// invalid marks an error, if there is one, as ErrInvalid.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return mistake{ErrInvalid, err}
}
