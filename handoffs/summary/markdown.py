"""A downloaded case as Markdown. Whatever a person, a model or a tool wrote stays text in it."""

import json
import re
from typing import Any

from handoffs.summary.summary import Summary
from workflows.lib.values import Json

_MARKS = re.compile(r"[\\`*_\[\]<>&|~#$@]|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= |$)", re.IGNORECASE)


def as_markdown(document: Json, summary: Summary) -> str:
    facts = f"Case {document['id']} of run {document['run']}, {document['status']}. Stopped {document['created_at']}."
    parts = [f"# {_text(summary.headline)}", facts]
    if summary.practice:
        parts.append("Practice model (scripted).")
    for row in summary.rows:
        mark = "1." if row.sort == "steps" else "-"
        parts += [f"## {row.label}", "\n".join(f"{mark} {_text(point.text)}" for point in row.points)]
    bundle = document["bundle"]
    parts += ["## The agent's plan", "\n".join(map(_step, bundle["plan"]))] if bundle["plan"] else []
    whole = {
        "The whole question": summary.question,
        "Its held answer": summary.answer,
        "The held call": bundle["pending"],
        "The request": bundle["request"],
        "This run's changes, in full": bundle["done"],
        "Changes with an unknown outcome": bundle["unknown"],
        "Results so far": bundle["results"],
    }
    for label, value in whole.items():
        parts += [f"## {label}", _block(value)] if value else []
    parts += ["## The conversation"] if bundle["messages"] else []
    for message in bundle["messages"]:
        parts.append(f"### {_text(message['role'].capitalize())}")
        parts += [_block(message["content"])] if message.get("content") else []
        parts += [
            _block(f"{f['name']} {f['arguments']}") for f in (c["function"] for c in message.get("tool_calls", ()))
        ]
    return "\n\n".join(parts) + "\n"


def _step(step: Json) -> str:
    tool = f" ({step['tool']})" if step["tool"] else ""
    words = f"{step['status'].capitalize()}: {step['step']}{tool}. Done when: {step['done_when']}"
    return f"1. {_text(words)}" + (f" — {_text(step['note'])}" if step["note"] else "")


def _text(words: str) -> str:
    return _MARKS.sub(r"\\\g<0>", " ".join(words.split()))


def _block(value: Any) -> str:
    """The fence is longer than any within it."""
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}\n{text}\n{fence}"
