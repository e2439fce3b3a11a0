"""Changing what a column holds. Nothing is altered unasked, and a cell that does not fit is kept as it is."""

import json
from collections import Counter
from dataclasses import dataclass, field

from django.db import connection

from accounts import audit
from accounts.models import User
from accounts.refusal import Refused
from workflows.lib.documents.errors import AmbiguousValue, BadInput
from workflows.lib.region import Region
from workflows.lib.values import shorten
from workflows.models import Row, Table
from workflows.models.usage import workflows_using
from workflows.models.workspace import current_region
from workflows.resources.tables.changes import column_by_key, lock_table
from workflows.resources.tables.kinds import CellKind
from workflows.resources.tables.search import cells_under

MAX_EXAMPLES = 3


class NeedsConsent(Refused):
    """The change would do more than name the column's kind. Each of the `effects` is a sentence."""

    def __init__(self, effects: list[str]) -> None:
        super().__init__(" ".join(effects))
        self.effects = effects


@dataclass
class _Conversion:
    """What becomes of a column's cells. Each different cell is read once."""

    old: CellKind
    new: CellKind
    answer: str | None
    region: Region
    results: dict[str, str] = field(default_factory=dict)
    misfits: dict[str, str] = field(default_factory=dict)  # with the reason

    def convert(self, cell: str) -> str:
        """The cell's new text. Raises AmbiguousValue."""
        if cell not in self.results:
            try:
                self.results[cell] = self._read(cell)
            except AmbiguousValue:
                raise
            except BadInput as error:
                self.results[cell], self.misfits[cell] = self.old.in_full(cell), str(error)
        return self.results[cell]

    @property
    def drops_currency(self) -> bool:
        """Whether the figures stay and the column's one currency goes, which is how a wrong choice is undone."""
        return bool(self.old.currency and (self.new.name == "number" or self.new.currency))

    def _read(self, cell: str) -> str:
        if self.old.name == "text" or not self.old.fits(cell):
            return self.new.read(cell, self.answer, self.region)
        return self.new.read(cell if self.drops_currency else self.old.in_full(cell), ".", self.region)

    def effects(self, counts: Counter[str]) -> list[str]:
        """What a person must agree to, given how often each cell occurs. Raises Refused if no cell would fit."""
        for cell in counts:
            self.convert(cell)
        misfits = [cell for cell in counts if cell in self.misfits]
        if misfits and len(misfits) == sum(bool(cell.strip()) for cell in counts):
            raise Refused(f"None of its cells can be read as {self.new.plural}. {self.misfits[misfits[0]]}")
        effects = []
        if self.drops_currency:
            now = f"count as {self.new.currency}" if self.new.currency else "have no currency"
            effects.append(f"The amounts in {self.old.currency} keep their figures, and will {now}.")
        elif altered := [cell for cell in counts if cell not in self.misfits and self._is_altered(cell)]:
            changes = (
                f"“{shorten(self.old.shown(cell, self.region), 40)}” becomes "
                f"“{self.new.shown(self.results[cell], self.region)}”"
                for cell in altered[:MAX_EXAMPLES]
            )
            effects.append(f"{_cells(counts, altered)} will be rewritten: {', '.join(changes)}.")
        if misfits:
            such = ", ".join(f"“{shorten(cell, 40)}”" for cell in misfits[:MAX_EXAMPLES])
            effects.append(
                f"{_cells(counts, misfits)} cannot be read as {self.new.plural}, and will stay text: {such}."
            )
        return effects

    def _is_altered(self, cell: str) -> bool:
        """Whether more changes than zeros after the point, or where the currency is kept."""
        return self.new.match_key(self.results[cell]) != self.new.match_key(cell) and self.old.name != self.new.name


def change_column_kind(
    table: Table, key: str, kind: CellKind, *, by: User, answer: str | None = None, is_agreed: bool = False
) -> None:
    """Give a column another kind, and put its cells in that kind's plain form.

    Raises AmbiguousValue if a cell needs `answer`, a decimal mark or date order. No region settles that, since nobody
    knows who wrote the cell. Raises NeedsConsent if a value would be altered or not fit, unless `is_agreed`.
    """
    before = dict(column_by_key(table, key))
    if "kind" in before and CellKind.of(before) == kind:
        return
    conversion = _Conversion(CellKind.of(before), kind, answer, current_region())

    def check() -> None:
        effects = conversion.effects(Counter(cell for _, (cell,) in cells_under(table, [key])))
        is_money_new = (kind.name == "money") != (conversion.old.name == "money")
        if is_money_new and (users := workflows_using("table", table.name, before["name"])):
            given = "amounts with their currency" if kind.name == "money" else "its cells as text"
            names = ", ".join(f"“{use.workflow.name}”" for use in users)
            effects.append(f"Workflows will get {given} from now on. It is used by {names}.")
        if effects and not is_agreed:
            raise NeedsConsent(effects)

    check()  # the slow reading, before the lock is taken
    with lock_table(table):
        if (column := column_by_key(table, key)) != before:
            raise Refused("Someone has just changed this column. Try again.")
        check()
        _rewrite_cells(table, key, conversion)
        column.pop("currency", None)
        column |= kind.as_json()
        table.save(update_fields=["columns"])
        audit.record(by, "table.column_kind_changed", table, column=column["name"], kind=kind.label)


def _rewrite_cells(table: Table, key: str, conversion: _Conversion) -> None:
    changes = [
        (json.dumps({key: text}), pk)
        for pk, (cell,) in cells_under(table, [key])
        if (text := conversion.convert(cell)) != cell
    ]
    merged = "json_patch(cells, %s)" if connection.vendor == "sqlite" else "cells || %s::jsonb"
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {Row._meta.db_table} SET cells = {merged} WHERE id = %s", changes)


def _cells(counts: Counter[str], cells: list[str]) -> str:
    count = sum(counts[cell] for cell in cells)
    return "1 cell" if count == 1 else f"{count:,} cells"
