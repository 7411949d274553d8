"""Holds one conversation with an official SDK for each line of JSON on stdin, and prints how it went.

Each API is a generator. It is sent a user's text or a ToolResult, and yields what the SDK made of the reply.
"""

import contextlib
import functools
import io
import json
import sys
import traceback
from dataclasses import dataclass
from types import SimpleNamespace

import anthropic
import ollama
import openai
from google import genai
from google.genai import types
from pydantic import BaseModel

TOOL = {"name": "tides", "description": "Gives the tides of a port."}
PARAMETERS = {"type": "object", "properties": {"port": {"type": "string"}}}
FUNCTION = {"type": "function", "function": {**TOOL, "parameters": PARAMETERS}}


class Answer(BaseModel):
    answer: str


@dataclass
class ToolResult:
    call: str
    text: str


def reply(text, finish, call=None, parsed=None):
    return {"text": parsed.answer if parsed else text or "", "finish": finish, "call": call}


def given(**options):
    return {name: value for name, value in options.items() if value}


@functools.cache
def client(api, url):
    if api == "azure":
        return openai.AzureOpenAI(azure_endpoint=url, api_version="2024-10-21", max_retries=0)
    if api == "messages":
        return anthropic.Anthropic(base_url=url, max_retries=0)
    if api.startswith("gemini"):
        return genai.Client(http_options={"base_url": url})
    if api.startswith("ollama"):
        return ollama.Client(host=url)
    return openai.OpenAI(base_url=url + "/v1", max_retries=0)


def chat(sdk, job):
    completions, history, result = sdk.chat.completions, [{"role": "system", "content": job.system}], None
    while True:
        said = yield result
        if isinstance(said, ToolResult):
            history.append({"role": "tool", "tool_call_id": said.call, "content": said.text})
        else:
            history.append({"role": "user", "content": said})
        request = given(model=job.model, messages=history, tools=job.tool and [FUNCTION])
        if job.structured:
            request["response_format"] = Answer
        if job.stream and not job.structured and not job.tool:
            # The helper below raises on any reply that ends with content_filter.
            chunks = list(completions.create(**request, stream=True, stream_options={"include_usage": True}))
            choices = [choice for chunk in chunks for choice in chunk.choices]
            result = reply("".join(choice.delta.content or "" for choice in choices), choices[-1].finish_reason)
            assert chunks[-1].usage, "the stream has no usage"
            history.append({"role": "assistant", "content": result["text"]})
            continue
        if job.stream:
            with completions.stream(**request) as stream:
                [choice] = stream.get_final_completion().choices
        else:
            [choice] = (completions.parse if job.structured else completions.create)(**request).choices
        message = choice.message
        history.append(message)
        call = message.tool_calls and message.tool_calls[0].id
        finish = "refusal" if message.refusal else choice.finish_reason
        result = reply(message.refusal or message.content, finish, call, getattr(message, "parsed", None))


def responses(sdk, job):
    history, previous, result = [], None, None
    while True:
        said = yield result
        if isinstance(said, ToolResult):
            history.append({"type": "function_call_output", "call_id": said.call, "output": said.text})
        else:
            history.append({"role": "user", "content": said})
        request = given(
            model=job.model, instructions=job.system, input=history, previous_response_id=previous,
            tools=job.tool and [{"type": "function", **TOOL, "parameters": PARAMETERS}],
            text_format=job.structured and Answer,
        )
        if job.stream:
            with sdk.responses.stream(**request) as stream:
                response = stream.get_final_response()
        else:
            response = (sdk.responses.parse if job.structured else sdk.responses.create)(**request)
        if job.api == "responses-chained":
            history, previous = [], response.id
        else:
            history += response.output
        [item] = response.output
        if item.type == "function_call":
            result = reply("", response.status, item.call_id)
        elif item.content[0].type == "refusal":
            result = reply(item.content[0].refusal, "refusal")
        else:
            result = reply(response.output_text, response.status, parsed=getattr(response, "output_parsed", None))


def completions(sdk, job):
    result = None
    while True:
        completion = sdk.completions.create(model=job.model, prompt=(yield result), stream=job.stream)
        choices = [choice for chunk in (completion if job.stream else [completion]) for choice in chunk.choices]
        result = reply("".join(choice.text or "" for choice in choices), choices[-1].finish_reason)


def messages(sdk, job):
    history, result = [], None
    while True:
        said = yield result
        if isinstance(said, ToolResult):
            said = [{"type": "tool_result", "tool_use_id": said.call, "content": said.text}]
        history.append({"role": "user", "content": said})
        request = given(
            model=job.model, max_tokens=100, system=job.system, messages=history,
            tools=job.tool and [{**TOOL, "input_schema": PARAMETERS}], output_format=job.structured and Answer,
        )
        if job.stream:
            with sdk.messages.stream(**request) as stream:
                message = stream.get_final_message()
        else:
            message = (sdk.messages.parse if job.structured else sdk.messages.create)(**request)
        history.append({"role": "assistant", "content": message.content})
        [block] = message.content
        if block.type == "tool_use":
            result = reply("", message.stop_reason, block.id)
        else:
            result = reply(block.text, message.stop_reason, parsed=getattr(block, "parsed_output", None))


def gemini(sdk, job):
    config = given(
        system_instruction=job.system,
        tools=job.tool and [{"function_declarations": [{**TOOL, "parameters_json_schema": PARAMETERS}]}],
        response_mime_type=job.structured and "application/json", response_schema=job.structured and Answer,
    )
    session, history, result = sdk.chats.create(model=job.model, config=config), [], None
    while True:
        said = yield result
        if isinstance(said, ToolResult):
            part = types.Part.from_function_response(name=said.call, response={"result": said.text})
        else:
            part = types.Part(text=said)
        history.append(types.Content(role="user", parts=[part]))
        request = {"model": job.model, "contents": history, "config": config}
        if job.api == "gemini-chat":
            chunks = list(session.send_message_stream(part)) if job.stream else [session.send_message(part)]
        elif job.stream:
            chunks = list(sdk.models.generate_content_stream(**request))
        else:
            chunks = [sdk.models.generate_content(**request)]
        last = chunks[-1]
        if last.prompt_feedback:
            result = reply(last.prompt_feedback.block_reason_message, last.prompt_feedback.block_reason)
            continue
        parts = [part for chunk in chunks for part in chunk.parts or []]
        history.append(types.Content(role="model", parts=parts))
        text, call = "".join(part.text or "" for part in parts), last.function_calls and last.function_calls[0].name
        parsed = job.structured and Answer.model_validate_json(text)
        result = reply(text, last.candidates[0].finish_reason, call, parsed)


def ollama_chat(sdk, job):
    history, result = [{"role": "system", "content": job.system}], None
    while True:
        said = yield result
        if isinstance(said, ToolResult):
            history.append({"role": "tool", "tool_name": said.call, "content": said.text})
        else:
            history.append({"role": "user", "content": said})
        options = given(tools=job.tool and [FUNCTION], format=job.structured and Answer.model_json_schema())
        response = sdk.chat(job.model, history, stream=job.stream, **options)
        chunks = list(response) if job.stream else [response]
        text = "".join(chunk.message.content or "" for chunk in chunks)
        calls = [call for chunk in chunks for call in chunk.message.tool_calls or []]
        history.append({"role": "assistant", "content": text, "tool_calls": calls})
        parsed = job.structured and Answer.model_validate_json(text)
        result = reply(text, chunks[-1].done_reason, calls[0].function.name if calls else None, parsed)


def ollama_generate(sdk, job):
    context, result = None, None
    while True:
        options = given(system=job.system, context=context, format=job.structured and Answer.model_json_schema())
        response = sdk.generate(job.model, (yield result), stream=job.stream, **options)
        chunks = list(response) if job.stream else [response]
        text, context = "".join(chunk.response or "" for chunk in chunks), chunks[-1].context
        result = reply(text, chunks[-1].done_reason, parsed=job.structured and Answer.model_validate_json(text))


APIS = {
    "chat": chat, "azure": chat, "responses": responses, "responses-chained": responses, "completions": completions,
    "messages": messages, "gemini": gemini, "gemini-chat": gemini, "ollama-chat": ollama_chat,
    "ollama-generate": ollama_generate,
}


def converse(job):
    sdk, talk = client(job.api, job.url), None
    for turn in job.turns:
        try:
            if talk is None:
                next(talk := APIS[job.api](sdk, job))
            result = talk.send(turn)
            yield talk.send(ToolResult(result["call"], job.tool)) if result["call"] else result
        except (openai.APIError, anthropic.APIError, genai.errors.APIError, ollama.ResponseError) as error:
            talk = None  # The next turn starts afresh.
            yield reply(str(error), f"error {getattr(error, 'status_code', None) or getattr(error, 'code', '')}")


def inquire(job):
    """Asks what makes no model write: its name, or how many tokens a text has."""
    sdk, [text] = client(job.api, job.url), job.turns
    if job.api == "messages":
        count = sdk.messages.count_tokens(model=job.model, messages=[{"role": "user", "content": text}])
        return f"{sdk.models.list().data[0].id} {count.input_tokens}"
    if job.api == "gemini":
        return f"{sdk.models.list()[0].name} {sdk.models.count_tokens(model=job.model, contents=text).total_tokens}"
    return sdk.list().models[0].model if job.api == "ollama-chat" else sdk.models.list().data[0].id


def run(job):
    if job.snippet:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(job.snippet, {})
        return [reply(printed.getvalue(), "")]
    return [reply(inquire(job), "")] if job.inquire else list(converse(job))


for line in sys.stdin:
    try:
        results = run(SimpleNamespace(**json.loads(line)))
    except Exception:
        results = [reply(traceback.format_exc(), "crash")]
    print(json.dumps(results), flush=True)
