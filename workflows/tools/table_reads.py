"""What a run has read of the row that it is about to update, so that it overwrites no change that it has not seen.

All of it is folded from the journal. A row is known by the cells that the update finds it by, and not by an id, so it
is still the same row after an import has replaced the table's rows.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from workflows.engine.call import Call
from workflows.engine.state import Visit
from workflows.graph.block_kinds import kind_of
from workflows.graph.file import Action, SqlAction, TableAction, WorkflowFile
from workflows.lib.formulas.coercion import PLAIN_NUMBER, BadValue, describe_value
from workflows.lib.money import Money
from workflows.lib.values import Json, as_text
from workflows.resources.tables.kinds import cell_text
from workflows.tools.sql.tool import SQL
from workflows.tools.table_change import Cells, RowChange, table_of

MAX_CHANGES_NAMED = 4


@dataclass
class Reading:
    """One sight of the row: `row` as it stands in a result, and the `cells` that it has unless others changed it."""

    visit: Visit
    call: Call | None  # None for what an agent was given before its first turn
    row: Json
    cells: Json
    is_look_up: bool = True  # and not the reply to a write
    searched_by: frozenset[str] = frozenset()
    written: set[str] = field(default_factory=set)  # the columns that the run itself has changed since
    reread: Cells = field(default_factory=dict)  # the cells with which its block's output was worked out again

    def changed(self, now: Cells) -> list[str]:
        return [name for name, seen in self.cells.items() if name in now and not _is_same(seen, now[name])]


@dataclass(frozen=True)
class _Write:
    change: RowChange


@dataclass(frozen=True)
class _Refusal:
    """An update that was not made, because the row had changed to `row`."""

    visit: Visit
    call: Call
    change: RowChange
    row: Cells


_Step = Reading | _Write | _Refusal


class RowHistory:
    """The readings of the row that `call` is to update, oldest first. `visits` end with the one that makes it."""

    def __init__(self, file: WorkflowFile, visits: Sequence[Visit], action: TableAction, call: Call) -> None:
        self._stored = table_of(action)
        self.change = RowChange.from_call(action, call.plan.arguments, self._stored)
        self.readings: list[Reading] = []
        self._file, self._visit, self._table, self._call = file, visits[-1], action.table.casefold(), call
        refusals: list[_Refusal] = []
        for step in reversed(list(self._steps_backwards(visits))):
            if isinstance(step, Reading):
                self.readings.append(step)
                refusals = [] if step.is_look_up else refusals
            elif isinstance(step, _Write):
                self._expect(step)
            elif step.call.reread is not None:
                self._catch_up(step.call.reread, is_reworked=True)
            elif step.visit is self._visit:
                refusals.append(step)
        if refusals and ("overwrite" in call.confirmed or all(map(self._is_answered, refusals))):
            self._catch_up(refusals[-1].row, is_reworked=False)

    def overwritten(self, now: Cells) -> list[str]:
        """The columns that have changed since they were last read, and that the update replaces or was found by."""
        read = self._last_read()
        relied_on = self.change.replaced.union(*(reading.searched_by for reading in read.values()))
        return [name for name, reading in read.items() if name in relied_on and name in reading.changed(now)]

    def describe_changes(self, now: Cells) -> str:
        """Say what others have changed in the row, those cells first that the update would replace."""
        was = {name: reading.cells[name] for reading in self.readings for name in reading.changed(now)}
        names = sorted(was, key=lambda name: name not in self.change.replaced)[:MAX_CHANGES_NAMED]
        parts = (f"“{name}” was {_quoted(was[name])} and is now {_quoted(now[name])}" for name in names)
        return f"The row has changed since this run read it: {'; '.join(parts)}."

    def _last_read(self) -> dict[str, Reading]:
        """Each column's latest look-up. A model also reads the replies to its writes, if it has nothing better."""
        replies = [reading for reading in self.readings if reading.visit.turns and not reading.is_look_up]
        look_ups = [reading for reading in self.readings if reading.is_look_up]
        return {name: reading for reading in (*replies, *look_ups) for name in reading.cells}

    def _expect(self, write: _Write) -> None:
        """Apply the run's own write to each reading. Its reply would also take in what others had changed by then."""
        for reading in self.readings:
            for name in write.change.values.keys() & reading.cells.keys():
                reading.written.add(name)
                with suppress(BadValue):
                    reading.cells[name] = write.change.new_value(name, reading.cells[name])

    def _catch_up(self, row: Cells, *, is_reworked: bool) -> None:
        for reading in self.readings:
            changed = {name: row[name] for name in reading.changed(row)}
            reading.cells |= changed
            reading.reread |= changed if is_reworked else {}

    def _is_answered(self, refusal: _Refusal) -> bool:
        """Whether the update was thought out anew after this refusal, with another value for each cell at stake."""
        at_stake = self.change.replaced.intersection(self.overwritten(refusal.row))
        differing = {name for name, text in self.change.values.items() if refusal.change.values.get(name) != text}
        return bool(differing) and at_stake <= differing

    def _steps_backwards(self, visits: Sequence[Visit]) -> Iterator[_Step]:
        """What happened to the row, latest first, so as to follow it through a change of the cells that name it."""
        wanted = self.change.wanted
        for visit in reversed(visits):
            for call in reversed(visit.calls):
                action = action_behind(call, visit, self._file) if call.end else None
                for step in self._steps_of(visit, call, action, wanted) if action else ():
                    yield step
                    if isinstance(step, _Write) and step.change.values.keys() & wanted.keys():
                        wanted = step.change.wanted or wanted
            loaded = (act.loaded for acts in visit.acts.values() for act in acts if act.loaded)
            for title, rows in (part for parts in loaded for part in parts.items()):
                if f"“{self._table}”" in title.casefold() and (row := self._first_holding(rows, wanted)):
                    yield Reading(visit, None, row, dict(row))

    def _steps_of(self, visit: Visit, call: Call, action: Action, wanted: dict[str, str]) -> Iterator[_Step]:
        """What one finished call read of the row, and before that what it wrote to it."""
        assert call.end
        result = call.end.result if isinstance(call.end.result, dict) else {}
        is_seen = self._was_seen_in_time(visit, call)
        if isinstance(action, SqlAction):
            if is_seen and (reading := self._sql_reading(visit, call, action, result.get("rows"), wanted)):
                yield reading
            return
        if not isinstance(action, TableAction) or action.table.casefold() != self._table:
            return
        change = RowChange.from_call(action, call.plan.arguments, self._stored)
        if action.kind == "table_find":
            if is_seen and (row := self._first_holding(result.get("rows"), wanted)):
                yield Reading(visit, call, row, dict(row), searched_by=frozenset(change.wanted))
        elif call.end.current is not None:
            if is_seen and change.holds(call.end.current, wanted):
                yield _Refusal(visit, call, change, call.end.current)
        elif call.changed_something:
            reply = self._first_holding([result.get("updated"), result.get("added")], wanted)
            if reply and is_seen:
                yield Reading(visit, call, reply, dict(reply), is_look_up=False)
            if reply or change.holds(change.wanted | change.values, wanted):  # a person who gave the result gave no row
                yield _Write(change)

    def _first_holding(self, rows: Any, wanted: dict[str, str]) -> Json | None:
        listed = rows if isinstance(rows, list) else ()
        return next((row for row in listed if isinstance(row, dict) and self.change.holds(row, wanted)), None)

    def _was_seen_in_time(self, visit: Visit, call: Call) -> bool:
        """Whether the result was there when the update was planned. A model may ask for both in one reply."""
        conversation, within = visit.conversation, call.plan.within
        if visit is not self._visit or conversation.last_reply is None or (within and within == self._call.plan.within):
            return True
        return conversation.results.get(within or call.plan.call, conversation.last_reply) < conversation.last_reply

    def _sql_reading(
        self, visit: Visit, call: Call, action: SqlAction, rows: Any, wanted: dict[str, str]
    ) -> Reading | None:
        """The row in the result of a query on this table alone: it has the cells that name it, or was asked by them."""
        query = as_text(call.plan.arguments.get("query"))
        if [name.casefold() for name in SQL.sources(action, call.plan.arguments)] != [self._table]:
            return None
        if (row := self._first_holding(rows, wanted)) is None:
            is_asked_for = all(_is_asked_for(column, text, query) for column, text in wanted.items())
            if not (is_asked_for and isinstance(rows, list) and len(rows) == 1 and isinstance(row := rows[0], dict)):
                return None
        cells = {name: value for name, value in row.items() if not _is_alias(name, query)}
        return Reading(visit, call, row, cells)


def action_behind(call: Call, visit: Visit, file: WorkflowFile) -> Action | None:
    """The settings of the tool that a call used: one of the workflow's, or those that its block stands for."""
    if action := file.action.get(call.plan.tool):
        return action
    block = file.block.get(visit.block)  # an earlier turn's calls are in no block of this run
    return kind_of(block).model_validate(block.settings).own_action() if block else None


def _is_same(seen: Any, now: Any) -> bool:
    """Whether a cell is as it was read. SQL gives 19.90 as 19.9, money as its amount, and an empty cell as NULL."""
    before, after = Money.from_json(seen), Money.from_json(now)
    if before and after:
        return before == after
    cell = after.digits if after else as_text(now).strip()
    if isinstance(seen, int | float):
        return bool(PLAIN_NUMBER.fullmatch(cell)) and f"{float(cell):.15g}" == f"{seen:.15g}"
    return cell_text(seen).strip() in (cell, cell_text(now))


def _quoted(value: Any) -> str:
    return describe_value(cell_text(value))


def _is_asked_for(column: str, text: str, query: str) -> bool:
    test = rf"(?<!\w){re.escape(column)}[\"`\]]?\s*(?:==?|\blike\b)\s*'?{re.escape(text.strip())}(?![\w.-])"
    return bool(re.search(test, query, re.IGNORECASE))


def _is_alias(column: str, query: str) -> bool:
    """Whether the query gives this name to something that it works out, as in `SUM(total) AS total`."""
    return bool(re.search(rf"\bas\s+[\"`\[']?{re.escape(column)}(?!\w)", query, re.IGNORECASE))
