"""The extracted values that a case rests on, each with where it stands in its document."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workflows.blocks import settings_of
from workflows.engine.events import BlockFinished
from workflows.graph.file import WorkflowFile
from workflows.lib.values import MAX_SHOWN_ITEMS, Json
from workflows.models import Entry, Run


@dataclass(frozen=True)
class SourcedValue:
    label: str
    value: Any
    source: str


def sourced_values(run: Run, until: int) -> list[SourcedValue]:
    """Those of this run up to an event, and of the runs whose item it is. Of a list, only its own item counts."""
    file, found, own_items = run.version.file, list[SourcedValue](), dict[str, int]()
    entries = Entry.objects.filter(run=run, seq__lte=until)
    while True:
        ends = entries.filter(type=BlockFinished.type, data__contains='"sources":').order_by("seq")
        events = (BlockFinished(**data) for data in ends.values_list("data", flat=True))
        found[:0] = [value for event in events for value in _values_of(event, file, own_items)]
        if not (run.is_item and run.parent):
            return found[:MAX_SHOWN_ITEMS]
        own_items |= dict.fromkeys(settings_of(file.block[run.step]).references(), run.place - 1)
        run, entries = run.parent, Entry.objects.filter(run=run.parent)


def _values_of(event: BlockFinished, file: WorkflowFile, own_items: dict[str, int]) -> Iterator[SourcedValue]:
    sources: Json = event.sources or {}
    for output in settings_of(file.block[event.block]).outputs():
        if isinstance(source := sources.get(output.name), str):
            yield SourcedValue(output.label, event.output.get(output.name), source)
        elif source and (index := own_items.get(f"{event.block}.{output.name}")) is not None:
            item, places = event.output[output.name][index], source[index]
            parts = (part for part in output.items or () if part.name in places)
            yield from (SourcedValue(part.label, item.get(part.name), places[part.name]) for part in parts)
