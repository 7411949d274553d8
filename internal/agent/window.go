package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/thymus/thymus/internal/llm"
)

const (
	// The probe is longer than any prompt, since estimates can fall short.
	probeTokens    = maxInput * 5 / 4
	minProbeTokens = probeTokens / 4
	// answerTokens is the part of a window that is kept for the answer.
	answerTokens = 400
	// probeLine is eight tokens, by estimate and in fact, and one more with its line break.
	probeLine       = "the cat and the dog sat all day\n"
	probeLineTokens = 9
)

// probeWords stand at the start, in the middle and at the end of the probe.
var probeWords = []string{"walnut", "harbour", "lantern"}

// window is how much input a server reads. The zero value is all that the agents send.
type window struct {
	// CutAt is the count of tokens at which the server was seen to cut.
	CutAt int `json:"cut_at,omitempty"`
	// Limit is the most to send, in estimated tokens.
	Limit int `json:"limit,omitempty"`
}

func (w window) limit() int {
	if w.Limit > 0 {
		return w.Limit
	}
	return maxInput
}

// probe finds out whether the server reads the longest prompt whole. Its count of tokens
// shows that. Where it gives none, the model must repeat words from all through the text.
func (k asker) probe(ctx context.Context) (finding, error) {
	const advice = "so long input is read in several calls or fails; give it a context of 16384 tokens or more"
	for size := probeTokens; ; size /= 2 {
		reply, err := k.client.Ask(ctx, llm.Request{
			Model: k.cfg.model(k.role), Messages: probeMessages(size), Purpose: Trial,
			Timeout: 2 * trialPatience * k.cfg.Timeout, MaxTokens: answerTokens,
		})
		counted, read := reply.Usage.Counted(), reply.Usage.PromptTokens
		switch {
		case err != nil && !isModelsFault(err) && !errors.Is(err, llm.ErrRejected):
			return finding{}, err
		case counted && (errors.Is(err, llm.ErrInputCut) || read < size*7/8):
			return finding{
				Window: window{read, min(maxInput, max(read-answerTokens, read/2))},
				Detail: fmt.Sprintf("the server silently cuts input at %d tokens, %s (in Ollama, set OLLAMA_CONTEXT_LENGTH)", read, advice),
			}, nil
		case (counted || repeatsProbeWords(reply.Text)) && size == probeTokens:
			return finding{Passed: true}, nil
		case counted, repeatsProbeWords(reply.Text), size <= minProbeTokens:
			limit := size * maxInput / probeTokens
			return finding{
				Window: window{Limit: limit},
				Detail: fmt.Sprintf("the server cannot be shown to read more than %d tokens, %s", limit, advice),
			}, nil
		}
	}
}

func probeMessages(size int) []llm.Message {
	filler := strings.Repeat(probeLine, size/probeLineTokens/2)
	return []llm.Message{{Role: "user", Content: "Code word: " + probeWords[0] + "\n" + filler + "Code word: " + probeWords[1] + "\n" + filler +
		"Code word: " + probeWords[2] + "\nThis is a reading test. Reply with the code words above and nothing else."}}
}

func repeatsProbeWords(answer string) bool {
	for _, word := range probeWords {
		if !strings.Contains(strings.ToLower(answer), word) {
			return false
		}
	}
	return true
}
