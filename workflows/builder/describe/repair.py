"""From whatever a model answered to a draft that can be stored, or to a reason why there is none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workflows.blocks import BLOCKS, label_of
from workflows.builder.checks import problems_in
from workflows.builder.describe.fitting import (
    SchemaFitter,
    cautious_effect,
    drop_invalid_settings,
    repair_action,
    unique_identifier,
)
from workflows.builder.describe.fuzzy_names import closest_name, with_known_keys
from workflows.builder.describe.known_resources import ADDRESS_SETTINGS, KnownResources
from workflows.builder.describe.sketch import Sketch, lacks_table, repair_links, repair_references
from workflows.graph.file import BadWorkflow, WorkflowFile, read_workflow
from workflows.graph.problems import Problem
from workflows.lib.references import references_in
from workflows.lib.values import Json, as_text, shorten
from workflows.llm.structured import BadAnswer, json_objects_in

MAX_BLOCKS_OR_TOOLS = 40
_TOP_KEYS = ("name", "actions", "blocks", "links")
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[}\]])')


@dataclass(frozen=True)
class RepairedDraft:
    """`mistakes` are what the model could put right. `left` is all that a person still has to do."""

    file: WorkflowFile
    mistakes: list[str]
    left: list[str]


def repair_draft(answer: str, existing: KnownResources) -> RepairedDraft:
    """Turn a model's answer into a draft that can be stored, with its mistakes and to-dos, or raise BadAnswer."""
    given, sketch = _extract_workflow(answer), Sketch()
    actions: dict[str, Json] = {}
    for action in _as_object_list(given.get("actions"), "name"):
        name = unique_identifier(action.get("name"), "tool", {*actions, "ask_person"})
        actions[name], lost = repair_action(action, name, existing)
        sketch.lost += [f"Tool “{name}”: {note}" for note in lost]
    for block in _as_object_list(given.get("blocks"), "id"):
        _repair_and_add_block(sketch, block, list(actions), existing)
    if not sketch.blocks:
        raise BadAnswer("It has no block of a kind that exists.")
    if not sketch.of_type("start"):
        start = sketch.add("start", {})
        sketch.blocks = {start: sketch.blocks[start]} | sketch.blocks
    repair_links(sketch, given["links"][: MAX_BLOCKS_OR_TOOLS * 10] if isinstance(given.get("links"), list) else [])
    repair_references(sketch)
    for block in sketch.blocks.values():  # a repaired reference can make a text too long
        block["settings"] = drop_invalid_settings(BLOCKS[block["type"]], block["settings"], sketch.lost)
    try:
        file = read_workflow(
            {
                "format": 1,
                "name": shorten(as_text(given.get("name")), 120) or "Untitled workflow",
                "actions": list(actions.values()),
                "blocks": list(sketch.blocks.values()),
                "links": [{"from": source, "port": port, "to": to} for (source, port), to in sketch.links.items()],
            }
        )
    except BadWorkflow as error:
        raise BadAnswer(str(error)) from None
    problems = problems_in(file)
    blocking = [problem for problem in problems if problem.blocking]
    mistakes = [problem for problem in blocking if not _needs_a_person(problem, file, sketch, existing)]
    left = [f"{label_of(file.block[p.block])}: {p.message}" if p.block else p.message for p in problems]
    return RepairedDraft(file, [*sketch.lost, *(f"{p.block}: {p.message}" for p in mistakes)], [*sketch.lost, *left])


def _extract_workflow(answer: str) -> Json:
    """Find the last workflow in an answer, since a model that has second thoughts ends with the better one."""
    found = list(json_objects_in(_TRAILING_COMMA.sub(lambda part: part[1] or "", answer)))
    wrapped = [inner for outer in found for inner in outer.values()]
    for candidate in reversed([*wrapped, *found]):
        if (workflow := with_known_keys(candidate, _TOP_KEYS)).get("blocks"):
            return workflow
    raise BadAnswer("It is not one whole JSON object with blocks and links.")


def _as_object_list(given: Any, key: str) -> Iterator[Json]:
    """The objects in a list, or in a dict whose keys become their `key`. Skips the rest; too many raise BadAnswer."""
    if isinstance(given, dict):
        given = [{key: name} | part for name, part in given.items() if isinstance(part, dict)]
    listed = [part for part in given if isinstance(part, dict)] if isinstance(given, list) else []
    if len(listed) > MAX_BLOCKS_OR_TOOLS:
        raise BadAnswer(f"It has more than {MAX_BLOCKS_OR_TOOLS} blocks or tools.")
    return iter(listed)


def _repair_and_add_block(sketch: Sketch, given: Json, tools: list[str], existing: KnownResources) -> None:
    """Add a model's block with its settings made valid, noting losses. An unknown kind or second Start is left out."""
    block = with_known_keys(given, ("id", "type", "name", "settings"))
    wanted, name = block.get("type") or block.get("id"), shorten(as_text(block.get("name")), 60)
    kind = closest_name(wanted, BLOCKS, {kind: block_class.label for kind, block_class in BLOCKS.items()})
    if kind is None:
        sketch.lost.append(f"There is no kind of block called “{shorten(as_text(wanted), 40)}”, so it was left out.")
        sketch.called[as_text(block.get("id"))] = ""
        return
    if kind == "start" and (starts := sketch.of_type("start")):
        sketch.called.setdefault(as_text(block.get("id")), starts[0])
        return
    fitting = SchemaFitter(BLOCKS[kind].model_json_schema(), existing)
    beside = {key: value for key, value in given.items() if key not in ("id", "type", "name", "settings")}
    settings = fitting.fit(block.get("settings") or beside)
    if "effect" in settings:
        settings["effect"] = cautious_effect(settings)
    if "tools" in settings:
        meant = (closest_name(tool, tools) or tool for tool in settings["tools"] if tool != "ask_person")
        settings["tools"] = list(dict.fromkeys(meant))
    identifier = sketch.add(kind, drop_invalid_settings(BLOCKS[kind], settings, fitting.lost), block.get("id"), name)
    sketch.lost += [f"{sketch.label(identifier)}: {note}" for note in fitting.lost]
    sketch.emptied |= {(identifier, setting) for setting in fitting.emptied}


def _needs_a_person(problem: Problem, file: WorkflowFile, sketch: Sketch, existing: KnownResources) -> bool:
    """Whether only a person can mend the problem, because the model would have to make something up."""
    if action := file.action.get(problem.action or ""):
        needed = [name for name in ("url", *existing.sources) if name != "connection"]
        return any(getattr(action, name, None) == "" for name in needed) or getattr(action, "tables", None) == []
    if not problem.block:
        return False
    if problem.setting in ADDRESS_SETTINGS or (problem.block, problem.setting) in sketch.emptied:
        return True
    settings = sketch.settings(problem.block)
    return any(
        (hints.get("x-source") in existing.sources and not value)
        or (isinstance(value, str) and any(_refers_to_unchosen_table(path, sketch) for path in references_in(value)))
        for name, hints, value in settings.in_use()
        if name == problem.setting
    )


def _refers_to_unchosen_table(path: str, sketch: Sketch) -> bool:
    return (block := path.partition(".")[0]) in sketch.blocks and lacks_table(sketch, block)
