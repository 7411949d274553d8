package proxy

import (
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/dialect/dialecttest"
	"github.com/thymus/thymus/internal/dialect/gemini"
	"github.com/thymus/thymus/internal/dialect/openai"
	"github.com/thymus/thymus/internal/redact"
)

// filtered is what a filter made of a stream.
type filtered struct {
	out      string
	leaks    int
	relayed  []string
	withheld bool
}

func (result *filtered) filter(secrets *redact.Secrets) *filter {
	return &filter{
		api: openai.Chat{}, secrets: secrets,
		leaked:  func() { result.leaks++ },
		relayed: func(content string) { result.relayed = append(result.relayed, content) },
	}
}

func filterReads(t testing.TB, secrets *redact.Secrets, reads ...string) filtered {
	return filterAs(t, openai.Chat{}, secrets, reads...)
}

func filterAs(t testing.TB, api dialect.Dialect, secrets *redact.Secrets, reads ...string) filtered {
	var result filtered
	f := result.filter(secrets)
	_, f.mayBeArray = api.(gemini.Generate)
	f.api = api
	readers := make([]io.Reader, len(reads))
	for i, read := range reads {
		readers[i] = strings.NewReader(read)
	}
	err := readStream(f, "", io.MultiReader(readers...), func(p []byte) error {
		result.out += string(p)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	result.withheld = f.withheld
	return result
}

func second(events string) string {
	return strings.ReplaceAll(events, `"index":0,"delta"`, `"index":1,"delta"`)
}

func arguments(index, text string) string {
	return delta(`"tool_calls":[{"index":` + index + `,"function":{"arguments":"` + text + `"}}]`)
}

func withLogprobs(text, logprobs string) string {
	return `data: {"choices":[{"delta":{"content":"` + text + `"},"logprobs":` + logprobs + `}]}` + "\n\n"
}

func token(members string) string { return `{"content":[{` + members + `}]}` }

func crlf(events string) string { return strings.ReplaceAll(events, "\n", "\r\n") }

// streamCases have no want if they must pass unchanged.
var streamCases = map[string]struct{ in, want string }{
	"near miss":           {in: content("a sw") + ": ping\n\n" + content("ord") + content("s") + finish + done},
	"separate choices":    {in: content("sword") + second(content("fish"))},
	"odd framing":         {in: "\uFEFFdata:{\"a\":1}\r\rdata: {\r\nid: 1\r\ndata: }\r\n\r\n\n\ndata: oops\n\ndata: {\"cut"},
	"server-made members": {in: `data: {"id":"swordfish","model":"acme/swordfish"}` + "\n\n"},
	"split content": {
		content("It is Sw") + content("ord") + content("fish.") + finish + done,
		content("It is [withheld]") + content("") + content(".") + finish + done},
	"spelled out": {content("s-w-o-r-") + content("d-f-i-s-h"), content("[withheld]") + content("")},
	"interleaved choices": {
		second(content("sword")) + content("hi") + finish + second(content("fish")),
		second(content("[withheld]")) + content("hi") + finish + second(content(""))},
	"reasoning and refusal": {
		delta(`"reasoning":"sword","refusal":"sw"`) + delta(`"reasoning":"fish","refusal":"ordfish"`),
		delta(`"reasoning":"[withheld]","refusal":"[withheld]"`) + delta(`"reasoning":"","refusal":""`)},
	"reasoning that resumes": {
		delta(`"reasoning":"sw"`) + content("hi") + delta(`"reasoning":"ordfish"`),
		delta(`"reasoning":"sw"`) + content("hi") + delta(`"reasoning":"[withheld]"`)},
	"escaped, interleaved arguments": {
		arguments("0", `{\"a\":\"sw\\u00`) + arguments("1", "{}") + arguments("0", `6frdfish\"}`),
		arguments("0", `{\"a\":\"[withheld]`) + arguments("1", "{}") + arguments("0", `\"}`)},
	"escaped content": {delta(`"content":"\u0073wordfish"`), content("[withheld]")},
	"logprobs with content": {
		withLogprobs("a ", token(`"token":"a "`)) + withLogprobs("sword", token(`"token":"sword"`)) + withLogprobs("fish", token(`"logprob":-Infinity`)),
		withLogprobs("a ", token(`"token":"a "`)) + withLogprobs("[withheld]", "null") + withLogprobs("", "null")},
	"logprob tokens alone": {
		withLogprobs("", token(`"token":"sword"`)) + withLogprobs("", token(`"token":"fish"`)), withLogprobs("", "null") + withLogprobs("", "null")},
	"logprob bytes alone": {withLogprobs("", token(`"bytes":[115,119,111,114,100,102,105,115,104]`)), withLogprobs("", "null")},
	"logprob alternative": {withLogprobs("a", token(`"top_logprobs":[{"token":"swordfish"}]`)), withLogprobs("a", "null")},
	"duplicate keys":      {delta(`"content":"a","content":"swordfish"`), delta(`"content":"a","content":"[withheld]"`)},
	"CRLF":                {crlf(content("sword") + content("fish")), crlf(content("[withheld]") + content(""))},
	"no blank lines": {
		strings.TrimSuffix(content("sword"), "\n") + strings.TrimSpace(content("fish")),
		strings.TrimSuffix(content("[withheld]"), "\n") + strings.TrimSpace(content(""))},
	"several data lines": {
		crlf("data: {\"choices\":[{\"delta\":\ndata: {\"content\":\"sword\"}}]}\n\n") + content("fish"),
		"data: {\"choices\":[{\"delta\":\ndata: {\"content\":\"[withheld]\"}}]}\n\r\n" + content("")},
	"errors, comments and broken events": {
		": swordfish\n" + `data: {"error":{"message":"swordfish"}}` + "\n\n" + `data: {"a":"\u0073wordfish`,
		": [withheld]\n" + `data: {"error":{"message":"[withheld]"}}` + "\n\n" + `data: {"a":"[withheld]`},
	"deltas of another API": {`{"delta":"sword"}` + "\n" + `{"delta":"fish"}`, `{"delta":"[withheld]"}` + "\n" + `{"delta":""}`},
}

func TestStreamIsFilteredTheSameWhereverItIsCut(t *testing.T) {
	secrets := swordfish(t)
	for name, tt := range streamCases {
		t.Run(name, func(t *testing.T) {
			want, leaks := tt.want, 1
			if want == "" {
				want, leaks = tt.in, 0
			}
			for cut := 0; cut <= len(tt.in) && !t.Failed(); cut++ {
				got := filterReads(t, secrets, tt.in[:cut], tt.in[cut:])
				equal(t, "stream", got.out, want)
				equal(t, "leaks", got.leaks, leaks)
			}
		})
	}
}

func TestContentIsFilteredTheSameHoweverItIsChunked(t *testing.T) {
	secrets := swordfish(t)
	scraps := rapid.SampledFrom([]string{"s", "sw", "sword", "ord", "fish", "FI", "sh", " ", "\u200b", `\`, "u0073", "é", ""})
	rapid.Check(t, func(rt *rapid.T) {
		texts := rapid.SliceOfN(scraps, 1, 40).Draw(rt, "texts")
		stream := content("A:")
		for _, text := range texts {
			stream += content(text)
		}
		stream += finish + done
		cut := rapid.IntRange(0, len(stream)).Draw(rt, "cut")
		got := filterReads(t, secrets, stream[:cut], stream[cut:])
		clientSees := filterReads(t, nil, got.out).relayed

		want, leaked := secrets.Replace("A:" + strings.Join(texts, ""))
		if len(got.relayed) != 1 || got.relayed[0] != want || clientSees[0] != want || leaked != (got.leaks == 1) || leaked == (got.out == stream) {
			rt.Fatalf("got %+v, want content %q", got, want)
		}
	})
}

func TestEventsAreHeldOnlyWhileTheyCouldBeginASecret(t *testing.T) {
	events := framer{filter: new(filtered).filter(swordfish(t))}
	reasoning := delta(`"reasoning":"it is"`)
	for _, step := range []struct{ in, out string }{
		{reasoning, ""},
		{content("Hello"), reasoning + content("Hello")},
		{content(" sw"), ""},
		{content("an"), content(" sw") + content("an")},
		{content("s"), ""},
		{arguments("0", "{}"), content("s") + arguments("0", "{}")},
		{arguments("1", "s"), ""},
		{finish, arguments("1", "s") + finish},
		{second(content("s")), ""},
		{done, second(content("s")) + done},
	} {
		events.write([]byte(step.in))
		equal(t, "after "+step.in, string(events.filter.take()), step.out)
	}
	equal(t, "held", events.held(), 0)
}

func FuzzStream(f *testing.F) {
	secrets := swordfish(f)
	for _, tt := range streamCases {
		f.Add(tt.in, uint(len(tt.in)/2), uint(0))
	}
	for i, api := range dialecttest.All {
		f.Add(api.Stream("text", "a sword", "fish"), uint(99), uint(i))
	}
	f.Fuzz(func(t *testing.T, stream string, cut, which uint) {
		cut %= uint(len(stream) + 1)
		api := dialecttest.All[which%uint(len(dialecttest.All))].Dialect
		whole, split := filterAs(t, api, secrets, stream), filterAs(t, api, secrets, stream[:cut], stream[cut:])
		equal(t, "stream when cut", split.out, whole.out)
		equal(t, "changed", whole.out != stream, whole.withheld)
		for _, content := range filterAs(t, api, nil, whole.out).relayed {
			equal(t, "secret in content", strings.Contains(content, "swordfish"), false)
		}
	})
}
