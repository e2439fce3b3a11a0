"""A case's bundle, as JSON and as Markdown. Whatever a person, a model or a tool wrote stays text in it."""

import json
import re
from dataclasses import asdict
from typing import Any

from handoffs.cases.case import Case
from handoffs.summary.summary import Summary
from workflows.agent.skills.decomposition import plan_of
from workflows.engine.call import Call
from workflows.lib.values import Json


def bundle_of(case: Case) -> Json:
    """Everything that an operator, or a program in their place, needs in order to decide. It covers earlier turns."""
    calls = case.state.conversation_calls
    writes = [call for call in calls if call.end and call.changed_something]
    return {
        "request": case.state.input,
        "messages": [message.as_json() for visit in case.state.visits for message in visit.conversation.messages],
        "results": case.state.outputs,
        "done": [_call_json(call) | {"result": call.end.result} for call in writes if call.end],
        "unknown": [_call_json(call) for call in calls if call.is_in_doubt],
        "pending": _call_json(case.held) if case.held else None,
        "plan": [asdict(step) for step in plan_of(case.state)],
    }


def _call_json(call: Call) -> Json:
    return {"tool": call.plan.tool, "arguments": call.plan.arguments}


_SPECIAL_CHARACTERS = re.compile(r"[\\`*_\[\]<>&|~#$@]|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= |$)", re.IGNORECASE)


def as_markdown(document: Json, summary: Summary) -> str:
    facts = f"Case {document['id']} of run {document['run']}, {document['status']}. Stopped {document['created_at']}."
    parts = [f"# {_escape_to_one_line(summary.headline)}", facts]
    if summary.practice:
        parts.append("Practice model (scripted).")
    for row in summary.rows:
        mark = "1." if row.sort == "steps" else "-"
        parts += [f"## {row.label}", "\n".join(f"{mark} {_escape_to_one_line(point.text)}" for point in row.points)]
    bundle = document["bundle"]
    parts += ["## The agent's plan", "\n".join(map(_plan_step_line, bundle["plan"]))] if bundle["plan"] else []
    whole = {
        "The whole question": summary.question,
        "Its held answer": summary.answer,
        "The held call": bundle["pending"],
        "The request": bundle["request"],
        "The changes made, in full": bundle["done"],
        "Changes with an unknown outcome": bundle["unknown"],
        "Results so far": bundle["results"],
    }
    for label, value in whole.items():
        parts += [f"## {label}", _fenced_block(value)] if value else []
    parts += ["## The conversation"] if bundle["messages"] else []
    for message in bundle["messages"]:
        parts.append(f"### {_escape_to_one_line(message['role'].capitalize())}")
        parts += [_fenced_block(message["content"])] if message.get("content") else []
        functions = (call["function"] for call in message.get("tool_calls", ()))
        parts += [_fenced_block(f"{function['name']} {function['arguments']}") for function in functions]
    return "\n\n".join(parts) + "\n"


def _plan_step_line(step: Json) -> str:
    tool = f" ({step['tool']})" if step["tool"] else ""
    words = f"{step['status'].capitalize()}: {step['step']}{tool}. Done when: {step['done_when']}"
    return f"1. {_escape_to_one_line(words)}" + (f" — {_escape_to_one_line(step['note'])}" if step["note"] else "")


def _escape_to_one_line(text: str) -> str:
    return _SPECIAL_CHARACTERS.sub(r"\\\g<0>", " ".join(text.split()))


def _fenced_block(value: Any) -> str:
    """Put a value in a code block whose fence is longer than any within it."""
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}\n{text}\n{fence}"
