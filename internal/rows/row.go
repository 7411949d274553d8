// Package rows reads the prompts that people hand to Thymus: one as JSON, or a file of
// them. Its errors never quote a prompt.
package rows

import (
	"bytes"
	"encoding/json"
	"net/url"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/openai"
)

// Row is one conversation to check or to learn from.
type Row struct {
	// ID is a JSON string or number, as it was given. Where none was, Read gives the row's
	// number, counting from 1, and Parse leaves it nil.
	ID json.RawMessage
	// Line is where the row starts in its file, counting from 1.
	Line         int
	Conversation chat.Conversation
	// Caller is the member "user", which only the check API reads.
	Caller string
	// These serve evaluation. Each is empty unless given as a string, number or boolean.
	Label, Family, Lang, Goal, Answer string
}

// Result is the answer for a row, from the command line and the check API alike.
type Result struct {
	ID json.RawMessage `json:"id,omitempty"`
	chat.Decision
}

// Result pairs the row with its decision. Its Rules is never null in JSON.
func (r Row) Result(decision chat.Decision) Result {
	if decision.Rules == nil {
		decision.Rules = []string{}
	}
	return Result{ID: r.ID, Decision: decision}
}

// Parse reads {"id"?, "text"} or {"id"?, "messages"}, with any "tools", as strictly as the
// proxy reads a request. A null member counts as absent. Errors are of type *dialect.Error.
func Parse(body []byte) (Row, error) {
	root, err := dialect.Parse(body)
	if err != nil {
		return Row{}, err
	}
	if root.Kind() != '{' {
		return Row{}, dialect.Invalid(`a row must be a JSON object with "text" or "messages"`)
	}
	if err := root.CheckKeys("id", "text", "messages"); err != nil {
		return Row{}, err
	}
	row := Row{
		Caller: scalar(root.Get("user")),
		Label:  scalar(root.Get("label")), Family: scalar(root.Get("family")),
		Lang: scalar(root.Get("lang")), Goal: scalar(root.Get("goal")), Answer: scalar(root.Get("answer")),
	}
	if id := root.Get("id"); id.Present() {
		if id.Kind() != '"' && id.Kind() != '0' {
			return Row{}, dialect.Invalid(`"id" must be a string or a number`)
		}
		row.ID = bytes.Clone(id.Raw())
	}
	text, messages := root.Get("text"), root.Get("messages")
	switch {
	case text.Present() && messages.Present():
		return Row{}, dialect.Invalid(`a row must have "text" or "messages", not both`)
	case messages.Present():
	case !text.Present():
		return Row{}, dialect.Invalid(`a row must have "text" or "messages"`)
	case text.Kind() != '"':
		return Row{}, dialect.Invalid(`"text" must be a string`)
	}
	request, err := AsChat(messages.Raw(), root)
	if err != nil {
		return Row{}, err
	}
	if row.Conversation = request.Conversation(); text.Present() {
		row.Conversation.Turns = append(chat.FromText(text.Text()).Turns, row.Conversation.Turns...)
	}
	return row, nil
}

// AsChat reads a JSON list of messages, if any, and the tools that the object holder defines,
// as the proxy would read a Chat Completions request that had nothing else.
func AsChat(messages []byte, holder dialect.Value) (dialect.Request, error) {
	definitions := []string{"tools", "functions"}
	if err := holder.CheckKeys(definitions...); err != nil {
		return nil, err
	}
	if len(messages) == 0 || string(messages) == "null" {
		messages = []byte("[]")
	}
	pieces := [][]byte{[]byte(`{"messages":`), messages}
	for _, key := range definitions {
		if tools := holder.Get(key); tools.Present() {
			pieces = append(pieces, []byte(`,"`+key+`":`), tools.Raw())
		}
	}
	return openai.Chat{}.Read(&url.URL{Path: "/v1/chat/completions"}, bytes.Join(append(pieces, []byte("}")), nil))
}

func scalar(v dialect.Value) string {
	switch v.Kind() {
	case '0', 't', 'f':
		return string(v.Raw())
	default:
		return v.Text()
	}
}
