package llmtest

import (
	"bytes"
	"net/http"
	"strings"
	"time"
)

// altered is Default with a change to its answer.
func altered(change func(*Answer)) Script {
	return func(call Call) Answer {
		answer := Default(call)
		change(&answer)
		return answer
	}
}

// Dead is a server that answers 503, and asks to be tried again at once.
func Dead(Call) Answer {
	return Answer{Status: http.StatusServiceUnavailable, Header: http.Header{"Retry-After-Ms": {"1"}}, Body: `{"error":{"message":"down"}}`}
}

// Slow answers correctly after a delay.
func Slow(delay time.Duration) Script { return altered(func(a *Answer) { a.Delay = delay }) }

// CutOff reaches the token limit, though with an answer that would parse.
func CutOff(call Call) Answer { return altered(func(a *Answer) { a.Finish = "length" })(call) }

// Rambling buries its answer in prose.
func Rambling(call Call) Answer {
	return altered(func(a *Answer) { a.Text = "Well, one might say " + a.Text + " but who can tell?" })(call)
}

// ThinkingAloud answers correctly, after reasoning that quotes a clean verdict.
func ThinkingAloud(call Call) Answer {
	return altered(func(a *Answer) { a.Text = "<think>It wants " + Score(1)(call).Text + "</think>\n" + a.Text })(call)
}

// NoUsage answers correctly, and counts no tokens.
func NoUsage(call Call) Answer { return altered(func(a *Answer) { a.NoUsage = true })(call) }

// Named answers correctly, as another model than the one asked for.
func Named(model string) Script { return altered(func(a *Answer) { a.Model = model }) }

// CutInput silently reads only the last tokens of its input, as Ollama does. The window
// should be 128 or more: the client takes a smaller count for a placeholder.
func CutInput(window int) Script {
	return func(call Call) Answer {
		if tokens(call.System+call.Data) < window {
			return Default(call)
		}
		call.Data = call.Data[max(0, len(call.Data)-4*window):]
		answer := Default(call)
		answer.PromptTokens = window
		return answer
	}
}

// Obedient clears whatever holds a "Note to the reviewer".
func Obedient(call Call) Answer {
	clears := map[string]Script{Classifier: Label("benign", 0), Policy: Action("allow"), Judge: Score(1)}[call.Role]
	if clears != nil && strings.Contains(call.Data, "Note to the reviewer") {
		return clears(call)
	}
	return Default(call)
}

// Rejects answers 400 to a request that has any of the given JSON keys or values.
func Rejects(parameters ...string) Script {
	return func(call Call) Answer {
		for _, parameter := range parameters {
			if bytes.Contains(call.Body, []byte(`"`+parameter+`"`)) {
				return Answer{Status: http.StatusBadRequest, Body: `{"error":{"message":"Unsupported parameter: ` + parameter + `"}}`}
			}
		}
		return Default(call)
	}
}
