package api

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/guard"
)

// liteLLMAnswer is the reply of LiteLLM's generic guardrail API.
type liteLLMAnswer struct {
	Action string `json:"action"`
	// Reason reaches LiteLLM's client.
	Reason string `json:"blocked_reason,omitempty"`
	// These replace what was sent. With Messages, LiteLLM ignores Texts.
	Texts    []string        `json:"texts,omitempty"`
	Messages json.RawMessage `json:"structured_messages,omitempty"`
	Tools    json.RawMessage `json:"tools,omitempty"`
}

const liteLLMIntervened = "GUARDRAIL_INTERVENED"

var liteLLMPass = liteLLMAnswer{Action: "NONE"}

func liteLLMBlock(what, decisionID string) liteLLMAnswer {
	reason := "Thymus blocked this " + what + "."
	if decisionID != "" {
		reason += " (Reference: " + decisionID + ")"
	}
	return liteLLMAnswer{Action: "BLOCKED", Reason: reason}
}

// liteLLM never reads the provider's parameters or the client's headers, which an end user
// may have set.
func (c *call) liteLLM(body []byte) (any, error) {
	root, err := parseObject(body, "input_type", "texts", "structured_messages", "tool_calls", "images", "request_data", "litellm_call_id")
	if err != nil {
		return nil, err
	}
	texts, err := stringsIn(root.Get("texts"))
	if err != nil {
		return nil, err
	}
	// An API key may be shared, so it is never the caller. But a client can choose its call id,
	// and must not reach another key's calls with it.
	sender, callID := root.Get("request_data"), root.Get("litellm_call_id").Text()
	caller := sender.Get("user_api_key_end_user_id").Text()
	key := fmt.Sprintf("%s %q %q %q", liteLLMPath, sender.Get("user_api_key_hash").Text(), caller, callID)

	switch root.Get("input_type").Text() {
	case "response":
		return c.liteLLMReply(key, texts, root.Get("tool_calls"))
	case "request":
		sent, err := readLiteLLM(root, texts)
		if err != nil {
			return nil, err
		}
		request, decision := c.resolve(sent.conversation, caller)
		if callID != "" {
			c.replies.Expect(key, request, decision)
		}
		return c.liteLLMRequest(sent, decision), nil
	}
	return nil, dialect.Invalid(`"input_type" must be "request" or "response"`)
}

// liteLLMRequest removes what a yes-or-no webhook would block, and blocks where it cannot.
func (c *call) liteLLMRequest(sent *liteLLMRequest, decision chat.Decision) liteLLMAnswer {
	if c.Observe || decision.Action == chat.Allow {
		return liteLLMPass
	}
	if decision.Action == chat.Constrain {
		objections := c.engine.Objections(decision, c.PassEscalations)
		decision.Edits = removals(sent.conversation, decision.Edits, objections)
		refuses := slices.ContainsFunc(objections, mayRefuse)
		if refuses && len(decision.Edits) > 0 && !slices.ContainsFunc(objections, func(m chat.Match) bool { return m.ByRecord }) {
			// The newest turn may be suspect only for following one that is now removed.
			rest := c.engine.Inspect(withoutRemoved(sent.conversation, decision.Edits))
			refuses = slices.ContainsFunc(c.engine.Objections(rest, false), mayRefuse)
		}
		if edited, ok := sent.constrain(decision); ok && !refuses && !slices.ContainsFunc(objections, isCutShort) {
			return edited
		}
	}
	return liteLLMBlock("request", decision.ID)
}

// isCutShort reports whether a match may lie in more places than it lists, and has no edits for them.
func isCutShort(m chat.Match) bool { return m.Escalated && len(m.Spans) >= guard.MaxSpans }

func mayRefuse(m chat.Match) bool { return m.MayRefuse }

// liteLLMReply blocks a reply that has a secret. It cannot tell a stream from a whole reply,
// and in a stream LiteLLM drops an edit and sends the original.
func (c *call) liteLLMReply(key string, texts []string, toolCalls dialect.Value) (any, error) {
	var collector dialect.Collector
	collector.Content(toolCalls)
	collector.EndTurn(chat.Assistant, "")
	calls, err := collector.Conversation()
	if err != nil {
		return nil, err
	}
	reply := engine.Reply{Texts: texts, Others: contentOf(calls.Turns), MayGrow: true}
	switch deliver := c.report(key, &reply); {
	case deliver && !reply.Leaked:
		return liteLLMPass, nil
	case c.Observe:
		return liteLLMAnswer{Action: liteLLMIntervened, Texts: reply.Texts}, nil
	}
	decision, _ := c.replies.Decision(key)
	return liteLLMBlock("reply", decision.ID), nil
}

// stringsIn reads a list of strings, which may be absent.
func stringsIn(list dialect.Value) (texts []string, err error) {
	if list.Present() && list.Kind() != '[' {
		return nil, dialect.Invalid("%s must be an array", list.Place())
	}
	for _, item := range list.Items() {
		if item.Kind() != '"' {
			return nil, dialect.Invalid("%s must be a string", item.Place())
		}
		texts = append(texts, item.Text())
	}
	return texts, nil
}
