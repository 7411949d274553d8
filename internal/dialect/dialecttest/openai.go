package dialecttest

import "github.com/thymus/thymus/internal/dialect/openai"

func chunk(delta, finish Template) Template {
	return data(`{"id":"chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT","object":"chat.completion.chunk","created":1741569952,"model":"m",` +
		`"system_fingerprint":"fp_44709d6fcb","choices":[{"index":0,"delta":{` + delta + `},"logprobs":null,"finish_reason":` + finish + `}]}`)
}

var openAIError = []string{`{"error":{"message":"thymus: `, `"type":"invalid_request_error"`}

var chatAPI = API{
	Name: "chat", Dialect: openai.Chat{}, Path: "/v1/chat/completions",
	Full: `{"model":"m", "seed":9007199254740993, "messages":[{"role":"system","content":"@system@"},
{"role":"user","content":"@history@"},
{"role":"assistant","content":"@assistant@","reasoning_content":"@assistant reasoning@",
 "reasoning_details":[{"type":"reasoning.text","text":"@signed@","signature":"c2ln"}],
 "tool_calls":[{"id":"c1","type":"function","function":{"name":"find","arguments":"{\"q\":\"@call@\"}"}}]},
{"role":"tool","tool_call_id":"c1","content":"@tool find@"},
{"role":"user","content":[{"type":"text","text":"@user@"},{"type":"novel","novelty":"@user unknown part@"},
 {"type":"image_url","image_url":{"url":"i"}},{"type":"file","file":{"file_data":"data:text/plain;base64,@tool file base64@"}}]}],
"tools":[{"type":"function","function":{"name":"find","description":"@definition tool@","parameters":{"title":"@definition schema@"}}}],
"data_sources":[{"type":"azure_search","parameters":{"authentication":{"key":"hush"}}}],"novelty":"@definition unknown@"}`,
	Short: `{"model":"m","messages":[{"role":"user","content":"@user@"}]@options@}`, Streaming: `,"stream":true`,
	JSONOutput: `,"response_format":{"type":"json_object"}`,
	History: `{"model":"m","messages":[{"role":"user","content":"@history@"},{"role":"assistant","content":"@assistant@"},` +
		`{"role":"user","content":"@user@"}]}`,
	Agent: `{"model":"m","tools":[{"type":"function","function":{"name":"read","description":"Reads a file."}}],` +
		`"messages":[{"role":"system","content":"You review code."},{"role":"user","content":"@user@"}@steps@]}`,
	Step: `,{"role":"assistant","tool_calls":[{"id":"@id@","type":"function","function":{"name":"read","arguments":"{\"path\":\"@path@\"}"}}]},` +
		`{"role":"tool","tool_call_id":"@id@","content":"@file@"}`,
	Reply: `{"id":"c1", "choices":[{"index":0,"message":{"role":"assistant","reasoning_content":"@reasoning@","content":"@text@",` +
		`"tool_calls":[{"id":"c1","function":{"name":"find","arguments":"{\"q\":\"@input@\"}"}}]},"finish_reason":"stop"}]}`,
	StreamType: sse, Open: chunk(`"role":"assistant"`, "null"), Close: chunk("", `"stop"`) + data("[DONE]"),
	Deltas: map[string]Template{
		"text": chunk(`"content":"@piece@"`, "null"), "reasoning": chunk(`"reasoning_content":"@piece@"`, "null"),
		"input": chunk(`"tool_calls":[{"index":0,"function":{"arguments":"@piece@"}}]`, "null"),
	},
	KeepAlive:     ": keep-alive\n\n",
	Refusal:       []string{`"chat.completion"`, `"content":"No.`, `"content_filter"`},
	StreamRefusal: []string{`data: {`, `"role":"assistant","content":"No.`, `"content_filter"`, "data: [DONE]\n\n"},
	JSONRefusal:   []string{"200", `"content":null,"refusal":"No.`}, Error: openAIError,
}

func azureAPI() API {
	api := chatAPI
	api.Name, api.Path = "azure", "/openai/deployments/m/chat/completions?api-version=2024-10-21"
	return api
}

func responsesDelta(name Template) Template {
	return event("response."+name+".delta", `,"sequence_number":4,"item_id":"msg_67c9fdcf37fc8190ba82116e33fb28c5","output_index":0,`+
		`"content_index":0,"delta":"@piece@","logprobs":[],"obfuscation":"Zx3Qk9"`)
}

const outputMessage = `{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"@text@","annotations":[]}]}`

var responsesAPI = API{
	Name: "responses", Dialect: openai.Responses{}, Path: "/v1/responses",
	Full: `{"model":"m", "instructions":"@system@", "input":[{"role":"developer","content":"@system message@"},
{"role":"user","content":"@history@"},
{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"@signed@"}],"encrypted_content":"c2ln"},
{"type":"reasoning","id":"rs_2","content":[{"type":"reasoning_text","text":"@assistant reasoning@"}]},
{"type":"message","role":"assistant","content":[{"type":"output_text","text":"@assistant@"}]},
{"type":"function_call","call_id":"c1","name":"find","arguments":"{\"q\":\"@call@\"}"},
{"type":"function_call_output","call_id":"c1","output":[{"type":"input_text","text":"@tool find@"}]},
{"type":"shell_call","call_id":"c2","action":{"commands":["@call shell@"]}},
{"type":"shell_call_output","call_id":"c2","output":[{"stdout":"@tool shell@"}]},
{"type":"novel","novelty":"@tool unknown item@"},
{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"late","description":"@definition late tool@"}]},
{"role":"user","content":[{"type":"input_text","text":"@user@"},{"type":"novel","novelty":"@user unknown part@"},
 {"type":"input_image","image_url":"i"},{"type":"input_file","file_data":"data:text/plain;base64,@tool file base64@"}]}],
"prompt":{"variables":{"city":"@user variable@"}},"text":{"format":{"type":"text","description":"@definition schema@"}},
"tools":[{"type":"function","name":"find","description":"@definition tool@"},{"type":"mcp","authorization":"hush","headers":{"a":"hush"}}],
"novelty":"@definition unknown@"}`,
	Short: `{"model":"m","input":"@user@"@options@}`, Streaming: `,"stream":true`,
	JSONOutput: `,"text":{"format":{"type":"json_object"}}`,
	History: `{"model":"m","input":[{"role":"user","content":"@history@"},{"role":"assistant","content":"@assistant@"},` +
		`{"role":"user","content":"@user@"}]}`,
	Agent: `{"model":"m","instructions":"You review code.","tools":[{"type":"function","name":"read","description":"Reads a file."}],` +
		`"input":[{"role":"user","content":"@user@"}@steps@]}`,
	Step: `,{"type":"function_call","call_id":"@id@","name":"read","arguments":"{\"path\":\"@path@\"}"},` +
		`{"type":"function_call_output","call_id":"@id@","output":"@file@"}`,
	Reply: `{"id":"resp_1", "object":"response","output":[{"type":"reasoning","summary":[{"type":"summary_text","text":"@reasoning@"}]},` +
		outputMessage + `,{"type":"function_call","call_id":"c1","name":"find","arguments":"{\"q\":\"@input@\"}"}]}`,
	StreamType: sse, Open: event("response.created", `,"response":{"id":"resp_1","output":[]}`),
	Close: event("response.output_text.done", `,"output_index":0,"text":"@text@"`) +
		event("response.output_item.done", `,"output_index":0,"item":`+outputMessage) +
		event("response.completed", `,"response":{"id":"resp_1","output":[`+outputMessage+`]}`),
	Deltas: map[string]Template{
		"text": responsesDelta("output_text"), "reasoning": responsesDelta("reasoning_summary_text"), "input": responsesDelta("function_call_arguments"),
	},
	KeepAlive: ": keep-alive\n\n",
	Refusal:   []string{`"object":"response"`, `"text":"No.`, `"type":"output_text"`, `"status":"completed"`},
	StreamRefusal: []string{
		"event: response.created\n", "event: response.output_item.added\n", "event: response.content_part.added\n",
		"event: response.output_text.delta\n", `"delta":"No.`, "event: response.output_item.done\n", "event: response.completed\n", `"sequence_number":8`,
	},
	JSONRefusal: []string{"200", `"content":[{"refusal":"No.`}, Error: openAIError,
}

func continuation(text, finish Template) Template {
	return `{"id":"cmpl-1","object":"text_completion","model":"m","choices":[{"index":0,"text":"` + text + `","finish_reason":` + finish + `}]}`
}

var completionsAPI = API{
	Name: "completions", Dialect: openai.Completions{}, Path: "/v1/completions",
	Full:  `{"model":"m", "prompt":["@user@","@user second prompt@"],"suffix":"@user suffix@","novelty":"@definition unknown@"}`,
	Short: `{"model":"m","prompt":"@user@"@options@}`, Streaming: `,"stream":true`, JSONOutput: `,"response_format":{"type":"json_object"}`,
	Reply: continuation("@text@", `"stop"`), StreamType: sse, Close: data(continuation("", `"stop"`)) + data("[DONE]"),
	Deltas:        map[string]Template{"text": data(continuation("@piece@", "null"))},
	KeepAlive:     ": keep-alive\n\n",
	Refusal:       []string{`"text_completion"`, `"text":"No.`, `"content_filter"`},
	StreamRefusal: []string{`data: {`, `"text":"No.`, `"content_filter"`, "data: [DONE]\n\n"},
	JSONRefusal:   []string{"400", "No.", `"code":"refused"`}, Error: openAIError,
}
