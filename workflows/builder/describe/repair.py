"""From whatever a model answered to a draft that can be stored, or to a reason why there is none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workflows.blocks import BLOCKS, label_of
from workflows.builder.checks import problems_in
from workflows.builder.describe.actions import cautious_effect, free_name, repaired_action, without_mistakes
from workflows.builder.describe.existing import ADDRESS_SETTINGS, Existing
from workflows.builder.describe.fitting import Fitting
from workflows.builder.describe.links import repair_links
from workflows.builder.describe.near import nearest, with_known_keys
from workflows.builder.describe.references import repair_references, waits_for_a_pick
from workflows.builder.describe.sketch import Sketch
from workflows.graph.file import BadWorkflow, WorkflowFile, read_workflow
from workflows.graph.problems import Problem
from workflows.lib.references import references_in
from workflows.lib.values import Json, as_text, shorten
from workflows.llm.structured import Misfit, objects_in

MOST_PARTS = 40
_TOP = ("name", "actions", "blocks", "links")
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[}\]])')


@dataclass(frozen=True)
class Drafted:
    """`mistakes` are what the model could put right. `left` is all that a person still has to do."""

    file: WorkflowFile
    mistakes: list[str]
    left: list[str]


def repair(answer: str, existing: Existing) -> Drafted:
    """Raises Misfit."""
    given, sketch = _workflow_in(answer), Sketch()
    actions: dict[str, Json] = {}
    for action in _parts(given.get("actions"), "name"):
        name = free_name(action.get("name"), "tool", {*actions, "ask_person"})
        actions[name], lost = repaired_action(action, name, existing)
        sketch.lost += [f"Tool “{name}”: {one}" for one in lost]
    for block in _parts(given.get("blocks"), "id"):
        _add_block(sketch, block, list(actions), existing)
    if not sketch.blocks:
        raise Misfit("It has no block of a kind that exists.")
    if not sketch.of_type("start"):
        start = sketch.add("start", {})
        sketch.blocks = {start: sketch.blocks[start]} | sketch.blocks
    repair_links(sketch, given["links"][: MOST_PARTS * 10] if isinstance(given.get("links"), list) else [])
    repair_references(sketch)
    for block in sketch.blocks.values():  # a repaired reference can make a text too long
        block["settings"] = without_mistakes(BLOCKS[block["type"]], block["settings"], sketch.lost)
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
        raise Misfit(str(error)) from None
    problems = problems_in(file)
    mistakes = [one for one in problems if one.blocking and not _is_for_a_person(one, file, sketch, existing)]
    left = [f"{label_of(file.block[one.block])}: {one.message}" if one.block else one.message for one in problems]
    return Drafted(file, [*sketch.lost, *(f"{one.block}: {one.message}" for one in mistakes)], [*sketch.lost, *left])


def _workflow_in(answer: str) -> Json:
    """The last, since a model that has second thoughts ends with the better one."""
    found = list(objects_in(_TRAILING_COMMA.sub(lambda part: part[1] or "", answer)))
    wrapped = [inner for one in found for inner in one.values()]
    for one in reversed([*wrapped, *found]):
        if (workflow := with_known_keys(one, _TOP)).get("blocks"):
            return workflow
    raise Misfit("It is not one whole JSON object with blocks and links.")


def _parts(given: Any, key: str) -> Iterator[Json]:
    if isinstance(given, dict):
        given = [{key: name} | one for name, one in given.items() if isinstance(one, dict)]
    listed = [one for one in given if isinstance(one, dict)] if isinstance(given, list) else []
    if len(listed) > MOST_PARTS:
        raise Misfit(f"It has more than {MOST_PARTS} blocks or tools.")
    return iter(listed)


def _add_block(sketch: Sketch, given: Json, tools: list[str], existing: Existing) -> None:
    block = with_known_keys(given, ("id", "type", "name", "settings"))
    said, name = block.get("type") or block.get("id"), shorten(as_text(block.get("name")), 60)
    kind = nearest(said, BLOCKS, {kind: one.label for kind, one in BLOCKS.items()})
    if kind is None:
        sketch.lost.append(f"There is no kind of block called “{shorten(as_text(said), 40)}”, so it was left out.")
        sketch.called[as_text(block.get("id"))] = ""
        return
    if kind == "start" and (starts := sketch.of_type("start")):
        sketch.called.setdefault(as_text(block.get("id")), starts[0])
        return
    fitting = Fitting(BLOCKS[kind].model_json_schema(), existing)
    beside = {key: value for key, value in given.items() if key not in ("id", "type", "name", "settings")}
    settings = fitting.of(block.get("settings") or beside)
    if "effect" in settings:
        settings["effect"] = cautious_effect(settings)
    if "tools" in settings:
        meant = (nearest(tool, tools) or tool for tool in settings["tools"] if tool != "ask_person")
        settings["tools"] = list(dict.fromkeys(meant))
    identifier = sketch.add(kind, without_mistakes(BLOCKS[kind], settings, fitting.lost), block.get("id"), name)
    sketch.lost += [f"{sketch.label(identifier)}: {one}" for one in fitting.lost]
    sketch.emptied |= {(identifier, setting) for setting in fitting.emptied}


def _is_for_a_person(problem: Problem, file: WorkflowFile, sketch: Sketch, existing: Existing) -> bool:
    """Asking the model to put these right would be asking it to make something up."""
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
        or (isinstance(value, str) and any(_is_not_known_yet(path, sketch) for path in references_in(value)))
        for name, hints, value in settings.in_use()
        if name == problem.setting
    )


def _is_not_known_yet(path: str, sketch: Sketch) -> bool:
    return (block := path.partition(".")[0]) in sketch.blocks and waits_for_a_pick(sketch, block)
