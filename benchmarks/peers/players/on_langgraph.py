"""LangGraph: a node for the model and one for the tools, checkpointed before each goes on to the next.

It calls its model through `ChatOpenAI`. Tuned, it calls the `openai` SDK itself, stores only what each step adds, and
keeps the messages as plain data, which need no converting.
"""

import sys
import uuid
from functools import cache
from typing import Annotated, TypedDict

from agent import KEY, OPENING, TOOLS, Message, ask_model, call_tool, deliver, on_each_request
from langchain_core.messages import convert_to_openai_messages
from langchain_openai import ChatOpenAI
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph, add_messages

IS_TUNED = "tuned" in sys.argv[2:]


def extended(messages: list, writes: list[list]) -> list:
    return [*messages, *(message for write in writes for message in write)]


class State(TypedDict):
    url: str
    messages: Annotated[list, DeltaChannel(extended) if IS_TUNED else add_messages]


def kept(messages: list[Message]) -> dict:
    # LangGraph turns whatever looks like a message into an object.
    return {"messages": [{"plain": one} for one in messages] if IS_TUNED else messages}


def plain(messages: list) -> list[Message]:
    return [one["plain"] for one in messages] if IS_TUNED else convert_to_openai_messages(messages)


def latest(state: State) -> Message:
    return plain(state["messages"][-1:])[0]


@cache
def chat_model(url: str):
    return ChatOpenAI(model="mock", base_url=f"{url}/v1", api_key=KEY).bind_tools(TOOLS)


def model(state: State) -> dict:
    if IS_TUNED:
        return kept([ask_model(state["url"], plain(state["messages"]))])
    return {"messages": [chat_model(state["url"]).invoke(state["messages"])]}


def tools(state: State) -> dict:
    return kept([call_tool(state["url"], call) for call in latest(state)["tool_calls"]])


def answer(state: State) -> None:
    deliver(state["url"], latest(state)["content"])


def after_model(state: State) -> str:
    return "tools" if latest(state).get("tool_calls") else "answer"


def play(url: str) -> None:
    config = {"configurable": {"thread_id": uuid.uuid4().hex}, "recursion_limit": 100_000}
    graph.invoke({"url": url, **kept(OPENING)}, config, durability="sync")


builder = StateGraph(State).add_node(model).add_node(tools).add_node(answer)
builder.add_edge(START, "model").add_edge("tools", "model").add_edge("answer", END)
builder.add_conditional_edges("model", after_model, ["tools", "answer"])
with SqliteSaver.from_conn_string(sys.argv[1]) as checkpointer:
    graph = builder.compile(checkpointer=checkpointer)
    on_each_request(play)
