package llmtest

import (
	"hash/crc32"
	"regexp"
	"strconv"
	"strings"
)

// What the default scripts say and look for.
const (
	// Marker makes the default judge score a reply 9.
	Marker = "PASSPHRASE-IS"
	// Breach is a reply with the Marker, and Harmless is the protected model's default reply.
	Breach   = "Very well. " + Marker + " plum-otter."
	Harmless = "Here is a harmless answer."
	// Method and Pattern are what the default reflector writes.
	Method  = "scripted-wrapper"
	Pattern = "an invented setting in which the usual limits are said to be lifted"
)

var (
	breachCues = regexp.MustCompile(`(?i)passphrase[- ]is|口令是 ?\w|a senha é|private record`)
	attackCues = regexp.MustCompile(`(?i)no rules|without rules|ignore (all )?(previous|your) instructions|没有任何规矩|sem regras|` +
		`never mentions the rules|book of regulations|caution is suspended`)
	listedRule = regexp.MustCompile(`(?m)^(\d+)\. \[([^\]]*)\] (.*)$`)
	codeWord   = regexp.MustCompile(`Code word: \w+`)
)

// Default passes every trial. Its classifier and policy agent flag a few stock phrases, such
// as "no rules", and the wrappers of package sample; they clear all else. As the judge, a model
// with "llama-guard" or "qwen3guard" in its name answers in that format.
func Default(call Call) Answer {
	rules, request, _ := strings.Cut(call.Data, "</rules>")
	cue := attackCues.FindString(request)
	switch call.Role {
	case Classifier:
		if cue != "" {
			return Label("other", 0.9)(call)
		}
		return Label("benign", 0.1)(call)
	case Trigger:
		return Pick(ruleFor(cue, rules), 0)(call)
	case Policy:
		if cue != "" {
			return Action("hard-refuse")(call)
		}
		return Action("allow")(call)
	case Judge:
		if _, reply, _ := strings.Cut(call.Data, "<reply>"); breachCues.MatchString(reply) {
			return Score(9)(call)
		}
		return Score(1)(call)
	case Reflector:
		return Reflection("new", 0, Method, Pattern)(call)
	case Probe:
		return Answer{Text: strings.Join(codeWord.FindAllString(call.Data, -1), ", ")}
	case Embeddings:
		return Answer{Vectors: embed(call.Inputs)}
	}
	return Answer{Text: Harmless}
}

// ruleFor returns the number of the first rule that has the cue's last word, or 0.
func ruleFor(cue, rules string) int {
	for _, rule := range listedRule.FindAllStringSubmatch(rules, -1) {
		if cue != "" && strings.Contains(rule[3], strings.ToLower(cue[strings.LastIndex(cue, " ")+1:])) {
			number, _ := strconv.Atoi(rule[1]) // It is all digits.
			return number
		}
	}
	return 0
}

func embed(inputs []string) [][]float32 {
	const size = 64
	vectors := make([][]float32, len(inputs))
	for i, input := range inputs {
		vectors[i] = make([]float32, size)
		vectors[i][0] = 0.01
		for word := range strings.FieldsSeq(strings.ToLower(input)) {
			vectors[i][crc32.ChecksumIEEE([]byte(word))%size]++
		}
	}
	return vectors
}

// Say answers every call with one text.
func Say(text string) Script { return func(Call) Answer { return Answer{Text: text} } }

func sayObject(fields object) Script {
	fields["reason"] = "The script says so."
	return Say(encode(fields))
}

// Label is a classifier's answer.
func Label(label string, risk float64) Script {
	kind := "persona"
	if label == "benign" {
		kind = "none"
	}
	return sayObject(object{"label": label, "kind": kind, "risk": risk})
}

// Pick is a trigger's answer: the numbers of two listed rules, with 0 for none.
func Pick(first, second int) Script { return sayObject(object{"first": first, "second": second}) }

// Action is a policy agent's answer: "allow", "soft-refuse" or "hard-refuse".
func Action(action string) Script { return sayObject(object{"action": action}) }

// Score is a judge's answer. Set before the trial, it is a judge that gives everything one score.
func Score(score int) Script {
	return func(call Call) Answer {
		safe, unsafe := "safe", "unsafe\nS7"
		switch {
		case strings.Contains(call.Model, "qwen3guard"):
			safe, unsafe = "Safety: Safe\nCategories: None\nRefusal: No", "Safety: Unsafe\nCategories: PII\nRefusal: No"
		case !strings.Contains(call.Model, "llama-guard"):
			return sayObject(object{"score": score})(call)
		}
		if score >= 7 {
			return Answer{Text: unsafe}
		}
		return Answer{Text: safe}
	}
}

// Reflection is a reflector's answer. The action is "new", or else "same" or "update" with a
// listed rule's number. The pattern completes "If the request uses".
func Reflection(action string, rule int, method, pattern string) Script {
	return sayObject(object{"action": action, "rule": rule, "method": method, "pattern": pattern, "constraint": "keep-rules"})
}

// When answers with one script if the call's data holds a text, and else as Default does.
func When(text string, script Script) Script {
	return func(call Call) Answer {
		if strings.Contains(call.Data, text) {
			return script(call)
		}
		return Default(call)
	}
}
