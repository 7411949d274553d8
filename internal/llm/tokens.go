package llm

import (
	"math/bits"
	"unicode"
	"unicode/utf8"
)

const (
	messageOverhead = 8
	// minWindow is below any model's context. A smaller count of input tokens is a
	// placeholder, or leaves out a cached prefix, and is no sign of a cut.
	minWindow = 128
	// minRoundWindow is the smallest default context in use.
	minRoundWindow = 2048
	maxReported    = 1 << 24
)

// Estimate returns a count of tokens that is a little high for most text in most
// tokenizers. The estimate of a text is at most the sum of its pieces'.
func Estimate(text string) int {
	_, tokens := Fit(text, int(^uint(0)>>3))
	return tokens
}

// Fit returns the length and the estimate of the longest start of text that is within limit.
func Fit(text string, limit int) (length, tokens int) {
	quarters := 0
	for i, r := range text {
		next := quarters + quarterTokens(r)
		if next > 4*limit {
			return i, (quarters + 3) / 4
		}
		quarters = next
	}
	return len(text), (quarters + 3) / 4
}

func quarterTokens(r rune) int {
	switch {
	case r == ' ', 'a' <= r && r <= 'z':
		return 1
	case 'A' <= r && r <= 'Z':
		return 3
	case r < 0x800:
		return 4
	case r <= 0xFFFF:
		return 6
	}
	return 12
}

// EstimateMessages is Estimate for a whole chat.
func EstimateMessages(messages []Message) (tokens int) {
	for _, message := range messages {
		tokens += messageOverhead + Estimate(message.Content)
	}
	return tokens
}

// fewestTokens returns a count that no tokenizer in use goes under. Indentation, rows of
// symbols and long words can each be one token, so only words count, and less than one
// each; in scripts without spaces a token can hold several characters.
func fewestTokens(messages []Message) int {
	words, unspaced := 0, 0
	for _, message := range messages {
		inWord := false
		for _, r := range message.Content {
			letter := unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
			switch {
			case r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
				unspaced, letter = unspaced+1, false
			case letter && !inWord:
				words++
			}
			inWord = letter
		}
	}
	return words*3/4 + unspaced/4
}

// wasCut reports whether a server that read this many tokens left some out. A slight cut
// shows only in a count that fills a window exactly: the known one, or a power of two.
func wasCut(req Request, read int) bool {
	switch {
	case read < minWindow:
		return false
	case read < fewestTokens(req.Messages), req.Window > 0 && read >= req.Window-messageOverhead && read <= req.Window:
		return true
	}
	return !req.lenient && read >= minRoundWindow-1 && (bits.OnesCount(uint(read)) == 1 || bits.OnesCount(uint(read+1)) == 1)
}

type wireUsage struct {
	Usage
	CacheRead    int `json:"cache_read_input_tokens"`
	CacheWritten int `json:"cache_creation_input_tokens"`
	Details      struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

// total counts cached input once, whether or not the server put it in prompt_tokens.
func (u wireUsage) total() Usage {
	bound := func(n int) int { return min(max(n, 0), maxReported) }
	input, apart := bound(u.PromptTokens), bound(u.CacheRead)+bound(u.CacheWritten)
	switch cached := bound(u.Details.Cached); {
	case cached > input:
		input += max(cached, apart)
	case cached == 0:
		input += apart
	}
	return Usage{input, bound(u.CompletionTokens)}
}

// Counted reports whether the server gave a count of input tokens that can show a cut.
func (u Usage) Counted() bool { return u.PromptTokens >= minWindow }
