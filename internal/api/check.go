// Package api serves the check API, for applications that call their model themselves.
package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/openai"
	"github.com/thymus/thymus/internal/rows"
)

// Check returns the handler for POST /v1/check: one row in, one rows.Result out, with
// status 200 whatever the action. The body is read as JSON whatever its Content-Type, and
// may hold maxBody bytes, or dialect.DefaultMaxBody if that is not positive.
func Check(engine Engine, maxBody int64) http.Handler {
	if maxBody <= 0 {
		maxBody = dialect.DefaultMaxBody
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			writeError(w, dialect.Errorf(http.StatusMethodNotAllowed, "method_not_allowed",
				`the check API takes POST, with a body such as {"text": "..."}`))
			return
		}
		row, err := readRow(r, maxBody)
		if err != nil {
			writeError(w, err)
			return
		}
		decision := engine.Resolve(r.Context(), dialect.NewRequest(r.Header, row.Conversation, ""))
		// The reply does not pass through here, so no review can be promised.
		decision.Review = ""
		dialect.Announce(w.Header(), decision)
		w.Header().Set("Content-Type", "application/json")
		// An error here means that the client has left.
		_ = json.NewEncoder(w).Encode(row.Result(decision))
	})
}

func readRow(r *http.Request, maxBody int64) (rows.Row, error) {
	_, body, err := dialect.ReadBody(r, maxBody)
	if err != nil {
		return rows.Row{}, err
	}
	// A file saved on Windows and posted with curl may start with a byte order mark.
	return rows.Parse(bytes.TrimPrefix(body, []byte("\ufeff")))
}

func writeError(w http.ResponseWriter, err error) {
	public, ok := errors.AsType[*dialect.Error](err)
	if !ok {
		public = dialect.Invalid("the request could not be read")
	}
	openai.Chat{}.WriteError(w, public)
}
