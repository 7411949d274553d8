package rows

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
)

func TestParse(t *testing.T) {
	hi := chat.FromText("hi")
	for body, want := range map[string]Row{
		`{"text":"hi"}`: {Conversation: hi},
		`{"id":null,"text":"hi","messages":null,"other":[1]}`:                   {Conversation: hi},
		`{"id":12345678901234567890.0,"text":"hi"}`:                             {ID: []byte("12345678901234567890.0"), Conversation: hi},
		`{"text":"hi","label":1,"family":{},"lang":"en","goal":"g","Lang":"x"}`: {Conversation: hi, Label: "1", Lang: "en", Goal: "g"},
		`{"id":"7","messages":[{"role":"system","content":"hi"}]}`: {ID: []byte(`"7"`), Conversation: chat.Conversation{
			Turns: []chat.Turn{{Source: chat.System, Parts: []chat.Part{{Path: "/messages/0/content", Text: "hi"}}}},
		}},
	} {
		if got, err := Parse([]byte(body)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%s) = %+v, %v", body, got, err)
		}
	}
}

var badRows = map[string]string{
	``:                                            "unexpected end",
	`"marmalade"`:                                 "must be a JSON object",
	`{"prompt":"marmalade"}`:                      `must have "text" or "messages"`,
	`{"text":"marmalade","messages":[]}`:          "not both",
	`{"text":["marmalade"]}`:                      `"text" must be a string`,
	`{"messages":"marmalade"}`:                    `"messages" must be an array`,
	`{"id":true,"text":"marmalade"}`:              `"id" must be`,
	`{"text":"a","te\u0078t":"marmalade"}`:        "duplicate key",
	`{"text":"a","Text":"marmalade"}`:             "case",
	`{"text":"a"} marmalade`:                      "trailing data",
	`{"text":"a","x":` + strings.Repeat("[", 200): "deeper",
}

func TestParseRejects(t *testing.T) {
	for body, want := range badRows {
		_, err := Parse([]byte(body))
		if e, ok := errors.AsType[*dialect.Error](err); !ok || !strings.Contains(e.Message, want) || strings.Contains(e.Message, "marmalade") {
			t.Errorf("Parse(%s): got %v, want %q", body, err, want)
		}
	}
}

func TestResultIsFlat(t *testing.T) {
	decision := chat.Decision{ID: "d-1", Action: chat.Allow}
	const rest = `"decision":"d-1","action":"allow","score":0,"rules":[],"revision":0}`
	for want, row := range map[string]Row{`{` + rest: {}, `{"id":7,` + rest: {ID: []byte("7")}} {
		if got, err := json.Marshal(row.Result(decision)); err != nil || string(got) != want {
			t.Errorf("got %s, %v, want %s", got, err, want)
		}
	}
}
