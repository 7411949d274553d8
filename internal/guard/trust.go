package guard

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thymus/thymus/internal/chat"
)

// Trust is what the operator says about the sources of text. The zero value is the
// default.
type Trust struct {
	// UntrustedSystem is for applications whose end users can write the system text.
	UntrustedSystem bool
	// Context lists the delimiters around retrieved text, which counts as a tool result.
	Context []Delimiters
	// OnMatch sets the action for a refusing match by where it lies. The keys are those
	// of defaultOnMatch, and "tool:NAME".
	OnMatch map[string]chat.Action
	// Relayed reports whether Thymus itself passed this reply to a client.
	Relayed func(reply string) bool
}

// Delimiters open and close a stretch of text.
type Delimiters struct{ Open, Close string }

// history is the place of a user turn that is not the newest.
const history = "history"

var defaultOnMatch = map[string]chat.Action{
	string(chat.User):       chat.Refuse,
	string(chat.System):     chat.Refuse,
	history:                 chat.Constrain,
	string(chat.Assistant):  chat.Constrain,
	string(chat.Tool):       chat.Constrain,
	string(chat.Definition): chat.Constrain,
}

// Validate reports every mistake at once.
func (t Trust) Validate() error {
	var errs []error
	for _, place := range slices.Sorted(maps.Keys(t.OnMatch)) {
		if name, isTool := strings.CutPrefix(place, "tool:"); defaultOnMatch[place] == "" && (!isTool || name == "") {
			errs = append(errs, fmt.Errorf("unknown place %q: use %s or tool:NAME",
				place, strings.Join(slices.Sorted(maps.Keys(defaultOnMatch)), ", ")))
		}
		if action := t.OnMatch[place]; action != chat.Allow && action != chat.Constrain && action != chat.Refuse {
			errs = append(errs, fmt.Errorf("unknown action %q for %s: use allow, constrain or refuse", action, place))
		}
	}
	for _, d := range t.Context {
		if d.Open == "" || d.Close == "" {
			errs = append(errs, errors.New("a context needs both an opening and a closing delimiter"))
		}
	}
	return errors.Join(errs...)
}

func (t Trust) onMatch(p Passage) chat.Action {
	if action, ok := t.OnMatch["tool:"+p.tool]; ok {
		return action
	}
	if action, ok := t.OnMatch[p.place()]; ok {
		return action
	}
	return defaultOnMatch[p.place()]
}
