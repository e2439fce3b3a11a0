"""What can be picked for a workflow: its tools, their inputs, and the parts of their results, with sample values."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import ValidationError

from accounts.models import User
from workflows.blocks import BLOCKS, settings_of
from workflows.blocks.block import BlockSettings
from workflows.blocks.calling import Calling
from workflows.engine.events import CallFinished, CallPlanned, LookedUp
from workflows.engine.tool import Tool
from workflows.graph.file import Action, Block, Effect, WorkflowFile, read_workflow
from workflows.lib.formulas.pieces import WHOLE
from workflows.lib.money import Money
from workflows.lib.values import Json, canonical, in_words, reference_names
from workflows.lib.writing import label_of
from workflows.models import Entry, Run, Workflow
from workflows.tools.kinds import build_tool, tool_kind_of

MAX_RUNS_SAMPLED = 100
MAX_EVENTS_SAMPLED = 1500
MAX_CALLS_PER_TOOL = 20
MAX_SAMPLES = 8
MAX_PARTS = 200  # of one tool's inputs, of its result, or of a list's items
MAX_DEPTH = 4

PartKind = Literal["text", "number", "money", "date", "yes_no", "list"]
_KINDS_BY_TYPE: dict[str, PartKind] = {"number": "number", "integer": "number", "boolean": "yes_no", "array": "list"}
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}.{0,20})?")


@dataclass(frozen=True)
class ValuePart:
    """An input or a part of a result. `path` is dotted, as in a reference; that of a list's `items` starts at an item.

    `samples` are distinct values, the latest first. `choices` are all that the tool takes, if it says so.
    `key` is an input's name as the tool spells it, unless it is a part of another input.
    """

    path: str
    label: str
    kind: PartKind = "text"
    samples: tuple[Any, ...] = ()
    items: tuple["ValuePart", ...] = ()
    choices: tuple[Any, ...] = ()
    currency: str = ""
    is_required: bool = False
    key: str = ""
    is_fixed: bool = False  # Handrail fills this input in


@dataclass(frozen=True)
class PastCall:
    """`result` is None unless the tool really answered."""

    run_id: int
    call: str
    arguments: Json
    result: Any = None


@dataclass(frozen=True)
class CatalogTool:
    """`name` is the one in journals and policies. With `is_open`, it takes inputs that it does not declare."""

    name: str
    label: str
    effect: Effect
    inputs: tuple[ValuePart, ...]
    results: tuple[ValuePart, ...]
    calls: tuple[PastCall, ...]
    can_look_up: bool
    is_open: bool


def tool_catalog(workflow: Workflow, user: User, fetched: Mapping[str, Any] = {}) -> dict[str, CatalogTool]:
    """The workflow's tools by name, sampled from the runs that `user` may see. `fetched` has more results, by tool."""
    return catalog_of_file(current_file(workflow), recent_calls(workflow, user), fetched)


def current_file(workflow: Workflow) -> WorkflowFile:
    """The published version, which is what a policy governs, or the draft of a workflow that has none."""
    return workflow.published.file if workflow.published else read_workflow(workflow.draft)


def catalog_of_file(
    file: WorkflowFile, calls: Mapping[str, Sequence[PastCall]] = {}, fetched: Mapping[str, Any] = {}
) -> dict[str, CatalogTool]:
    """The file's actions and then its blocks that call. With no `calls`, it holds nothing from any run."""
    catalog = {}
    for tool, action, filled in tools_of(file):
        past = tuple(calls.get(tool.name, ()))
        own_sample = tool_kind_of(action).sample(action) if action else None
        results = [fetched.get(tool.name), *(call.result for call in past), own_sample]
        declared = tool.parameters.get("properties")
        catalog[tool.name] = CatalogTool(
            tool.name,
            label_of(tool.name),
            tool.effect,
            _inputs_of(tool, filled, past),
            _result_parts([result for result in results if result is not None]),
            past,
            can_look_up=tool.name in file.action and tool.effect == "read" and not tool.workflow,
            is_open=not (declared or filled) or bool(tool.parameters.get("additionalProperties")),
        )
    return catalog


def tools_of(file: WorkflowFile) -> Iterator[tuple[Tool, Action | None, list[str]]]:
    """Each tool, with the action behind it and the inputs that its block fills. Unfinished blocks are left out."""
    for action in file.actions:
        yield build_tool(action), action, []
    for _, settings, tool in calling_blocks(file):
        if tool.name not in file.action:
            yield tool, settings.own_action(), list(settings.arguments())


def calling_blocks(file: WorkflowFile) -> Iterator[tuple[Block, BlockSettings, Tool]]:
    """Each block that is one call of a tool, with its settings and that tool."""
    for block in file.blocks:
        if issubclass(BLOCKS.get(block.type, object), Calling):
            with suppress(ValidationError, KeyError):
                settings = settings_of(block)
                for tool in settings.toolbox(block, file).values():
                    yield block, settings, tool


def recent_calls(workflow: Workflow, user: User) -> dict[str, list[PastCall]]:
    """By tool, its calls in recent runs that the user may see, the latest first. Tests and rules' look-ups count."""
    runs = Run.objects.visible_to(user).filter(workflow=workflow).order_by("-pk").values_list("pk", flat=True)
    types = CallPlanned.type, CallFinished.type, LookedUp.type
    entries = Entry.objects.filter(run__in=list(runs[:MAX_RUNS_SAMPLED]), type__in=types)
    rows = entries.order_by("-run_id", "-seq").values_list("run_id", "type", "data")[:MAX_EVENTS_SAMPLED]
    calls: defaultdict[str, list[PastCall]] = defaultdict(list)
    results: dict[tuple[int, str], Any] = {}
    for run_id, kind, data in rows:
        key = run_id, data["call"]
        if kind == CallFinished.type:
            results[key] = data.get("result") if data["outcome"] == "ok" and not data.get("simulated") else None
        elif not (data.get("fault") or data.get("skill")) and len(calls[data["tool"]]) < MAX_CALLS_PER_TOOL:
            result = data.get("result") if kind == LookedUp.type else results.get(key)
            calls[data["tool"]].append(PastCall(*key, data["arguments"], result))
    return dict(calls)


def _inputs_of(tool: Tool, filled: list[str], calls: Sequence[PastCall]) -> tuple[ValuePart, ...]:
    """The declared inputs with the values seen for them. A tool that declares none has those that were seen."""
    keys = {name: key for call in calls for key, name in reference_names(call.arguments).items()}
    given = parts_of([call.arguments for call in calls])
    seen = {part.path: replace(part, key=keys.get(part.path, "")) for part in given}
    declared = {part.path: part for part in _declared_parts(tool.values.schema_for(tool.parameters, is_form=True))}
    declared = declared or {
        name: ValuePart(name, in_words(key), key=key) for key, name in reference_names(filled).items()
    }
    fixed = {name: ValuePart(name, in_words(key), key=key) for key, name in reference_names(tool.fixed).items()}
    declared |= {path: part for path, part in fixed.items() if path not in declared and "." not in part.key}
    parts = [_with_samples(part, seen.get(path)) for path, part in declared.items()]
    parts = [replace(part, is_fixed=(part.key or part.path) in tool.fixed) for part in parts]
    is_closed = declared and tool.parameters.get("additionalProperties") is False
    return (*parts, *(part for path, part in seen.items() if path not in declared and not is_closed))[:MAX_PARTS]


def _with_samples(part: ValuePart, seen: ValuePart | None) -> ValuePart:
    if seen is None:
        return part
    kind = seen.kind if part.kind == "text" else part.kind
    return replace(part, kind=kind, samples=seen.samples, items=seen.items or part.items)


def _declared_parts(schema: Any, path: str = "", label: str = "", depth: int = 0) -> Iterator[ValuePart]:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(properties, dict) or depth >= MAX_DEPTH:
        return
    required = schema.get("required")
    for key, name in reference_names(properties).items():
        own = properties[key] if isinstance(properties[key], dict) else {}
        if own.get("properties"):
            yield from _declared_parts(own, f"{path}{name}.", f"{label}{in_words(key)} › ", depth + 1)
            continue
        types = own.get("type") if isinstance(own.get("type"), list) else [own.get("type")]
        kinds = {_KINDS_BY_TYPE.get(str(one), "text") for one in types or () if one != "null"}
        kind = "date" if own.get("format") in ("date", "date-time") else kinds.pop() if len(kinds) == 1 else "text"
        yield ValuePart(
            path + name,
            label + in_words(key),
            own.get("x-kind", kind),
            items=tuple(_declared_parts(own.get("items"), depth=depth + 1)),
            choices=tuple(own["enum"]) if isinstance(own.get("enum"), list) else (),
            currency=own.get("x-currency", ""),
            is_required=isinstance(required, list) and key in required,
            key="" if depth else key,
        )


def _result_parts(results: Sequence[Any]) -> tuple[ValuePart, ...]:
    """The parts of these results. A list, or a text where no result has parts, is itself the part `value`."""
    parts = parts_of(results)
    whole = [one for one in results if isinstance(one, list) or not (parts or isinstance(one, dict))]
    return (*parts, _part(WHOLE, "the whole result", whole, 0)) if whole else parts


def parts_of(values: Sequence[Any], depth: int = 0) -> tuple[ValuePart, ...]:
    """The parts that these results or arguments have between them. Rows that were found also give the first row's."""
    found: dict[str, tuple[str, list[Any]]] = {}
    for value in values:
        for path, label, part in _walk(value, "", "", depth):
            if path in found or len(found) < MAX_PARTS:
                found.setdefault(path, (label, []))[1].append(part)
    return tuple(_part(path, label, seen, depth) for path, (label, seen) in found.items())


def _walk(value: Any, path: str, label: str, depth: int) -> Iterator[tuple[str, str, Any]]:
    is_object = isinstance(value, dict) and not Money.from_json(value)
    if is_object and depth < MAX_DEPTH:
        for key, name in reference_names(list(value)[:MAX_PARTS]).items():
            words = f"{label} › {in_words(key)}" if label else in_words(key)
            yield from _walk(value[key], f"{path}.{name}".lstrip("."), words, depth + 1)
    elif isinstance(value, list) and path in ("", "rows") and depth < 2:
        # Every row is a sample of what the first may hold.
        for row in value[:MAX_SAMPLES]:
            yield from _walk(row, f"{path}.0".lstrip("."), "", depth + 1) if isinstance(row, dict) else ()
    if path and not is_object:
        yield path, label, value


def _part(path: str, label: str, seen: list[Any], depth: int) -> ValuePart:
    samples = list({canonical(value): value for value in seen if value not in (None, "")}.values())[:MAX_SAMPLES]
    kind = kind_of_value(samples[0]) if samples else "text"
    items = [item for value in samples if isinstance(value, list) for item in value[:MAX_SAMPLES]]
    money = Money.from_json(samples[0]) if samples else None
    single = [item for item in items if not isinstance(item, list | dict) or Money.from_json(item)]
    inner = (_part(WHOLE, WHOLE, single, depth),) if single else parts_of(items, depth + 2)
    return ValuePart(path, label, kind, tuple(samples), inner, currency=money.currency if money else "")


def kind_of_value(value: Any) -> PartKind:
    if isinstance(value, bool):
        return "yes_no"
    if isinstance(value, int | float):
        return "number"
    if isinstance(value, list):
        return "list"
    if isinstance(value, str):
        return "date" if _ISO_DATE.fullmatch(value) else "text"
    return "money" if Money.from_json(value) else "text"
