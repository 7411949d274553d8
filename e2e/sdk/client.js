// Holds one conversation with an official SDK for each line of JSON on stdin, and prints how it went.
// Each API returns a function that takes a user's text or a tool's result, and gives what the SDK made of the reply.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";
import { format } from "node:util";
import Anthropic from "@anthropic-ai/sdk";
import { jsonSchemaOutputFormat } from "@anthropic-ai/sdk/helpers/json-schema";
import { GoogleGenAI } from "@google/genai";
import { Ollama } from "ollama";
import OpenAI, { AzureOpenAI } from "openai";

const tool = { name: "tides", description: "Gives the tides of a port." };
const parameters = { type: "object", properties: { port: { type: "string" } } };
const functions = [{ type: "function", function: { ...tool, parameters } }];
const schema = {
  type: "object",
  properties: { answer: { type: "string" } },
  required: ["answer"],
  additionalProperties: false,
};
const namedSchema = { name: "Answer", strict: true, schema };

const answerIn = (job, text) => (job.structured ? JSON.parse(text).answer : text);

async function chunksOf(job, response) {
  const chunks = [];
  for await (const chunk of job.stream ? await response : [response]) chunks.push(chunk);
  return chunks;
}

function client({ api, url }) {
  if (api === "azure") return new AzureOpenAI({ endpoint: url, apiVersion: "2024-10-21", maxRetries: 0 });
  if (api === "messages") return new Anthropic({ baseURL: url, maxRetries: 0 });
  if (api.startsWith("gemini")) return new GoogleGenAI({ httpOptions: { baseUrl: url } });
  if (api.startsWith("ollama")) return new Ollama({ host: url });
  return new OpenAI({ baseURL: `${url}/v1`, maxRetries: 0 });
}

function chat({ chat: { completions } }, job) {
  const messages = [{ role: "system", content: job.system }];
  const request = {
    model: job.model,
    messages,
    ...(job.tool && { tools: functions }),
    ...(job.structured && { response_format: { type: "json_schema", json_schema: namedSchema } }),
  };
  return async (content, call) => {
    messages.push(call ? { role: "tool", tool_call_id: call, content } : { role: "user", content });
    const { choices, usage } = await (job.stream
      ? completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion()
      : completions[job.structured ? "parse" : "create"](request));
    if (!usage) throw new Error("the reply has no usage");
    const [{ message, finish_reason: finish }] = choices;
    messages.push(message);
    if (message.refusal) return { text: message.refusal, finish: "refusal" };
    return { text: answerIn(job, message.content), finish, call: message.tool_calls?.[0]?.id };
  };
}

function responses(sdk, job) {
  const request = {
    model: job.model,
    instructions: job.system,
    input: [],
    ...(job.tool && { tools: [{ type: "function", ...tool, parameters }] }),
    ...(job.structured && { text: { format: { type: "json_schema", ...namedSchema } } }),
  };
  return async (content, call) => {
    const result = { type: "function_call_output", call_id: call, output: content };
    request.input.push(call ? result : { role: "user", content });
    const { id, status: finish, output } = await (job.stream
      ? sdk.responses.stream(request).finalResponse()
      : sdk.responses[job.structured ? "parse" : "create"](request));
    if (job.api === "responses-chained") Object.assign(request, { input: [], previous_response_id: id });
    else request.input.push(...output);
    const [item] = output;
    if (item.type === "function_call") return { finish, call: item.call_id };
    const [{ refusal, text }] = item.content;
    return refusal ? { text: refusal, finish: "refusal" } : { text: answerIn(job, text), finish };
  };
}

function completions(sdk, job) {
  return async (prompt) => {
    const chunks = await chunksOf(job, sdk.completions.create({ model: job.model, prompt, stream: job.stream }));
    const choices = chunks.flatMap((chunk) => chunk.choices);
    return { text: choices.map((choice) => choice.text).join(""), finish: choices.at(-1).finish_reason };
  };
}

function messages(sdk, job) {
  const request = {
    model: job.model,
    max_tokens: 100,
    system: job.system,
    messages: [],
    ...(job.tool && { tools: [{ ...tool, input_schema: parameters }] }),
    ...(job.structured && { output_config: { format: jsonSchemaOutputFormat(schema) } }),
  };
  return async (text, call) => {
    const result = { type: "tool_result", tool_use_id: call, content: text };
    request.messages.push({ role: "user", content: call ? [result] : text });
    const { content, stop_reason: finish } = await (job.stream
      ? sdk.messages.stream(request).finalMessage()
      : sdk.messages[job.structured ? "parse" : "create"](request));
    request.messages.push({ role: "assistant", content });
    const [block] = content;
    return block.type === "tool_use" ? { finish, call: block.id } : { text: answerIn(job, block.text), finish };
  };
}

function gemini(sdk, job) {
  const config = {
    systemInstruction: job.system,
    ...(job.tool && { tools: [{ functionDeclarations: [{ ...tool, parametersJsonSchema: parameters }] }] }),
    ...(job.structured && { responseMimeType: "application/json", responseJsonSchema: schema }),
  };
  const request = { model: job.model, contents: [], config };
  const session = sdk.chats.create({ model: job.model, config });
  return async (text, call) => {
    const part = call ? { functionResponse: { name: call, response: { result: text } } } : { text };
    request.contents.push({ role: "user", parts: [part] });
    const chunks = await chunksOf(
      job,
      job.api === "gemini-chat"
        ? session[job.stream ? "sendMessageStream" : "sendMessage"]({ message: part })
        : sdk.models[job.stream ? "generateContentStream" : "generateContent"](request),
    );
    const { promptFeedback: feedback, candidates, functionCalls } = chunks.at(-1);
    if (feedback) return { text: feedback.blockReasonMessage, finish: feedback.blockReason };
    const parts = chunks.flatMap((chunk) => chunk.candidates?.[0].content.parts ?? []);
    request.contents.push({ role: "model", parts });
    const whole = parts.map((part) => part.text).join("");
    return { text: answerIn(job, whole), finish: candidates[0].finishReason, call: functionCalls?.[0].name };
  };
}

function ollamaChat(sdk, job) {
  const messages = [{ role: "system", content: job.system }];
  const options = { ...(job.tool && { tools: functions }), ...(job.structured && { format: schema }) };
  return async (content, call) => {
    messages.push(call ? { role: "tool", tool_name: call, content } : { role: "user", content });
    const chunks = await chunksOf(job, sdk.chat({ model: job.model, messages, stream: job.stream, ...options }));
    const text = chunks.map((chunk) => chunk.message.content).join("");
    const calls = chunks.flatMap((chunk) => chunk.message.tool_calls ?? []);
    messages.push({ role: "assistant", content: text, tool_calls: calls });
    return { text: answerIn(job, text), finish: chunks.at(-1).done_reason, call: calls[0]?.function.name };
  };
}

function ollamaGenerate(sdk, job) {
  const { model, system, stream } = job;
  const request = { model, system, stream, ...(job.structured && { format: schema }) };
  return async (prompt) => {
    const chunks = await chunksOf(job, sdk.generate({ ...request, prompt }));
    request.context = chunks.at(-1).context;
    return { text: answerIn(job, chunks.map((chunk) => chunk.response).join("")), finish: chunks.at(-1).done_reason };
  };
}

const apis = {
  chat,
  azure: chat,
  responses,
  "responses-chained": responses,
  completions,
  messages,
  gemini,
  "gemini-chat": gemini,
  "ollama-chat": ollamaChat,
  "ollama-generate": ollamaGenerate,
};

async function converse(job) {
  const results = [];
  let send;
  for (const turn of job.turns) {
    try {
      send ??= apis[job.api](client(job), job);
      const result = await send(turn);
      results.push(result.call ? await send(job.tool, result.call) : result);
    } catch (error) {
      const status = error.status ?? error.status_code;
      if (!status) throw error;
      send = undefined; // The next turn starts afresh.
      results.push({ text: error.message, finish: `error ${status}` });
    }
  }
  return results;
}

// inquire asks what makes no model write: its name, or how many tokens a text has.
async function inquire(job) {
  const [sdk, { model }, [content]] = [client(job), job, job.turns];
  if (job.api === "messages") {
    const count = await sdk.messages.countTokens({ model, messages: [{ role: "user", content }] });
    return `${(await sdk.models.list()).data[0].id} ${count.input_tokens}`;
  }
  if (job.api === "gemini") {
    const count = await sdk.models.countTokens({ model, contents: content });
    return `${(await sdk.models.list()).page[0].name} ${count.totalTokens}`;
  }
  return job.api === "ollama-chat" ? (await sdk.list()).models[0].model : (await sdk.models.list()).data[0].id;
}

// runSnippet returns what a module prints. It has to lie where the SDKs can be imported.
async function runSnippet(code) {
  const folder = await mkdtemp(fileURLToPath(new URL("node_modules/.snippet-", import.meta.url)));
  let printed = "";
  console.log = (...args) => (printed += `${format(...args)}\n`);
  try {
    await writeFile(`${folder}/main.mjs`, code);
    await import(pathToFileURL(`${folder}/main.mjs`));
    return printed;
  } finally {
    await rm(folder, { recursive: true });
  }
}

async function run(job) {
  if (job.snippet) return [{ text: await runSnippet(job.snippet) }];
  return job.inquire ? [{ text: await inquire(job) }] : converse(job);
}

for await (const line of createInterface({ input: process.stdin })) {
  const results = await run(JSON.parse(line)).catch((error) => [{ text: error.stack, finish: "crash" }]);
  process.stdout.write(`${JSON.stringify(results)}\n`);
}
