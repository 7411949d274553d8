package dialect

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestParseNamesCauseAndPlaceButNoText(t *testing.T) {
	for body, want := range map[string]string{
		``:                                       "unexpected end at byte 0, in the top level",
		`{"a":["hush`:                            "unexpected end at byte 11, in /a",
		`{"a":[1,{"b":hush}]}`:                   "syntax error at byte 13, in /a/1",
		`{"a":{"hush":1,"h\u0075sh":2}}`:         "duplicate key at byte 15, in /a",
		`{"a":{"hush now":{"b":{"c":1,"c":2}}}}`: "duplicate key at byte 29, in /a",
		`{} "hush"`:                              "trailing data at byte 3",
		"\"hush\xff\"":                           "invalid UTF-8 at byte 5",
		"\uFEFF{}":                               "syntax error at byte 0, in the top level",
		nested(MaxDepth + 1):                     "deeper than 128 levels at byte 128",
		"[" + strings.Repeat("0,", MaxValues):    "more than 1048576 JSON values",
	} {
		if _, err := Parse([]byte(body)); err == nil || !strings.HasSuffix(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.40q: got %v, want %q", body, err, want)
		}
	}
	if _, err := Parse([]byte(nested(MaxDepth))); err != nil {
		t.Errorf("at the depth limit: %v", err)
	}
}

func TestPointersStayShort(t *testing.T) {
	key := strings.Repeat("k", maxLabel)
	v, err := Parse([]byte(strings.Repeat(`{"`+key+`":`, 100) + "1" + strings.Repeat("}", 100)))
	if err != nil {
		t.Fatal(err)
	}
	for v.Kind() == '{' {
		v = v.Get(key)
	}
	if got, want := v.Pointer(), strings.Repeat("/"+key, 3); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReplyParserReadsPythonsNumbers(t *testing.T) {
	root, err := new(ReplyParser).Parse([]byte(`{"a":NaN,"a":-Infinity,"b":"\"NaN"}`))
	if err != nil || root.Get("b").Text() != `"NaN` || root.Get("b").Range() != (Range{27, 34}) {
		t.Errorf("got %q at %v, %v", root.Get("b").Text(), root.Get("b").Range(), err)
	}
}

// plain rebuilds v as encoding/json would decode it.
func plain(v Value) any {
	switch v.Kind() {
	case '{':
		members := map[string]any{}
		for key, value := range v.Members() {
			members[key.Text()] = plain(value)
		}
		return members
	case '[':
		items := []any{}
		for _, item := range v.Items() {
			items = append(items, plain(item))
		}
		return items
	case '"':
		return v.Text()
	case '0':
		return json.Number(v.Raw())
	case 'n':
		return nil
	}
	return v.Kind() == 't'
}

func FuzzParseAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{` {"a" : [1, true, null, {"b":"\ud83d\u0041"}], "":{}} `, `"\ud83d"`, `-1e5`, `[[],[[]]]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		body := []byte(text)
		root, err := Parse(body)
		if string(body) != text {
			t.Fatal("Parse changed its input")
		}
		if err != nil {
			return
		}
		var want any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || !json.Valid(body) || !reflect.DeepEqual(plain(root), want) {
			t.Errorf("got %#v, want %#v (%v)", plain(root), want, err)
		}
	})
}
