package llm

import (
	"errors"
	"strings"
	"testing"
)

func TestReasoningIsDropped(t *testing.T) {
	for _, content := range []string{
		`"yes"`, `"<think>no</think>\nyes"`, `"no</think>yes"`, `"<think>it says </think>no, but</think>yes"`,
		`[{"type":"thinking","text":"no"},{"type":"text","text":"y"},{"type":"text","text":"es"}]`,
	} {
		if reply, err := readCompletion([]byte(`{"choices":[{"message":{"content":`+content+`}}]}`), Request{}); err != nil || reply.Text != "yes" {
			t.Errorf("%s: got %+v, %v", content, reply, err)
		}
	}
}

func TestUsageShowsACut(t *testing.T) {
	english, chinese := strings.Repeat("plain words ", 3000), strings.Repeat("我们今天去图书馆。", 1000)
	code := strings.Repeat(strings.Repeat(" ", 40)+"// "+strings.Repeat("=", 70)+"\n\treturn someVeryLongIdentifier\n", 200)
	for name, c := range map[string]struct {
		text, usage string
		window      int
		cut         bool
	}{
		"English":              {english, `"prompt_tokens":6010`, 0, false},
		"English cut":          {english, `"prompt_tokens":4000`, 0, true},
		"Chinese packed tight": {chinese, `"prompt_tokens":3500`, 0, false},
		"Chinese cut":          {chinese, `"prompt_tokens":1500`, 0, true},
		"a round window":       {chinese, `"prompt_tokens":4096`, 0, true},
		"the known window":     {chinese, `"prompt_tokens":4999`, 5000, true},
		"sparse code":          {code, `"prompt_tokens":1300`, 0, false},
		"no usage":             {english, ``, 0, false},
		"a placeholder":        {english, `"prompt_tokens":10`, 0, false},
		"cached apart":         {english, `"prompt_tokens":500,"cache_read_input_tokens":5600`, 0, false},
		"cached left out":      {english, `"prompt_tokens":500,"prompt_tokens_details":{"cached_tokens":5600}`, 0, false},
		"cached and cut":       {english, `"prompt_tokens":3000,"prompt_tokens_details":{"cached_tokens":2900}`, 0, true},
	} {
		req := question(c.text)
		req.Window = c.window
		_, err := readCompletion([]byte(`{"choices":[{"message":{"content":"x"}}],"usage":{`+c.usage+`}}`), req)
		if errors.Is(err, ErrInputCut) != c.cut || !c.cut && err != nil {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzReplies(f *testing.F) {
	f.Add([]byte(`{"choices":[{"message":{"content":[{"type":"text","text":"<think>a</think>b"}]}}],"usage":{"prompt_tokens":-1}}`))
	f.Add([]byte(`{"data":[{"index":0,"embedding":[1e30,2]}]}`))
	f.Add([]byte(`{"retryDelay":"99999999999999999999s"}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		reply, err := readCompletion(body, Request{})
		if err == nil && (reply.Text == "" || strings.Contains(reply.Text, "</think>")) || reply.Usage.PromptTokens < 0 || reply.Usage.CompletionTokens < 0 {
			t.Errorf("accepted %+v", reply)
		}
		if vectors, _, err := readEmbeddings(body, 1); err == nil && len(vectors[0]) == 0 {
			t.Error("accepted an empty vector")
		}
		if wait := statusError(429, nil, body).wait; wait < 0 {
			t.Errorf("a wait of %v", wait)
		}
	})
}
