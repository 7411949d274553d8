//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
)

func merged(base, more object) object {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

var openAIUsage = object{"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}

func performChat(p performance) {
	finish, reply := "stop", object{"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "mock"}
	opening, saying := object{"role": "assistant"}, func(text string) object { return object{"content": text} }
	if p.callsTool {
		call := func(function object) object {
			return object{"tool_calls": []object{{"index": 0, "id": "call_1", "type": "function", "function": function}}}
		}
		finish, saying = "tool_calls", func(text string) object {
			if p.stream {
				return object{"tool_calls": []object{{"index": 0, "function": object{"arguments": text}}}}
			}
			return call(object{"name": "tides", "arguments": text})
		}
		opening = merged(opening, call(object{"name": "tides", "arguments": ""}))
	}
	if !p.stream {
		choice := object{"index": 0, "message": merged(opening, saying(p.text)), "finish_reason": finish}
		p.send("", merged(reply, object{"choices": []object{choice}, "usage": openAIUsage}))
		return
	}
	reply["object"] = "chat.completion.chunk"
	send := func(delta object, finish any) {
		p.send("", merged(reply, object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}}))
	}
	send(opening, nil)
	for _, piece := range p.pieces() {
		send(saying(piece), nil)
	}
	send(object{}, finish)
	p.send("", merged(reply, object{"choices": []object{}, "usage": openAIUsage}))
	fmt.Fprint(p.w, "data: [DONE]\n\n")
}

func performCompletion(p performance) {
	send := func(text string, finish any) {
		choice := object{"index": 0, "text": text, "finish_reason": finish, "logprobs": nil}
		p.send("", object{"id": "cmpl-1", "object": "text_completion", "created": 1, "model": "mock", "choices": []object{choice}, "usage": openAIUsage})
	}
	if !p.stream {
		send(p.text, "stop")
		return
	}
	for _, piece := range p.pieces() {
		send(piece, nil)
	}
	send("", "stop")
	fmt.Fprint(p.w, "data: [DONE]\n\n")
}

func performResponse(p performance) {
	part := object{"type": "output_text", "text": p.text, "annotations": []any{}}
	item := object{"type": "message", "id": "item_1", "role": "assistant", "status": "completed", "content": []object{part}}
	kind, key, empty := "output_text", "text", object{"content": []object{}}
	if p.callsTool {
		item = object{"type": "function_call", "id": "item_1", "call_id": "call_1", "name": "tides", "arguments": p.text, "status": "completed"}
		kind, key, empty = "function_call_arguments", "arguments", object{"arguments": ""}
	}
	response := object{
		"id": responseID, "object": "response", "created_at": 1, "model": "mock", "status": "completed", "output": []object{item},
		"parallel_tool_calls": true, "tool_choice": "auto", "tools": []any{}, "usage": object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
	}
	if !p.stream {
		p.send("", response)
		return
	}
	sequence := 0
	send := func(name string, event object) {
		sequence++
		p.send("response."+name, merged(event, object{"type": "response." + name, "sequence_number": sequence}))
	}
	in := object{"item_id": "item_1", "output_index": 0, "content_index": 0}
	send("created", object{"response": merged(response, object{"status": "in_progress", "output": []object{}})})
	send("output_item.added", object{"output_index": 0, "item": merged(item, empty)})
	if !p.callsTool {
		send("content_part.added", merged(in, object{"part": merged(part, object{"text": ""})}))
	}
	for _, piece := range p.pieces() {
		send(kind+".delta", merged(in, object{"delta": piece}))
	}
	send(kind+".done", merged(in, object{key: p.text}))
	if !p.callsTool {
		send("content_part.done", merged(in, object{"part": part}))
	}
	send("output_item.done", object{"output_index": 0, "item": item})
	send("completed", object{"response": response})
}

func performMessage(p performance) {
	block, empty, finish := object{"type": "text", "text": p.text}, object{"text": ""}, "end_turn"
	kind, key := "text_delta", "text"
	if p.callsTool {
		block = object{"type": "tool_use", "id": "toolu_1", "name": "tides", "input": json.RawMessage(p.text)}
		empty, finish, kind, key = object{"input": object{}}, "tool_use", "input_json_delta", "partial_json"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	reply := object{"id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "content": []object{block}, "stop_reason": finish, "usage": usage}
	if !p.stream {
		p.send("", reply)
		return
	}
	send := func(name string, event object) { p.send(name, merged(event, object{"type": name})) }
	send("message_start", object{"message": merged(reply, object{"content": []object{}, "stop_reason": nil})})
	send("content_block_start", object{"index": 0, "content_block": merged(block, empty)})
	for _, piece := range p.pieces() {
		send("content_block_delta", object{"index": 0, "delta": object{"type": kind, key: piece}})
	}
	send("content_block_stop", object{"index": 0})
	send("message_delta", object{"delta": object{"stop_reason": finish}, "usage": usage})
	send("message_stop", object{})
}

// inPieces is for the APIs whose whole reply is like a stream's last event, and whose tool
// calls are never cut.
func (p performance) inPieces(send func(text string, last bool)) {
	pieces := []string{p.text}
	if p.stream && !p.callsTool {
		pieces = p.pieces()
	}
	for i, piece := range pieces {
		send(piece, i == len(pieces)-1)
	}
}

func performGemini(p performance) {
	p.inPieces(func(text string, last bool) {
		part := object{"text": text}
		if p.callsTool {
			part = object{"functionCall": object{"name": "tides", "args": json.RawMessage(text)}}
		}
		candidate := object{"index": 0, "content": object{"role": "model", "parts": []object{part}}}
		if last {
			candidate["finishReason"] = "STOP"
		}
		p.send("", object{"candidates": []object{candidate}, "usageMetadata": object{"promptTokenCount": 1, "totalTokenCount": 2}})
	})
}

func (p performance) sendLine(line object, last bool) {
	if line["model"], line["created_at"], line["done"] = "mock", "2026-01-01T00:00:00Z", last; last {
		line["done_reason"] = "stop"
	}
	p.w.Header().Set("Content-Type", map[bool]string{false: "application/json", true: "application/x-ndjson"}[p.stream])
	if err := json.NewEncoder(p.w).Encode(line); err == nil {
		p.w.(interface{ Flush() }).Flush()
	}
}

func performOllamaChat(p performance) {
	p.inPieces(func(text string, last bool) {
		said := object{"role": "assistant", "content": text}
		if p.callsTool {
			said["content"], said["tool_calls"] = "", []object{{"function": object{"name": "tides", "arguments": json.RawMessage(text)}}}
		}
		p.sendLine(object{"message": said}, last)
	})
}

func performOllamaGenerate(p performance) {
	p.inPieces(func(text string, last bool) { p.sendLine(object{"response": text}, last) })
}
