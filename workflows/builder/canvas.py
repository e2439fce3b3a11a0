"""The JSON that the canvas in the browser is given about kinds of block, a workflow and its recent values."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from itertools import islice
from typing import Any

from accounts.templatetags.screens import icon
from workflows.agent import practice
from workflows.blocks import BLOCKS, label_of
from workflows.blocks.block import Outlet
from workflows.blocks.start import Start
from workflows.builder.checks import problems_in, read_blocks
from workflows.engine.events import BlockFinished, RunStarted
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import WorkflowFile
from workflows.lib.references import MISSING, REFERENCE, look_up, references_in
from workflows.lib.values import Json, as_text, exact_name, gist, in_words, reference_names, shorten
from workflows.llm.servers import default_label
from workflows.models import Entry, ModelServer, Run, Workflow


@cache
def block_catalogue() -> list[Json]:
    """Describe every kind of block. Cached, so never change it: the schemas are the slowest part of a page."""
    return [
        {
            "type": name,
            "label": kind.label,
            "description": kind.explanation,
            "icon": kind.icon,
            "svg": icon(kind.icon),
            "group": kind.group,
            "has_input": name != "start",
            "single": name == "start",
            "item_port": kind.item_port,
            "ports": [asdict(port) for port in kind.model_validate(kind.initial).ports()],
            "initial": kind.initial,
            "settings": kind.form_schema(),
        }
        for name, kind in BLOCKS.items()
    ]


def analyse_workflow(file: WorkflowFile) -> Json:
    return {"problems": [asdict(problem) for problem in problems_in(file)], "blocks": _outlets_and_summaries(file)}


def read_only_canvas_data(file: WorkflowFile) -> Json:
    """The data to draw a workflow for anyone who may watch a run, so without settings and addresses."""
    blocks = [block.model_copy(update={"settings": {}}).model_dump(exclude_none=True) for block in file.blocks]
    shapes = {name: shape | {"summary": ""} for name, shape in _outlets_and_summaries(file).items()}
    return {
        "file": file.as_json() | {"blocks": blocks, "actions": [], "notes": [], "practice": []},
        "catalogue": block_catalogue(),
        "analysis": {"problems": [], "blocks": shapes},
    }


def model_choices(file: WorkflowFile) -> list[Json]:
    label = default_label()
    default = f"The default ({label})" if label else practice.LABEL if file.practice else "The default (none yet)"
    names = ModelServer.objects.order_by("name").values_list("name", flat=True)
    return [{"value": "", "label": default}, *({"value": name, "label": name} for name in names)]


def _outlets_and_summaries(file: WorkflowFile) -> dict[str, Json]:
    known = read_blocks(file)[0]
    outputs = {identifier: settings.outputs_among(known) for identifier, settings in known.items()}
    return {
        identifier: {
            "ports": [asdict(port) for port in settings.ports()],
            "outputs": [asdict(output) for output in outputs[identifier]],
            "summary": shorten(
                REFERENCE.sub(lambda found: _reference_label(found[1], file, outputs), settings.summary()), 90
            ),
        }
        for identifier, settings in known.items()
    }


def _reference_label(path: str, file: WorkflowFile, outputs: Mapping[str, Sequence[Outlet]]) -> str:
    """Name a reference's path for people, as “Block › Output › Part”, even if its block no longer exists."""
    source, _, name = path.partition(".")
    holders = [named for named in outputs.get(source, ()) if f"{name}.".startswith(f"{named.name}.")]
    output = max(holders, key=lambda named: len(named.name), default=Outlet("", ""))
    rest = [in_words(part).capitalize() for part in name.removeprefix(output.name).split(".")]
    owner = label_of(file.block[source]) if source in file.block else in_words(source).capitalize()
    return " › ".join(filter(None, [owner, output.label, *rest]))


RECENT_RUNS = 50
RUNS_READ = 3
ITEM_RUNS_READ = 6
MAX_VALUES_PER_BLOCK = 60
MAX_DEPTH = 4
MAX_LENGTH = 80


def recent_values(workflow_id: int, file: WorkflowFile) -> dict[str, list[Json]]:
    """What each block gave in recent runs, to show beside the values on offer: name, preview and `is_list`."""
    outputs: dict[str, Json] = {}
    for run in _recent_run_ids(workflow_id):
        for block, output in _block_outputs_and_loop_item(run):
            if block in file.block:
                outputs[block] = output | outputs.get(block, {})
    for loop in file.blocks:
        if kind_of(loop).item_port:
            # The list's first item is known even if the For each was added after the run.
            for path in references_in(as_text(loop.settings.get("items"))):
                if (item := look_up(f"{path}.0", outputs)) is not MISSING:
                    outputs[loop.id] = outputs.get(loop.id, {}) | {"item": item}
    return {block: list(islice(_flatten_output(output), MAX_VALUES_PER_BLOCK)) for block, output in outputs.items()}


def _recent_run_ids(workflow_id: int) -> Iterator[int]:
    """Yield the latest runs, test runs first, each followed by a few of its child runs."""
    runs = Run.objects.unlimited().filter(workflow_id=workflow_id)
    recent = runs.filter(parent=None).order_by("-id").values_list("is_test", "id")[:RECENT_RUNS]
    for _, run in sorted(recent, reverse=True)[:RUNS_READ]:
        family = deque([run])
        for _ in range(1 + ITEM_RUNS_READ):
            if family:
                yield (member := family.popleft())
                family += runs.filter(parent=member, place__lt=2).order_by("id").values_list("id", flat=True)[:4]


def _block_outputs_and_loop_item(run: int) -> Iterator[tuple[str, Json]]:
    """Yield (block id, output) for each block that a run finished. An item's run first yields (loop id, item)."""
    entries = Entry.objects.filter(run_id=run, type__in=(RunStarted.type, BlockFinished.type)).order_by("seq")
    for kind, data in entries.values_list("type", "data").iterator(chunk_size=20):
        if kind == BlockFinished.type:
            yield data["block"], data["output"]
        elif data.get("inside"):
            yield data["inside"], data["input"]


def _flatten_output(output: Json) -> Iterator[Json]:
    """Yield a name and a preview for each nested value, outer ones first so that they are the ones kept."""
    queue: deque[tuple[tuple[str, ...], Json]] = deque([((), output)])
    while queue:
        above, holder = queue.popleft()
        for key, name in reference_names(holder).items():
            if len(name) <= MAX_LENGTH:
                value, path = holder[key], (*above, name)
                # Only the key itself tells "Price ($)" from "Price (€)".
                spelling = f"{shorten(key, 40)}: " if name == exact_name(key) else ""
                yield {"name": ".".join(path), "text": spelling + _preview(value), "is_list": isinstance(value, list)}
                if isinstance(value, dict) and len(path) < MAX_DEPTH:
                    queue.append((path, value))


def _preview(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        text = f"{len(value):,} item{'' if len(value) == 1 else 's'}: {gist(value[:3])}"
        return shorten(text.rstrip(": "), MAX_LENGTH)
    return shorten(gist(value), MAX_LENGTH) or "(empty)"


def published_inputs() -> dict[str, list[str]]:
    """The inputs of each published workflow, by its key, for a tool that runs it. The files are not validated again."""
    inputs = {}
    published = Workflow.objects.filter(is_archived=False).exclude(published=None)
    for key, content in published.values_list("key", "published__content").iterator(50):
        start = next(block for block in content["blocks"] if block["type"] == Start.type_name)
        inputs[str(key)] = [field.key for field in Start.model_validate(start.get("settings", {})).form]
    return inputs
