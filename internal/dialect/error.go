package dialect

import (
	"fmt"
	"net/http"
)

// Error is a failure that a client may see. It never quotes prompt text.
type Error struct {
	// Status is the HTTP status to answer with.
	Status int
	// Code names the cause for programs, such as "invalid_json".
	Code    string
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error with a formatted message.
func Errorf(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid returns the Error for JSON that is well formed but is not a valid request.
func Invalid(format string, args ...any) *Error {
	return Errorf(http.StatusBadRequest, "invalid_request", format, args...)
}
