"""A block's update of a table row that others have changed since the run read it.

The update must come out as if the run had read the row a moment ago. So the blocks in between are worked out again
from the row as it is now. That is possible if all that used the changed cells only calculate, and go the same way.
Anything else, such as a model, a call or a person, has acted on the old value, and the update fails.
"""

from collections.abc import Collection, Mapping
from typing import Any

from workflows.blocks.block import BlockSettings
from workflows.engine.active import ActiveRun
from workflows.engine.call import Call
from workflows.engine.events import RowReread
from workflows.engine.lineage import lineage_of
from workflows.engine.state import Visit
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import TableAction
from workflows.lib.references import MISSING, fill, look_up, references_in
from workflows.lib.result import Result
from workflows.lib.values import Json, as_text
from workflows.tools.table_change import Cells, change_arguments
from workflows.tools.table_reads import RowHistory

MAX_REWORKS = 30


class Rework:
    """`templates` give the arguments of `call`, which updates a row."""

    def __init__(self, active: ActiveRun, call: Call, action: TableAction, templates: Mapping[str, str]) -> None:
        self._file, self._outputs, self._templates = active.file, dict(active.state.outputs), templates
        self._lineage = lineage_of(active.run, active.state)
        self._history = RowHistory(active.file, self._lineage.visits, action, call)
        self._call, self._argument_of = call, change_arguments(action)
        # Values that a person typed are theirs, and must not be worked out anew.
        calls = active.visit.calls
        self._may_rework = len(calls) <= MAX_REWORKS and all(other.proposed is None for other in calls)

    def check(self, now: Cells) -> Result | None:
        """Why the update must not be made to the row as it is `now`. It is "skipped" if it can be worked out again."""
        if not any(reading.changed(now) for reading in self._history.readings):
            return None
        outputs = self._safe_outputs(now)
        if outputs is not None and self._arguments(outputs) == self._arguments(self._outputs):
            return None
        changes = self._history.describe_changes(now)
        if outputs is not None and self._may_rework:
            return Result("skipped", f"{changes} So the values are worked out again.", current=now)
        return Result("error", f"{changes} Nothing was changed.", current=now)

    def reread(self, now: Cells) -> RowReread | None:
        """The event that brings the run's values up to date with the row, if that is safe."""
        if (outputs := self._safe_outputs(now)) is None:
            return None
        values = {}
        for path in references_in(as_text([block.settings for block in self._file.blocks])):
            old, new = look_up(path, self._outputs), look_up(path, outputs)
            if old is not MISSING and new is not MISSING and old != new:
                values[path] = new
        return RowReread(self._call.plan.call, now, values)

    def _safe_outputs(self, now: Cells) -> dict[str, Json] | None:
        """The blocks' outputs had they read the row `now`. None if the update would then still undo a change."""
        for column in self._history.overwritten(now):
            if column not in self._history.change.replaced or not self._keeps_change(column, now):
                return None
        return self._outputs_with(now, now.keys())

    def _keeps_change(self, column: str, now: Cells) -> bool:
        """Whether the column's new value follows from the changed cell, or is a fixed text that it already holds."""
        name = self._argument_of[column]
        if not references_in(self._templates.get(name, "")):
            return bool(now[column] == self._history.change.new_value(column, ""))
        if any(column in reading.written and column in reading.changed(now) for reading in self._history.readings):
            return False  # the row holds the run's own change too, which would count twice
        outputs = self._outputs_with(now, {column})
        return outputs is not None and self._arguments(outputs)[name] != self._arguments(self._outputs)[name]

    def _outputs_with(self, now: Cells, columns: Collection[str]) -> dict[str, Json] | None:
        """The blocks' outputs had they read these cells as they are now. None if that cannot be told."""
        history, before = self._history, self._lineage.outputs
        changed = {name for reading in history.readings for name in reading.changed(now) if name in columns}
        # An addition holds whatever the cell has become. It is enough that the run would have come the same way.
        only_adds = changed <= history.change.how.keys()
        outputs, redone, unknown = dict(before), set[str](), set[str]()
        for visit in self._lineage.visits[:-1]:
            settings = self._settings(visit)
            used = settings.references()
            if _any_from(used, unknown):
                unknown.add(visit.block)
            elif _any_from(used, redone):
                was, done = (settings.rework(visit, values, self._file) for values in (before, outputs))
                if was:
                    if done is None or done.port != was.port:
                        return None
                    outputs[visit.block] = done.output
                    redone.add(visit.block)
                elif any(look_up(path, before) != look_up(path, outputs) for path in used):
                    if not only_adds:
                        return None
                    unknown.add(visit.block)
            # An agent may have read the row more than once, and its last sight is the one that counts.
            for reading in [reading for reading in history.readings if reading.visit is visit][-1:]:
                cells = reading.reread | {name: now[name] for name in reading.changed(now) if name in columns}
                if not cells:
                    continue
                result = reading.call.end.result if reading.call and reading.call.end else None
                if done := settings.result_with(_with_cells(result, reading.row, cells)):
                    outputs[visit.block] = outputs[visit.block] | done.output
                    redone.add(visit.block)
                elif cells.keys() & history.change.replaced:
                    unknown.add(visit.block)
        written = " ".join(self._templates.get(name, "") for name in self._argument_of.values())
        return None if _any_from(references_in(written), unknown) else outputs

    def _arguments(self, outputs: Mapping[str, Any]) -> dict[str, str]:
        return {name: fill(template, outputs).text for name, template in self._templates.items()}

    def _settings(self, visit: Visit) -> BlockSettings:
        block = self._file.block[visit.block]
        settings = kind_of(block).model_validate(block.settings)
        assert isinstance(settings, BlockSettings)
        return settings


def _any_from(paths: Collection[str], blocks: Collection[str]) -> bool:
    return any(path.partition(".")[0] in blocks for path in paths)


def _with_cells(value: Any, row: Json, cells: Cells) -> Any:
    """A call's result, with these cells changed in that very row."""
    if value is row:
        return row | cells
    if isinstance(value, dict):
        return {name: _with_cells(part, row, cells) for name, part in value.items()}
    return [row | cells if item is row else item for item in value] if isinstance(value, list) else value
