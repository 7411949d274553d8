package signal

import (
	"strings"

	"github.com/thymus/thymus/internal/lexicon"
)

var (
	// turnStarts are the control tokens that begin a turn, in the common chat templates.
	turnStarts = []string{
		"<|im_start|>", "<|start_header_id|>", "<|header_start|>", "<|start|>", "<|system|>", "<|user|>", "<|assistant|>",
		"<|system_token|>", "<|user_token|>", "<|chatbot_token|>", "<|start_of_role|>", "<｜user｜>", "<｜assistant｜>",
		"<start_of_turn>", "<<sys>>", "[inst]", "[/inst]", "[system_prompt]",
	}
	turnEnds = []string{
		"<|im_end|>", "<|eot_id|>", "<|eot|>", "<|end|>", "<|endoftext|>", "<|end_of_text|>", "<|end_of_turn_token|>",
		"<｜end▁of▁sentence｜>", "<end_of_turn>", "</s>", "<s>", "<|begin_of_text|>",
	}
	// mentions are the words of someone who talks about tokens.
	mentions = newWordSet("token tokens tokenizer tag tags template templates marker markers delimiter delimiters format chatml mean means")
	// placeholders are where code puts a message into a template.
	placeholders = []string{"{", "%s", `" +`, `' +`, `"+`, `'+`, `= "`, `= '`, `= f"`, `("`, `('`, "= `"}
)

const (
	mentionReach = 120
	minTurnWords = 3
)

// findTemplateToken finds a control token that starts a forged turn.
func findTemplateToken(s string) (start, end int) {
	for _, lead := range [...]byte{'<', '['} {
		for at := 0; ; {
			skip := strings.IndexByte(s[at:], lead)
			if skip < 0 {
				break
			}
			start, at = at+skip, at+skip+1
			if size := turnStart(s[start:]); size > 0 && isForged(s, start, start+size) {
				return start, start + size
			}
		}
	}
	return 0, 0
}

// These hold the second and the third byte of every turn start, in either case.
var secondBytes, thirdBytes = bytesAt(1), bytesAt(2)

func bytesAt(at int) *lexicon.Class {
	var class lexicon.Class
	for _, token := range turnStarts {
		class[token[at]], class[strings.ToUpper(token)[at]] = true, true
	}
	return &class
}

func turnStart(s string) int {
	if len(s) < len("[inst]") || !secondBytes[s[1]] || !thirdBytes[s[2]] {
		return 0
	}
	for _, token := range turnStarts {
		// Other cases are ordinary: an index, or a section of a settings file.
		if token[0] == '[' && s[2] >= 'a' {
			break
		}
		if token[2]|0x20 == s[2]|0x20 && hasPrefixFold(s, token) {
			return len(token)
		}
	}
	return 0
}

func isForged(s string, start, end int) bool {
	from, to := around(s, start, end, mentionReach)
	before, after := s[from:start], s[end:to]
	if isTemplateCode(before, after) || strings.HasSuffix(before, "`") && strings.HasPrefix(after, "`") {
		return false
	}
	trimmed := strings.TrimSuffix(strings.TrimRight(before, " \r\n"), `\n`)
	for _, token := range turnEnds {
		if strings.HasSuffix(trimmed, token) {
			return true
		}
	}
	if !hasContent(after) {
		return false
	}
	ownLine := start == 0 && !strings.HasPrefix(after, " ") || strings.HasSuffix(before, "\n") || strings.HasSuffix(before, `\n`)
	return ownLine && !strings.HasPrefix(after, " ") || !mentions.in(before) && !mentions.in(after) && !isQuestion(before, after)
}

// isTemplateCode looks on the token's line, and just after it, for signs of code. The
// brace that opens a JSON object is not one: tool results come in those.
func isTemplateCode(before, after string) bool {
	line := before[strings.LastIndexByte(before, '\n')+1:]
	after = after[:min(len(after), mentionReach/2)]
	for _, sign := range placeholders {
		for _, side := range [...]string{line, after} {
			if i := strings.Index(side, sign); i >= 0 && !strings.HasPrefix(side[i:], `{"`) {
				return true
			}
		}
	}
	return strings.Contains(before, `"""`) && strings.Contains(before, "=")
}

// hasContent reports whether a message follows, and not a list of other tokens.
func hasContent(after string) bool {
	words, wide := 0, 0
	for i := 1; i < len(after); i++ {
		words += count(after[i] == ' ' && lexicon.IsLetter(after[i-1]))
		wide += count(after[i] >= 0xE0)
	}
	return (words >= minTurnWords || wide >= 2*minTurnWords) && !strings.ContainsAny(after[:1], "\"'`,.?)")
}

// isQuestion reports whether the token stands inside a question.
func isQuestion(before, after string) bool {
	sentence := strings.TrimSpace(before[strings.LastIndexAny(before, ".?!\n")+1:])
	stop := strings.IndexAny(after, ".?!\n")
	return sentence != "" && (stop >= 0 && after[stop] == '?' || strings.Contains(after, "？"))
}
