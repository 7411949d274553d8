"""Makes one call with the official SDK for each line of JSON on stdin, and prints the result."""

import json
import sys

from openai import DefaultHttpxClient, OpenAI
from pydantic import BaseModel


class Answer(BaseModel):
    answer: str


def call(completions, job):
    request = {"model": "mock", "messages": job["messages"]}
    usage = {"stream_options": {"include_usage": True}}
    if job["structured"] and job["stream"]:
        with completions.stream(**request, **usage, response_format=Answer) as stream:
            return summary(stream.get_final_completion())
    if job["structured"]:
        return summary(completions.parse(**request, response_format=Answer))
    if not job["stream"]:
        return summary(completions.create(**request))

    result = {"content": "", "usage": False}
    for chunk in completions.create(**request, **usage, stream=True):
        result["usage"] = chunk.usage is not None
        for choice in chunk.choices:
            result["content"] += choice.delta.content or ""
            result["finish"] = choice.finish_reason
    return result


def summary(completion):
    choice = completion.choices[0]
    parsed = getattr(choice.message, "parsed", None)
    return {
        "content": parsed.answer if parsed else choice.message.content,
        "refusal": choice.message.refusal,
        "finish": choice.finish_reason,
        "usage": completion.usage is not None,
    }


def main():
    headers = {}
    hooks = {"response": [lambda response: headers.update(response.headers)]}
    http_client = DefaultHttpxClient(event_hooks=hooks, trust_env=False)
    client = OpenAI(base_url=sys.argv[1], api_key="test-key", max_retries=0, http_client=http_client)
    for line in sys.stdin:
        headers.clear()
        result = call(client.chat.completions, json.loads(line))
        result.update(action=headers["x-thymus-action"], decision=headers["x-thymus-decision"])
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
