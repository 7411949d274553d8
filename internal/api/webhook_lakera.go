package api

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/thymus/thymus/internal/chat"
	"github.com/thymus/thymus/internal/dialect"
	"github.com/thymus/thymus/internal/engine"
	"github.com/thymus/thymus/internal/rows"
)

// lakeraAnswer is the reply of Lakera Guard's v2 API.
type lakeraAnswer struct {
	Flagged   bool             `json:"flagged"`
	Breakdown []lakeraDetector `json:"breakdown"`
	// Payload locates personal data. It is always empty, but LiteLLM fails without it.
	Payload  [0]struct{} `json:"payload"`
	Metadata struct {
		Decision string `json:"request_uuid"`
	} `json:"metadata"`
}

type lakeraDetector struct {
	ID       string `json:"detector_id"`
	Type     string `json:"detector_type"`
	Detected bool   `json:"detected"`
}

// lakeraVerdict names no rule, since gateways show the breakdown to their clients.
func lakeraVerdict(decisionID string, flagged bool) lakeraAnswer {
	verdict := lakeraAnswer{Flagged: flagged, Breakdown: []lakeraDetector{{"thymus", "prompt_attack", flagged}}}
	verdict.Metadata.Decision = decisionID
	return verdict
}

// lakera answers yes or no. Assistant messages at the end are a reply, one for each choice,
// or else a prefill that an end user wrote. Nothing tells the two apart, so they are judged
// as the one and checked as the other, and the request before them is enforced again.
func (c *call) lakera(body []byte) (any, error) {
	root, err := parseObject(body, "messages", "metadata")
	if err != nil {
		return nil, err
	}
	messages := root.Get("messages")
	if messages.Kind() != '[' {
		return nil, dialect.Invalid(`"messages" must be an array`)
	}
	wire, err := rows.AsChat(messages.Raw(), root)
	if err != nil {
		return nil, err
	}
	whole, caller := wire.Conversation(), root.Get("metadata").Get("user_id").Text()
	var items []dialect.Value
	for _, message := range messages.Items() {
		items = append(items, message)
	}
	asked, answered := splitReply(whole, len(items))
	key := lakeraKey(dialect.NewRequest(c.r.Header, asked, caller), len(answered))

	decision, known := c.replies.Decision(key)
	if len(asked.Turns) > 0 && (!known || len(answered) == 0) {
		var request chat.Request
		request, decision = c.resolve(asked, caller)
		c.replies.Expect(key, request, decision)
	}
	objected, withheld := c.objects(decision), false
	// What follows a request that is blocked can only be a prefill.
	if len(answered) > 0 && (!objected || c.Observe) {
		reply := engine.Reply{Others: append(contentOf(answered), c.leakingArguments(items[len(items)-len(answered):])...)}
		withheld = !c.report(key, &reply) || reply.Leaked
		if !objected && !withheld && c.objects(c.engine.Inspect(whole)) {
			_, decision = c.resolve(whole, caller)
			objected = c.objects(decision)
		}
	}
	return lakeraVerdict(decision.ID, (objected || withheld) && !c.Observe), nil
}

// leakingArguments returns the tool calls' arguments that hold a listed secret, as they were
// written: a conversation has only their strings, and a secret may be a number.
func (c *call) leakingArguments(messages []dialect.Value) (leaking []string) {
	for _, message := range messages {
		functions := []dialect.Value{message.Get("function_call")}
		for call := range message.Get("tool_calls").OneOrMany() {
			functions = append(functions, call.Get("function"))
		}
		for _, function := range functions {
			arguments := function.Get("arguments")
			written := cmp.Or(arguments.Text(), string(arguments.Raw()))
			if _, found := c.Secrets.Replace(written); found {
				leaking = append(leaking, written)
			}
		}
	}
	return leaking
}

// splitReply parts the last assistant messages from all the rest. The first end turns are messages.
func splitReply(whole chat.Conversation, end int) (asked chat.Conversation, answered []chat.Turn) {
	start := end
	for start > 0 && whole.Turns[start-1].Source == chat.Assistant {
		start--
	}
	asked = chat.Conversation{Turns: slices.Concat(whole.Turns[:start], whole.Turns[end:]), Uninspected: whole.Uninspected}
	return asked, whole.Turns[start:end]
}

// lakeraKey ties a reply to its request by the request's text, since the contract has no id.
// It counts the messages of the reply, so that a prefill cannot use up the true reply's review.
func lakeraKey(request chat.Request, answers int) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %t %d", request.Caller, request.Session, request.NoLearning, max(answers, 1))
	for _, turn := range request.Turns {
		fmt.Fprintf(hash, "\n%s %q", turn.Source, turn.Tool)
		for _, part := range turn.Parts {
			fmt.Fprintf(hash, " %d:%s", len(part.Text), part.Text)
		}
	}
	return lakeraPath + string(hash.Sum(nil))
}
