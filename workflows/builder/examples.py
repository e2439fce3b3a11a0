"""The values that blocks gave in recent runs, which the builder shows beside each value on offer."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

from workflows.engine.events import BlockFinished, RunStarted
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import WorkflowFile
from workflows.lib.references import MISSING, look_up, references_in
from workflows.lib.values import Json, as_text, gist, shorten
from workflows.models import Entry, Run

RECENT_RUNS = 50
RUNS_READ = 3
ITEM_RUNS_READ = 6
MOST_PER_BLOCK = 60
DEEPEST = 4
LONGEST = 80
_FITS_A_REFERENCE = re.compile(r"[\w-]{1,80}")


def samples(workflow_id: int, file: WorkflowFile) -> dict[str, list[Json]]:
    """For each block, its values and their parts: the name in a reference, a short text, and whether it is a list."""
    outputs: dict[str, Json] = {}
    for run in _telling_runs(workflow_id):
        for block, output in _outputs_of(run):
            if block in file.block:
                outputs[block] = output | outputs.get(block, {})
    for loop in file.blocks:
        if kind_of(loop).item_port:
            # The list's first item is known even if the For each was added after the run.
            for path in references_in(as_text(loop.settings.get("items"))):
                if (item := look_up(f"{path}.0", outputs)) is not MISSING:
                    outputs[loop.id] = outputs.get(loop.id, {}) | {"item": item}
    return {block: list(islice(_parts(output), MOST_PER_BLOCK)) for block, output in outputs.items()}


def _telling_runs(workflow_id: int) -> Iterator[int]:
    runs = Run.objects.unlimited().filter(workflow_id=workflow_id)
    recent = runs.filter(parent=None).order_by("-id").values_list("is_test", "id")[:RECENT_RUNS]
    for _, run in sorted(recent, reverse=True)[:RUNS_READ]:
        family = deque([run])
        for _ in range(1 + ITEM_RUNS_READ):
            if family:
                yield (member := family.popleft())
                family += runs.filter(parent=member, place__lt=2).order_by("id").values_list("id", flat=True)[:4]


def _outputs_of(run: int) -> Iterator[tuple[str, Json]]:
    entries = Entry.objects.filter(run_id=run, type__in=(RunStarted.type, BlockFinished.type)).order_by("seq")
    for kind, data in entries.values_list("type", "data").iterator(chunk_size=20):
        if kind == BlockFinished.type:
            yield data["block"], data["output"]
        elif data.get("inside"):
            yield data["inside"], data["input"]


def _parts(output: Json) -> Iterator[Json]:
    """Outer values first, so that they are the ones kept."""
    waiting: deque[tuple[tuple[str, ...], Json]] = deque([((), output)])
    while waiting:
        above, holder = waiting.popleft()
        for key, value in holder.items():
            if _FITS_A_REFERENCE.fullmatch(key):
                yield {"name": ".".join((*above, key)), "text": _in_brief(value), "is_list": isinstance(value, list)}
                if isinstance(value, dict) and len(above) + 1 < DEEPEST:
                    waiting.append(((*above, key), value))


def _in_brief(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return shorten(f"{len(value):,} item{'' if len(value) == 1 else 's'}: {gist(value[:3])}".rstrip(": "), LONGEST)
    return shorten(gist(value), LONGEST) or "(empty)"
