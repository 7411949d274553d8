package openai

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

type request struct {
	body         []byte
	root         dialect.Value
	text         reader
	conversation chat.Conversation
}

// Read parses a chat completion request.
func (Chat) Read(_ *url.URL, body []byte) (dialect.Request, error) {
	root, err := dialect.Parse(body)
	if err != nil {
		return nil, err
	}
	r := &request{body: body, root: root}
	if err := r.text.messages(root); err != nil {
		return nil, err
	}
	r.text.definitions(root)
	if r.conversation, err = r.text.Conversation(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *request) Conversation() chat.Conversation { return r.conversation }

func (r *request) Caller() string {
	return cmp.Or(r.root.Get("safety_identifier").Text(), r.root.Get("user").Text())
}

func (r *request) Streamed() bool { return r.root.Get("stream").Kind() == 't' }

func (r *request) Edit(decision chat.Decision) ([]byte, error) {
	splices, err := r.text.Splices(decision.Edits)
	if err != nil {
		return nil, err
	}
	instruction := decision.Instruction
	if decision.Reminder != "" {
		if splice, ok := extend(r.lastInput(), dialect.Escape(decision.Reminder)); ok {
			splices = append(splices, splice)
		} else {
			instruction = strings.TrimPrefix(instruction+"\n\n"+decision.Reminder, "\n\n")
		}
	}
	if instruction != "" {
		splices = append(splices, r.instruct(dialect.Escape(instruction)))
	}
	return dialect.Apply(r.body, splices), nil
}

// lastInput returns the last user or tool message, if there is one. A reminder joins its
// text, since a message of its own would break templates that need roles to alternate.
func (r *request) lastInput() (last dialect.Value) {
	for _, message := range r.root.Get("messages").Items() {
		if source := SourceOf(string(message.Get("role").Bytes())); source == chat.User || source == chat.Tool {
			last = message
		}
	}
	return last
}

// instruct adds an escaped instruction to the leading system message, or as one. Some chat
// templates reject a system message in any later position.
func (r *request) instruct(instruction string) dialect.Splice {
	messages := r.root.Get("messages")
	first := firstItem(messages)
	if SourceOf(string(first.Get("role").Bytes())) == chat.System {
		if splice, ok := extend(first, instruction); ok {
			return splice
		}
	}
	message := `{"role":"system","content":"` + instruction + `"}`
	if first.Present() {
		message += ","
	}
	return dialect.Insert(messages.Range().Start+1, message)
}

// extend appends an escaped instruction to a message, if its content is of a valid kind.
func extend(message dialect.Value, instruction string) (dialect.Splice, bool) {
	content := message.Get("content")
	switch content.Kind() {
	case '"':
		return dialect.Insert(content.Range().End-1, `\n\n`+instruction), true
	case '[':
		part := `{"type":"text","text":"` + instruction + `"}`
		if firstItem(content).Kind() != 0 {
			part = "," + part
		}
		return dialect.Insert(content.Range().End-1, part), true
	case 'n':
		return dialect.Splice{Range: content.Range(), With: []byte(`"` + instruction + `"`)}, true
	}
	return dialect.Splice{}, false
}

func firstItem(list dialect.Value) dialect.Value {
	for _, item := range list.Items() {
		return item
	}
	return dialect.Value{}
}
