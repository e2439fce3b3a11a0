"""The agent that everyone plays. This folder's scripts run in the peers' environments, and know nothing of Handrail."""

import json
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import httpx2
import openai

Message = dict[str, Any]
INSTRUCTIONS = "You help customers of a shop with their orders. Look each order up before you say anything of it."
TASK = "Go through my orders, and tell me what the last one came to."
TOOL = {
    "name": "get_order",
    "description": "Look up an order",
    "parameters": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
}
TOOLS = [{"type": "function", "function": TOOL}]
KEY = "sk-" + "benchmark" * 5
OPENING = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": TASK}]


def ask_model(url: str, messages: list[Message]) -> Message:
    completion = _sdk(url).chat.completions.create(model="mock", messages=messages, tools=TOOLS)
    return completion.choices[0].message.model_dump(exclude_unset=True)


def call_tool(url: str, call: Message) -> Message:
    reply = _post(f"{url}/tools/{call['function']['name']}", json.loads(call["function"]["arguments"]))
    return {"role": "tool", "tool_call_id": call["id"], "content": reply.text}


def deliver(url: str, answer: str) -> None:
    _post(f"{url}/answer", {"answer": answer})


def on_each_request(play: Callable[[str], None]) -> None:
    """A line of input asks for one run, against the address that it holds."""
    for line in sys.stdin:
        play(line.strip())
        print("done", flush=True)


def _post(url: str, body: Message) -> httpx2.Response:
    return _client().post(url, json=body).raise_for_status()


@cache
def _sdk(url: str) -> openai.OpenAI:
    return openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, http_client=_client())


@cache
def _client() -> httpx2.Client:
    return httpx2.Client(trust_env=False, timeout=120)
