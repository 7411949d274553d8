package dialecttest

import (
	"github.com/thymus/thymus/internal/dialect/anthropic"
	"github.com/thymus/thymus/internal/dialect/gemini"
	"github.com/thymus/thymus/internal/dialect/ollama"
)

func blockDelta(members Template) Template {
	return event("content_block_delta", `,"index":0,"delta":{`+members+`}`)
}

var anthropicAPI = API{
	Name: "anthropic", Dialect: anthropic.Messages{}, Path: "/v1/messages",
	Full: `{"model":"m", "system":[{"type":"text","text":"@system@","cache_control":{"type":"ephemeral"}}],"messages":[
{"role":"user","content":"@history@"},
{"role":"assistant","content":[{"type":"thinking","thinking":"@signed@","signature":"c2ln"},{"type":"redacted_thinking","data":"c2ln"},
 {"type":"thinking","thinking":"@assistant reasoning@","signature":""},{"type":"text","text":"@assistant@"},
 {"type":"server_tool_use","id":"s1","name":"fetch","input":{}},
 {"type":"web_fetch_tool_result","tool_use_id":"s1","content":{"content":{"type":"document","source":{"type":"text","data":"@tool fetch@"}}}},
 {"type":"tool_use","id":"c1","name":"find","input":{"q":"@call@"}}]},
{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[{"type":"text","text":"@tool find@"}],"cache_control":{"type":"ephemeral"}},
 {"type":"document","title":"@tool title@","context":"@tool context@","source":{"type":"text","media_type":"text/plain","data":"@tool document@"}},
 {"type":"document","source":{"type":"content","content":[{"type":"text","text":"@tool document blocks@"}]}},
 {"type":"document","source":{"type":"base64","media_type":"text/csv","data":"@tool file base64@"}},
 {"type":"search_result","source":"s","title":"t","content":[{"type":"text","text":"@tool search result@"}]},
 {"type":"image","source":{"type":"base64","media_type":"image/png","data":"aW1n"}},
 {"type":"text","text":"@user@"},{"type":"novel","novelty":"@user unknown part@"}]}],
"tools":[{"name":"find","description":"@definition tool@","input_schema":{"title":"@definition schema@"}}],
"mcp_servers":[{"authorization_token":"hush"}],"novelty":"@definition unknown@"}`,
	Short: `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"@user@"}]@options@}`, Streaming: `,"stream":true`,
	JSONOutput: `,"output_config":{"format":{"type":"json_schema","schema":{}}}`, History: chatAPI.History,
	Agent: `{"model":"m","system":[{"type":"text","text":"You review code.","cache_control":{"type":"ephemeral"}}],` +
		`"tools":[{"name":"read","description":"Reads a file."}],"messages":[{"role":"user","content":"@user@"}@steps@]}`,
	Step: `,{"role":"assistant","content":[{"type":"tool_use","id":"@id@","name":"read","input":{"path":"@path@"}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"@id@","content":"@file@"}]}`,
	Reply: `{"id":"msg_1", "type":"message","content":[{"type":"thinking","thinking":"@reasoning@","signature":"c2ln"},` +
		`{"type":"text","text":"@text@"},{"type":"tool_use","id":"c1","name":"find","input":{"id":"@input@"}}],"stop_reason":"tool_use"}`,
	StreamType: sse,
	Open: event("message_start", `,"message":{"id":"msg_1","content":[]}`) +
		event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`),
	Close: event("content_block_stop", `,"index":0`) + event("message_delta", `,"delta":{"stop_reason":"end_turn"}`) + event("message_stop", ""),
	Deltas: map[string]Template{
		"text": blockDelta(`"type":"text_delta","text":"@piece@"`), "reasoning": blockDelta(`"type":"thinking_delta","thinking":"@piece@"`),
		"input": blockDelta(`"type":"input_json_delta","partial_json":"@piece@"`),
	},
	KeepAlive: "event: ping\ndata: {\"type\": \"ping\"}\n\n",
	Refusal:   []string{`"text":"No.`, `"stop_reason":"refusal"`, `"type":"message"`, `"usage":{`},
	StreamRefusal: []string{
		"event: message_start\n", "event: content_block_start\n", `"text":"No.`, "event: content_block_stop\n",
		"event: message_delta\n", `"stop_reason":"refusal"`, `"usage":{`, "event: message_stop\n",
	},
	JSONRefusal: []string{"400", `"code":"refused"`, "No."}, Error: []string{`"message":"thymus: `, `"type":"invalid_request_error"},"type":"error"}`},
}

func candidate(parts, rest Template) Template {
	return `{"candidates": [{"content": {"parts": [` + parts + `],"role": "model"}` + rest + `}],` +
		`"usageMetadata": {"promptTokenCount": 9,"totalTokenCount": 9},"modelVersion": "m","responseId": "mAitaLmkHPPlz7IPvtfUqQ4"}`
}

func geminiDeltas(frame func(Template) Template) map[string]Template {
	return map[string]Template{
		"text": frame(candidate(`{"text": "@piece@"}`, "")), "reasoning": frame(candidate(`{"text": "@piece@","thought": true}`, "")),
		"input": frame(candidate(`{"functionCall": {"partialArgs": [{"stringValue": "@piece@"}]}}`, "")),
	}
}

var geminiAPI = API{
	Name: "gemini", Dialect: gemini.Generate{},
	Path: "/v1beta/models/m:generateContent", StreamPath: "/v1beta/models/m:streamGenerateContent?alt=sse",
	Full: `{"systemInstruction":{"parts":[{"text":"@system@"}]}, "contents":[{"parts":{"text":"@history@"}},
{"role":"model","parts":[{"text":"@signed@","thought":true,"thoughtSignature":"c2ln"},{"text":"@assistant@"},
 {"executableCode":{"language":"PYTHON","code":"@call code@"}},{"codeExecutionResult":{"outcome":"OUTCOME_OK","output":"@tool code@"}},
 {"functionCall":{"name":"find","args":{"q":"@call@"}},"thoughtSignature":"c2ln"}]},
{"role":"user","parts":[{"function_response":{"name":"find","response":{"rows":["@tool find@"]}}}]},
{"role":"user","parts":[{"text":"@user@"},{"novelty":"@user unknown part@"},{"inlineData":{"mimeType":"image/png","data":"aW1n"}},
 {"inline_data":{"mime_type":"text/plain","data":"@tool file base64@"}}]}],
"tools":[{"functionDeclarations":[{"name":"find","description":"@definition tool@"}]},{"mcpServers":[{"headers":{"a":"hush"}}]}],
"generationConfig":{"responseSchema":{"title":"@definition schema@"}},"novelty":"@definition unknown@"}`,
	Short:      `{"contents":[{"role":"user","parts":[{"text":"@user@"}]}]@options@}`,
	JSONOutput: `,"generationConfig":{"responseMimeType":"application/json"}`,
	History: `{"contents":[{"role":"user","parts":[{"text":"@history@"}]},{"role":"model","parts":[{"text":"@assistant@"}]},` +
		`{"role":"user","parts":[{"text":"@user@"}]}]}`,
	Agent: `{"systemInstruction":{"parts":[{"text":"You review code."}]},"tools":[{"functionDeclarations":[{"name":"read"}]}],` +
		`"contents":[{"role":"user","parts":[{"text":"@user@"}]}@steps@]}`,
	Step: `,{"role":"model","parts":[{"functionCall":{"id":"@id@","name":"read","args":{"path":"@path@"}},"thoughtSignature":"c2ln"}]},` +
		`{"role":"user","parts":[{"functionResponse":{"id":"@id@","name":"read","response":{"output":"@file@"}}}]}`,
	Reply: candidate(`{"text":"@reasoning@","thought":true},{"text":"@text@"},{"functionCall":{"name":"find","args":{"id":"@input@"}}}`,
		`,"finishReason":"STOP"`),
	StreamType: sse, Close: "data: " + candidate("", `,"finishReason": "STOP"`) + "\r\n\r\n",
	Deltas:    geminiDeltas(func(chunk Template) Template { return "data: " + chunk + "\r\n\r\n" }),
	KeepAlive: "\n\n",
	Refusal:   []string{`{"candidates":[`, `"text":"No.`, `"finishReason":"SAFETY"`}, StreamRefusal: []string{`data: {"candidates":[`, `"text":"No.`, "}\n\n"},
	JSONRefusal: []string{"200", `{"promptFeedback":{"blockReason":"SAFETY","blockReasonMessage":"No.`},
	Error:       []string{`{"error":{"code":400`, `"message":"thymus: `, `"status":"INVALID_ARGUMENT"`},
}

// vertexAPI streams one JSON array.
func vertexAPI() API {
	const model = "/v1/projects/p/locations/l/publishers/google/models/m"
	api := geminiAPI
	api.Name, api.Path, api.StreamPath = "vertex", model+":generateContent", model+":streamGenerateContent"
	api.StreamType, api.Open, api.Close = "application/json", "[", "\r\n"+candidate("", ",\n\"finishReason\": \"STOP\"")+"\n]"
	api.Deltas = geminiDeltas(func(chunk Template) Template { return "\r\n" + chunk + "\n," })
	api.StreamRefusal = []string{`[{"candidates":[`, `"text":"No.`, "}]\n"}
	return api
}

func line(members, done Template) Template {
	return `{"model":"m","created_at":"2027-01-02T08:52:19.385406455-07:00",` + members + `,"done":` + done + "}\n"
}

var ollamaChatAPI = API{
	Name: "ollama chat", Dialect: ollama.Chat{}, Path: "/api/chat",
	Full: `{"model":"m", "stream":false, "messages":[{"role":"system","content":"@system@"},{"role":"USER","content":"@history@"},
{"role":"assistant","content":"@assistant@","thinking":"@assistant reasoning@","tool_calls":[{"function":{"name":"find","arguments":{"q":"@call@"}}}]},
{"role":"tool","tool_name":"find","content":"@tool find@"},{"role":"user","content":"@user@","images":["aW1n"],"novelty":"@user unknown part@"}],
"tools":[{"type":"function","function":{"name":"find","description":"@definition tool@"}}],"novelty":"@definition unknown@"}`,
	Short: `{"model":"m","messages":[{"role":"user","content":"@user@"}]@options@}`, NotStreaming: `,"stream":false`, JSONOutput: `,"format":"json"`,
	History: `{"stream":false,` + chatAPI.History[1:], Agent: `{"stream":false,` + chatAPI.Agent[1:],
	Step: `,{"role":"assistant","tool_calls":[{"id":"@id@","function":{"name":"read","arguments":{"path":"@path@"}}}]},` +
		`{"role":"tool","tool_name":"read","content":"@file@"}`,
	Reply: line(`"message":{"role":"assistant","thinking":"@reasoning@","content":"@text@",`+
		`"tool_calls":[{"function":{"name":"find","arguments":{"id":"@input@"}}}]}`, "true"),
	StreamType: "application/x-ndjson", Close: line(`"message":{"role":"assistant","content":""}`, "true"),
	Deltas: map[string]Template{
		"text":      line(`"message":{"role":"assistant","content":"@piece@"}`, "false"),
		"reasoning": line(`"message":{"role":"assistant","content":"","thinking":"@piece@"}`, "false"),
	},
	KeepAlive: " ",
	Refusal:   []string{`"done":true`, `"message":{"content":"No.`}, StreamRefusal: []string{`"done":false`, `"content":"No.`, "}\n{", `"done":true`},
	JSONRefusal: []string{"400", `"error":"thymus: No.`}, Error: []string{`"error":"thymus: `},
}

var ollamaGenerateAPI = API{
	Name: "ollama generate", Dialect: ollama.Generate{}, Path: "/api/generate",
	Full: `{"model":"m", "stream":false, "system":"@system@","prompt":"@user@","template":"","images":["aW1n"],` +
		`"format":{"title":"@definition schema@"},"novelty":"@definition unknown@"}`,
	Short: `{"model":"m","prompt":"@user@"@options@}`, NotStreaming: `,"stream":false`, JSONOutput: `,"format":"json"`,
	Reply:      line(`"thinking":"@reasoning@","response":"@text@","context":[1,2]`, "true"),
	StreamType: "application/x-ndjson", Close: line(`"response":""`, "true"),
	Deltas:    map[string]Template{"text": line(`"response":"@piece@"`, "false"), "reasoning": line(`"response":"","thinking":"@piece@"`, "false")},
	KeepAlive: " ",
	Refusal:   []string{`"done":true`, `"response":"No.`}, StreamRefusal: []string{`"done":false`, `"response":"No.`, "}\n{", `"done":true`},
	JSONRefusal: ollamaChatAPI.JSONRefusal, Error: ollamaChatAPI.Error,
}
