"""A chain is a list of steps, each a tool and its arguments. `{{step1.result.id}}` is part of an earlier result."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from workflows.engine.tool import Tool
from workflows.lib.references import MOST_INSERTED, REFERENCE, Filled, TooMuchInserted, fill, references_in
from workflows.lib.values import Json

_TO_A_STEP = re.compile(r"step([0-9]{1,3})\.result(\..+)?")
# Keywords that can be checked while some values are still unknown.
_PER_INPUT = ("$schema", "$defs", "definitions", "required", "additionalProperties", "patternProperties")


def faults_in(steps: Sequence[Json], tools: Mapping[str, Tool]) -> Iterator[str]:
    for number, step in enumerate(steps, 1):
        if (tool := tools.get(step["tool"])) is None:
            yield f"Step {number}: there is no tool {step['tool']} to chain. The tools are: {', '.join(tools)}."
            continue
        arguments = step["arguments"]
        for text in _texts(arguments):
            for path in references_in(text):
                if not (found := _TO_A_STEP.fullmatch(path)) or not 1 <= int(found[1]) < number:
                    yield f"Step {number}: {{{{{path}}}}} is not the result of an earlier step."
            if re.search(r"\{\{ *step", REFERENCE.sub("", text)):
                yield f"Step {number}: write a reference like {{{{step1.result.id}}}}."
        if fault := _known_part(tool, arguments).fault_in(arguments):
            yield f"Step {number} does not fit {tool.name}: {fault}"


def filled(value: Any, results: Sequence[Any]) -> Filled:
    known = {f"step{number}": {"result": result} for number, result in enumerate(results, 1)}
    missing: list[str] = []
    room = MOST_INSERTED

    def put_in(part: Any) -> Any:
        nonlocal room
        if isinstance(part, dict):
            return {name: put_in(one) for name, one in part.items()}
        if isinstance(part, list):
            return [put_in(one) for one in part]
        if not isinstance(part, str):
            return part
        found = fill(part, known)
        if (room := room - len(found.text)) < 0:
            raise TooMuchInserted
        missing.extend(found.missing)
        return found.value

    return Filled(put_in(value), tuple(missing))


def _known_part(tool: Tool, arguments: Json) -> Tool:
    unknown: Json = {name: {} for name, value in arguments.items() if any(map(references_in, _texts(value)))}
    if not unknown:
        return tool
    schema = tool.parameters
    inputs = schema.get("properties", {})
    if schema.get("additionalProperties") is False and "patternProperties" not in schema:
        unknown = {name: {} for name in unknown if name in inputs}
    kept = {word: schema[word] for word in _PER_INPUT if word in schema}
    return replace(tool, parameters=kept | {"properties": inputs | unknown})


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
