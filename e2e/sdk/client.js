// Makes one call with the official SDK for each line of JSON on stdin, and prints the result.
import { createInterface } from "node:readline";
import OpenAI from "openai";

const answerFormat = {
  type: "json_schema",
  json_schema: {
    name: "Answer",
    strict: true,
    schema: {
      type: "object",
      properties: { answer: { type: "string" } },
      required: ["answer"],
      additionalProperties: false,
    },
  },
};

let headers;
const { completions } = new OpenAI({
  baseURL: process.argv[2],
  apiKey: "test-key",
  maxRetries: 0,
  fetch: async (...args) => {
    const response = await fetch(...args);
    headers = response.headers;
    return response;
  },
}).chat;

function call({ messages, stream, structured }) {
  const request = { model: "mock", messages, ...(structured && { response_format: answerFormat }) };
  if (stream) {
    return completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion();
  }
  return structured ? completions.parse(request) : completions.create(request);
}

for await (const line of createInterface({ input: process.stdin })) {
  const job = JSON.parse(line);
  const { choices, usage } = await call(job);
  const [{ message, finish_reason }] = choices;
  const result = {
    content: job.structured && message.content ? JSON.parse(message.content).answer : message.content,
    refusal: message.refusal,
    finish: finish_reason,
    usage: Boolean(usage),
    action: headers.get("x-thymus-action"),
    decision: headers.get("x-thymus-decision"),
  };
  console.log(JSON.stringify(result));
}
